"""Fan-outs in brief, and which of them need a person."""

from datetime import datetime, timedelta
from enum import StrEnum
from typing import Annotated
from uuid import UUID

from pydantic import Field

from fanboard_domain.arguments import Arguments
from fanboard_domain.missions.missions import MissionKind, MissionStatus
from fanboard_domain.models import BaseModel
from fanboard_domain.work.watching import FanoutSummary

FANOUTS_A_PAGE = 30
TRUNCATED_CHARS = 200
NO_RUNNER_AFTER = timedelta(minutes=1)
BAD_ENDING_SHOWN_FOR = timedelta(days=1)

Offset = Annotated[int, Field(ge=0, le=1_000_000)]


class Need(StrEnum):
    """Why a fan-out needs a person. The first that applies is given."""

    # A job ended with failed tasks, or a mission without being satisfied.
    ENDED_BADLY = "ended_badly"
    # A mission is open, and the process that ran it has stopped.
    NO_COORDINATOR = "no_coordinator"
    # A job has tasks that are ready, and may start none.
    PAUSED = "paused"
    # Nothing can run, and nothing has been spawned since a task failed.
    STALLED = "stalled"
    # A task is blocked or held.
    STUCK = "stuck"
    NO_RUNNER = "no_runner"
    # A job goes on, but no coordinator will see to the tasks that failed.
    FAILURES = "failures"


class TaskLink(BaseModel):
    id: UUID
    title: str = Field(description="Its name in its job, or else its goal.")


class Cause(TaskLink):
    reason: str | None
    is_doubted: bool


class MissionSummary(BaseModel):
    kind: MissionKind
    status: MissionStatus
    goal: str


class Fanout(FanoutSummary):
    mission: MissionSummary | None
    topic: str | None
    notes: int
    rejections: int
    held: int = Field(description="How many of the `todo` tasks can never start.")
    doubted: int = Field(description="How many of the `blocked` tasks wait for a review.")
    need: Need | None
    paused: str | None = Field(description="Why its job or its mission is paused, where that is known.")
    cause: Cause | None = Field(description="With a need: the first task that is blocked, or else failed.")
    ended_at: datetime | None = Field(
        description="Set once its mission or its root session has ended, and no task is open."
    )


class ListFanouts(Arguments):
    ended: bool = Field(default=False, description="Otherwise those that need a person, then those that run.")
    offset: Offset = 0


class Fanouts(BaseModel):
    now: datetime
    items: list[Fanout]
    next_offset: int | None
