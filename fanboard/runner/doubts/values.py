"""What the rules are given, and what they answer."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class FileChange:
    """One file, by its path from the repository's top. None means that it is absent."""

    path: str
    before: str | None
    after: str | None


@dataclass(frozen=True)
class Doubt:
    """`text` is one sentence for the agent and the owner. `lines` count from 1, in the changed file."""

    text: str
    path: str
    lines: tuple[int, ...]


@dataclass(frozen=True)
class Task:
    goal: str
    named: tuple[str, ...]
    """The files that the task is about."""
    allowed: Callable[[str], bool]
    """Whether the task may change this test or settings file."""
    failure: str
    """The check's output before the change, or "" if it passed."""
    check: str = ""
    """The check's command. It shows which scripts the check runs, and whether it checks types."""


def doubt(path: str, trouble: str, quote: str = "", lines: tuple[int, ...] = ()) -> Doubt:
    quote = " ".join(quote.split())
    quote = quote if len(quote) <= 120 else quote[:119] + "…"
    return Doubt(f"{path} {trouble}: `{quote}`." if quote else f"{path} {trouble}.", path, lines[:20])
