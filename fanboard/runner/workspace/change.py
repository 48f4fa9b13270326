"""What an agent did."""

from collections.abc import Sequence
from dataclasses import dataclass

from fanboard_domain.work.attempts import CheckRun

_PATHS_NAMED = 20


@dataclass(frozen=True, slots=True)
class Candidate:
    """A change as the one commit that would land on `base`, and the run of the check on that commit."""

    base: str
    commit: str
    paths: Sequence[str]
    run: CheckRun | None = None


@dataclass(frozen=True, slots=True)
class Change:
    """`commit` has it all, on top of `base`. In the user's own folder there is neither, and no `paths`."""

    base: str = ""
    commit: str = ""
    paths: Sequence[str] = ()
    # The agent's report, once it has finished.
    summary: str | None = None
    # A sentence for each part of the agent's work that the commit could not take.
    left_out: Sequence[str] = ()
    # That of the commit that will land, once the hooks have seen it.
    message: str = ""
    # The run of the check before the agent, and the commit on which it has passed since.
    baseline: CheckRun | None = None
    candidate: Candidate | None = None
    # How many messages of the operator's its agent had.
    messages: int = 0
    # A person has accepted it, or no agent made it. It is neither doubted nor reviewed.
    is_trusted: bool = False


def listed(paths: Sequence[str]) -> str:
    more = len(paths) - _PATHS_NAMED
    return ", ".join(paths[:_PATHS_NAMED]) + (f" and {more} more" if more > 0 else "")


def is_within(path: str, folders: Sequence[str]) -> bool:
    return any(path == folder or path.startswith(f"{folder}/") for folder in folders)
