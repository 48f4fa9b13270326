"""What the dashboard reads. Each answer has the database's `now`, so no browser's clock matters."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated
from uuid import UUID

from pydantic import Field

from fanboard_domain.arguments import Arguments, Text
from fanboard_domain.board.notes import Note
from fanboard_domain.board.reasons import Reason
from fanboard_domain.board.verdicts import Usage
from fanboard_domain.messages import Queue
from fanboard_domain.missions.missions import Mission, MissionKind, MissionStatus
from fanboard_domain.models import BaseModel
from fanboard_domain.sessions.sessions import SessionStatus
from fanboard_domain.work.subtasks import SubtaskStatus

FANOUTS_A_PAGE = 30
MAX_PAST_NOTES = 500
MAX_ROWS = 2000
TRUNCATED_CHARS = 200


class MissionSummary(BaseModel):
    kind: MissionKind
    status: MissionStatus
    goal: str


class Fanout(BaseModel):
    id: UUID
    title: str | None
    status: SessionStatus = Field(description="That of its root session.")
    mission: MissionSummary | None
    notes: int
    tasks: dict[SubtaskStatus, int]
    held: int = Field(description="How many of the `todo` tasks can never start.")
    created_at: datetime
    ended_at: datetime | None = Field(
        description="Set once its mission or its root session has ended, and no subtask is open."
    )


class ListFanouts(Arguments):
    ended: bool = False
    offset: Annotated[int, Field(ge=0, le=100_000)] = 0


class Fanouts(BaseModel):
    now: datetime
    items: list[Fanout]
    next_offset: int | None


class ShowBoard(Arguments):
    past: bool = Field(default=False, description=f"Add the latest {MAX_PAST_NOTES} notes that have ended.")
    query: Annotated[Text, Field(max_length=400)] = Field(
        default="", description="Add the best matches among a rolling board's older notes."
    )


class RejectionTally(BaseModel):
    code: Reason
    count: int
    advice: str


class DashboardBoard(BaseModel):
    now: datetime
    fanout: Fanout
    notes: list[Note]
    older: int = Field(default=0, description="Active notes beyond a rolling board's working set.")
    rejections: list[RejectionTally]


class TaskSummary(BaseModel):
    id: UUID
    status: SubtaskStatus
    goal: str
    reason: str | None
    verifier: bool
    parents: list[UUID]
    held_by: list[UUID]
    spawner_id: UUID
    attempts: int
    max_attempts: int


class AttemptSummary(BaseModel):
    id: UUID
    task_id: UUID
    label: str
    status: SessionStatus
    outcome: str | None
    created_at: datetime
    ended_at: datetime | None


class DashboardWork(BaseModel):
    """The latest tasks and attempts, oldest first, with their texts cut short."""

    now: datetime
    mission: Mission | None
    tasks: list[TaskSummary]
    attempts: list[AttemptSummary]


class Spending(BaseModel):
    """The tenant's own."""

    model: str | None
    over_cap: bool
    today: Usage
    ever: Usage


@dataclass(frozen=True, slots=True)
class QueueVitals:
    depth: int
    age_seconds: float
    has_worker: bool


class Health(BaseModel):
    """All but `model_failure` and `spending` is of the whole service, as at /metrics."""

    queues: dict[Queue, QueueVitals]
    seconds_since_sweep: float | None
    sweep_interval_seconds: float
    notes_without_verdict: int
    model_failure: str | None = Field(description="Why the latest call to the model gave no verdict.")
    spending: Spending
