"""What the person who starts a runner asks of it. Every command that it runs comes from here."""

from dataclasses import dataclass

from fanboard.harness.runner.streak import DEFAULT_LIMIT

AGENT_NAMES = ("claude", "codex", "builtin")
# For a job's task, and for any check, where no other limit is given.
DEFAULT_TIMEOUT_SECONDS = 3600


@dataclass(frozen=True, slots=True)
class RunnerOptions:
    """Times are in seconds."""

    agent: str | None = None
    model: str | None = None
    yes: bool = False
    check: str | None = None
    merge_into: str | None = None
    protect: tuple[str, ...] = ()
    remote: str | None = None
    timeout: float | None = None
    check_timeout: float | None = None
    backoff: float = 5
    max_wait: float = 6 * 3600
    lease_seconds: float = 30
    max_quick_failures: int = DEFAULT_LIMIT
