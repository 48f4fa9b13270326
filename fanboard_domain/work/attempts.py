"""What a runner tells the service about an attempt: its check, its output, and how it ended."""

import re
from datetime import datetime
from enum import StrEnum
from typing import Annotated
from uuid import UUID

from pydantic import AfterValidator, Field

from fanboard_domain.arguments import Arguments, NotBoolean, Prose, RowId, Text
from fanboard_domain.models import BaseModel
from fanboard_domain.work.lessons import CauseId
from fanboard_domain.work.usage import Usage, plausible

MAX_OUTPUT_CHARS = 100_000
MAX_DIFF_CHARS = 500_000
MAX_PATHS = 1000
MAX_DOUBTS = 20
# How many of a task's conflicts use no attempt.
FREE_CONFLICTS = 10
LONGEST_BACKOFF_SECONDS = 300
# How often a job's task is given one more attempt because the runner of its last one vanished.
FORGIVEN_LAPSES = 3

# The outcomes of an attempt that was interrupted.
LAPSED = "Its lease lapsed."
HANDED_BACK = "Its runner handed the work back."

# Events of an attempt's session. Like all that start with `task.`, no agent can write them.
CHECK_EVENT = "task.check"
LOG_EVENT = "task.log"
# The built-in agent's running total for its session.
SPENT_EVENT = "agent.spent"

_HUNKS = re.compile(r"^@@ .*(?:\n[-+ \\].*)*", re.MULTILINE)
_COUNTS = re.compile(r" files? changed(?:, (\d{1,15}) insertions?\(\+\))?(?:, (\d{1,15}) deletions?\(-\))?$")

Commit = Annotated[str, Field(pattern=r"^([0-9a-f]{40}|[0-9a-f]{64})$")]
Output = Annotated[Text, Field(max_length=MAX_OUTPUT_CHARS)]
Paths = Annotated[list[Annotated[Text, Field(max_length=4096)]], Field(max_length=MAX_PATHS)]
Seconds = Annotated[float, Field(ge=0, le=30 * 86_400), NotBoolean]
Diff = Annotated[Text, Field(max_length=MAX_DIFF_CHARS)]
OfOneAttempt = Annotated[Usage, AfterValidator(plausible)]


class Ending(StrEnum):
    DONE = "done"
    FAILED = "failed"
    # It passed its check, but perhaps by a shortcut. After the last attempt, a person decides.
    DOUBTED = "doubted"
    # These two use no attempt.
    CONFLICT = "conflict"
    POSTPONED = "postponed"


class CheckRun(Arguments):
    command: Prose
    exit_status: Annotated[int, Field(ge=-255, le=255), NotBoolean] | None = Field(
        default=None, description="Negative for a signal. Null if it ran out of time or could not start."
    )
    output: Output = ""
    commit: Commit | None = Field(default=None, description="What it ran on.")
    seconds: Seconds = 0
    changed_files: bool = Field(default=False, description="It edited tracked files, so it tested no commit.")
    failed_before: bool = Field(default=False, description="It failed before the agent started.")

    @property
    def passed(self) -> bool:
        return self.exit_status == 0 and not self.changed_files

    @property
    def outcome(self) -> str:
        if self.changed_files:
            return "changed tracked files, and so did not test the commit"
        return "did not finish" if self.exit_status is None else f"exited with status {self.exit_status}"

    def as_evidence(self, subject: str) -> str:
        on = f", on commit {self.commit}" if self.commit else ""
        return f"Check of {subject}{on}\n$ {self.command}\n{self.output}\nThe check {self.outcome}."


class Doubt(Arguments):
    text: Annotated[Prose, Field(max_length=4000)]
    path: Annotated[Text, Field(max_length=4096)] | None = None
    lines: list[Annotated[int, Field(ge=1, lt=2**31), NotBoolean]] = Field(
        default_factory=list, max_length=100
    )


class AppendLog(Arguments):
    text: Output
    usage: OfOneAttempt | None = Field(default=None, description="Its total so far.")
    diff: Diff | None = Field(default=None, description="What it has changed.")
    check_is_next: bool = Field(
        default=False, description="The agent is done, and its work is to be checked or landed next."
    )


class FinishAttempt(Arguments):
    ending: Ending
    text: Prose = Field(description="Why it is not done. If it is: the summary, unless the agent gave one.")
    commit: Commit | None = Field(default=None, description="If it is done: where it is on the branch.")
    diff: Diff | None = None
    conflicts: Paths = Field(default_factory=list, description="These are reserved for its next attempt.")
    doubts: list[Doubt] = Field(default_factory=list, max_length=MAX_DOUBTS)
    audits: bool = Field(default=False, description="This runner audits a job that has run out of work.")
    agent_finished: bool = Field(default=False, description="An agent ran to its end, so it has a bill.")
    may_pause: bool = Field(default=False, description="Its job pauses if many tasks fail for one cause.")
    lessons_given: list[CauseId] = Field(
        default_factory=list, max_length=50, description="The causes whose lessons were in its prompt."
    )
    notes_shared: dict[CauseId, RowId] = Field(
        default_factory=dict, max_length=50, description="By cause: the notes that it drew, and shared."
    )
    log: Output = Field(default="", description="The rest of its output.")
    usage: OfOneAttempt | None = None
    backoff_seconds: Seconds = Field(default=0, description="The first wait before a retry. It doubles.")
    max_wait_seconds: Seconds | None = Field(
        default=None, description="A subtask that has been postponed for longer than this fails."
    )


class Finished(BaseModel):
    ending: Ending | None = Field(description="Null if the attempt had already ended in some other way.")
    retry_in_seconds: float | None = Field(description="Null if the subtask will not be tried again.")
    commit: str | None = Field(default=None, description="Where its work landed, if it changed anything.")
    audit_is_due: bool = Field(default=False, description="Its job has run out of work, and awaits an audit.")


class AttemptDetails(BaseModel):
    session_id: UUID
    task_id: UUID
    ending: Ending | None
    check: CheckRun | None
    commit: str | None
    diff: str | None
    usage: Usage | None
    agent_is_done: bool = Field(
        description="With no `ending`, its `diff` is finished work that has not landed."
    )
    started_at: datetime
    ended_at: datetime | None


def size_of(diff: str) -> tuple[int, int]:
    """The lines that it adds and removes. What stands in for a large patch has git's own count."""
    hunks = "".join(_HUNKS.findall(diff))
    if not hunks and (counts := _COUNTS.search(diff)):
        return int(counts[1] or 0), int(counts[2] or 0)
    return hunks.count("\n+"), hunks.count("\n-")


def backoff(first_seconds: float, earlier_waits: int) -> float:
    return min(first_seconds * 2.0 ** min(earlier_waits, 20), max(LONGEST_BACKOFF_SECONDS, first_seconds))
