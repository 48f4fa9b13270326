"""A fan-out's tasks and attempts, and one task in full."""

from datetime import datetime
from typing import Annotated, Any
from uuid import UUID

from pydantic import Field

from fanboard_domain.arguments import Arguments
from fanboard_domain.dashboard.board import RejectedWriter, ShownNote
from fanboard_domain.dashboard.fanouts import Fanout, TaskLink
from fanboard_domain.dashboard.stretches import Stretch
from fanboard_domain.missions.missions import Mission
from fanboard_domain.models import BaseModel
from fanboard_domain.sessions.sessions import SessionStatus
from fanboard_domain.work.attempts import CheckRun, Ending
from fanboard_domain.work.subtasks import SubtaskStatus
from fanboard_domain.work.usage import Usage
from fanboard_domain.work.watching import RunSummary

MAX_ROWS = 2000
LATEST_NOTES = 4
# Of one task's notes, and of its answers.
MAX_LISTED = 20


class TaskSummary(Usage):
    id: UUID
    name: str | None
    status: SubtaskStatus
    goal: str
    reason: str | None
    verifier: bool
    parents: list[UUID]
    held_by: list[UUID]
    spawner_id: UUID
    attempts: int
    max_attempts: int
    awaits_check: bool = Field(description="Its agent says that it is done, and its runner has yet to check.")
    checked: bool
    commit: str | None
    delayed_until: datetime | None


class AttemptSummary(BaseModel):
    id: UUID
    task_id: UUID
    label: str
    status: SessionStatus
    ending: Ending | None
    created_at: datetime
    ended_at: datetime | None


class ShowWork(Arguments):
    known: Annotated[str, Field(max_length=10_000, pattern=r"^[0-9a-f.]*$")] = Field(
        default="", description="The digests of the stretches to leave out, joined by dots."
    )


class DashboardWork(BaseModel):
    """Tasks and attempts come oldest first, with their texts cut short."""

    now: datetime
    fanout: Fanout
    mission: Mission | None
    merge_into: str | None
    spent: Usage
    tasks: list[TaskSummary]
    task_stretches: list[Stretch]
    attempts: list[AttemptSummary]
    attempt_stretches: list[Stretch]
    notes: list[ShownNote]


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
    commit: str | None


class DashboardTask(BaseModel):
    now: datetime
    task: TaskSummary = Field(description="With its texts whole.")
    version: str = Field(description="An action on the task gives this, and is refused if it has changed.")
    dropped: list[TaskLink] = Field(description="The parents that unblocking it would drop.")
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
