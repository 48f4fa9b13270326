"""What the person who starts a runner asks of it. Every command that it runs comes from here."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fanboard_domain.work.subtasks import TaskTerms

AGENT_NAMES = ("claude", "codex", "builtin")
# For a job's task, and for any check, where no other limit is given.
DEFAULT_TIMEOUT_SECONDS = 3600
# An agent that fails sooner than this has probably not started to work.
QUICK_SECONDS = 10


@dataclass(frozen=True, slots=True)
class RunnerOptions:
    """Each is a flag of the same name. Times are in seconds."""

    agent: str | None = None
    model: str | None = None
    escalate: str | None = None
    yes: bool = False
    check: str | None = None
    suite: str | None = None
    review: str | None = None
    skip_passing: bool = False
    setup: str | None = None
    merge_into: str | None = None
    protect: tuple[str, ...] = ()
    remote: str | None = None
    commit_message: str | None = None
    in_place: bool = False
    no_sandbox: bool = False
    allow_write: tuple[str, ...] = ()
    pass_env: tuple[str, ...] = ()
    timeout: float | None = None
    check_timeout: float | None = None
    backoff: float = 5
    max_wait: float = 6 * 3600
    lease_seconds: float = 30
    max_quick_failures: int = 5

    def check_seconds(self, task: "TaskTerms") -> float:
        return self.check_timeout or task.timeout_seconds or self.timeout or DEFAULT_TIMEOUT_SECONDS
