"""What an operator reads of any fan-out: a job, a mission or a plain one. Every answer is bounded."""

from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field

from fanboard_domain.arguments import Arguments, Name, RowId
from fanboard_domain.models import BaseModel
from fanboard_domain.sessions.sessions import SessionStatus
from fanboard_domain.work.attempts import Ending
from fanboard_domain.work.landing import Flakiness, Testing
from fanboard_domain.work.lessons import GivenLesson
from fanboard_domain.work.rules import JobRules
from fanboard_domain.work.subtasks import SubtaskStatus
from fanboard_domain.work.usage import Usage

MAX_PAGE = 500
MAX_ATTEMPTS_LISTED = 200
# Of a longer goal, result or reason, a listing has the start and the end.
TEXT_CHARS = 1000


class PageFanouts(Arguments):
    after: UUID | None = Field(default=None, description="The `next` of the page before.")
    limit: Annotated[int, Field(ge=1, le=100)] = 30


class FanoutSummary(BaseModel):
    group_id: UUID
    kind: Literal["job", "mission", "fanout"]
    title: str | None
    status: SessionStatus = Field(description="That of its root session.")
    counts: dict[SubtaskStatus, int]
    created_at: datetime
    ended_at: datetime | None

    @property
    def total(self) -> int:
        return sum(self.counts.values())

    def count(self, status: SubtaskStatus) -> int:
        return self.counts.get(status, 0)

    @property
    def can_move(self) -> bool:
        """Some subtask can go on with no one's help."""
        return bool(self.count(SubtaskStatus.READY) or self.count(SubtaskStatus.RUNNING))


class FanoutPage(BaseModel):
    items: list[FanoutSummary]
    next: UUID | None = Field(description="The `after` of the next page; null on the last one.")


class FanoutDetails(JobRules, FanoutSummary):
    now: datetime
    held: int = Field(description="How many of the `todo` subtasks can never start.")
    delayed: int = Field(description="How many of the `ready` ones are backing off or postponed.")
    delayed_until: datetime | None = Field(description="When the first of those is due.")
    last_event_id: int = Field(description="The root's later events tell what becomes of its subtasks.")
    coordinator: Usage = Field(description="What the root itself spent.")
    awaits_audit: bool = Field(description="A runner has yet to check its done tasks on the branch's tip.")
    queued: int = Field(description="How many of the `running` subtasks only wait to land.")
    testing: Testing | None = Field(description="The batch that the suite is running on.")
    flaky: Flakiness | None
    lessons: list[GivenLesson] = Field(description="The ten that were given most often.")
    awaits_fix_from: str | None = Field(description="New tasks wait for this one to mend a common failure.")
    paused: str | None = Field(description="Why it starts none of the tasks that are ready.")
    in_pilot: int = Field(description="How many of those may start all the same.")

    @property
    def can_move(self) -> bool:
        if self.paused:
            return bool(self.in_pilot or self.count(SubtaskStatus.RUNNING))
        return super().can_move or (self.awaits_audit and self.ended_at is None)


class PageSubtasks(Arguments):
    after: RowId = Field(default=0, description="The `next` of the page before.")
    limit: Annotated[int, Field(ge=1, le=MAX_PAGE)] = 100
    status: SubtaskStatus | None = None
    at_work: bool = Field(default=False, description="Leave out those that only wait to land.")


class SubtaskSummary(Usage):
    name: str | None
    task_id: UUID
    status: SubtaskStatus
    attempts: int = Field(description="Those that count against `max_attempts`, since the last retry.")
    checked: bool
    proven: bool = Field(description="Its check failed before its change, and passes on the branch.")
    doubts: list[str] = Field(description="Why it waits for a person, or what a person has accepted.")
    commit: str | None
    lines_added: int | None
    lines_removed: int | None
    reason: str | None
    cause: str | None = Field(
        description="An id that tasks with the same trouble share. Null unless it failed or is blocked."
    )
    cause_text: str | None = Field(description="That trouble, less paths, numbers and times.")
    goal: str
    result: str | None
    held: bool
    queued: bool = Field(description="Its change waits to land.")
    delayed_until: datetime | None = Field(description="Set while it is backing off or postponed.")
    max_attempts: int
    runs: int = Field(description="Every attempt that was started.")
    seconds: float = Field(description="The time that they took together.")
    variables: list[str] = Field(description="The names in its `vars`.")

    @property
    def shown_name(self) -> str:
        return self.name or str(self.task_id)


class SubtaskPage(BaseModel):
    items: list[SubtaskSummary]
    next: int | None = Field(description="The `after` of the next page; null on the last one.")


class FindSubtask(Arguments):
    task: Name = Field(description="An id, or a name. A name is sought in the latest job that has it.")
    group_id: UUID | None = Field(default=None, description="Look only in this fan-out.")


class RunSummary(Usage):
    session_id: UUID
    label: str | None
    status: SessionStatus
    ending: Ending | None
    outcome: str | None
    has_diff: bool
    created_at: datetime
    seconds: float


class SubtaskHistory(BaseModel):
    group_id: UUID
    task: SubtaskSummary
    runs: list[RunSummary] = Field(description=f"The latest {MAX_ATTEMPTS_LISTED} attempts, oldest first.")
