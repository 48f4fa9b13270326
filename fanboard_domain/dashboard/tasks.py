"""A task as the dashboard lists it, and one task in full."""

from datetime import datetime
from enum import StrEnum
from typing import Any
from uuid import UUID

from pydantic import Field

from fanboard_domain.arguments import Arguments
from fanboard_domain.dashboard.board import RejectedWriter, ShownNote
from fanboard_domain.dashboard.fanouts import Fanout, TaskLink
from fanboard_domain.models import BaseModel
from fanboard_domain.work.attempts import CheckRun, Doubt
from fanboard_domain.work.subtasks import SubtaskStatus
from fanboard_domain.work.usage import Usage
from fanboard_domain.work.watching import RunSummary

# Of one task's notes, of its answers, and of each kind of related task.
MAX_LISTED = 20


class State(StrEnum):
    """A task's status, or a case of one."""

    DONE = "done"
    # Its change waits in the branch's queue.
    QUEUED = "queued"
    # Its agent says that it is done, and its runner has yet to check.
    CHECKING = "checking"
    RUNNING = "running"
    READY = "ready"
    DELAYED = "delayed"
    TODO = "todo"
    DOUBTED = "doubted"
    BLOCKED = "blocked"
    HELD = "held"
    FAILED = "failed"
    CANCELLED = "cancelled"


class RelatedTask(TaskLink):
    state: State
    reason: str | None


class RelatedTasks(BaseModel):
    items: list[RelatedTask]
    total: int


class TaskSummary(Usage, RelatedTask):
    name: str | None
    status: SubtaskStatus
    goal: str
    verifier: bool
    attempts: int
    max_attempts: int
    checked: bool
    proven: bool
    commit: str | None
    delayed_until: datetime | None
    label: str | None = Field(description="That of its latest attempt.")
    seconds: float = Field(description="The time that its ended attempts took together.")
    running_since: datetime | None
    held_by: RelatedTask | None = Field(
        description="A failed or cancelled task that holds it, however far up."
    )
    can_be_unblocked: bool
    match: str | None = Field(default=None, description="What a search found in its output.")


class ShowTask(Arguments):
    task_id: UUID
    attempt_id: UUID | None = Field(
        default=None, description="The one to show in full. Without it, the last."
    )


class Answer(BaseModel):
    """One unblocking: of a task that asked a question, or of a held one."""

    question: str | None
    dropped: list[TaskLink]
    text: str | None
    actor: str
    created_at: datetime


class AttemptInFull(BaseModel):
    id: UUID
    report: str | None = Field(description="The agent's own word that it was done.")
    check: CheckRun | None
    trouble: str | None = Field(description="The first line of a failed check that names the trouble.")
    commit: str | None


class DashboardTask(BaseModel):
    now: datetime
    task: TaskSummary = Field(description="With its texts whole.")
    version: str = Field(description="An action on the task gives this, and is refused if it has changed.")
    doubts: list[Doubt]
    dropped: RelatedTasks = Field(description="The parents that unblocking it would drop.")
    further_up: RelatedTasks = Field(description="What holds it besides, through parents that are held.")
    spawner: RelatedTasks
    needs: RelatedTasks
    needed_by: RelatedTasks
    context: str | None
    result: str | None
    metadata: dict[str, Any] | None
    agent_type: str | None
    answers: list[Answer]
    messages: list[str]
    runs: list[RunSummary]
    attempt: AttemptInFull | None
    notes: list[ShownNote]
    rejections: list[RejectedWriter]


class ShowReview(Arguments):
    task_id: UUID | None = Field(
        default=None, description="If it is doubted no longer, the next one is given."
    )


class DashboardReview(BaseModel):
    """One of the changes that wait for a person. They form a ring, in the order of their tasks."""

    now: datetime
    fanout: Fanout
    place: int = Field(default=0, description="It counts from 1.")
    previous: UUID | None = None
    next: UUID | None = None
    details: DashboardTask | None = None
