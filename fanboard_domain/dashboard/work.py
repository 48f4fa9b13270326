"""How a fan-out's work stands, with one page of its tasks. No part grows with the number of tasks."""

from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field

from fanboard_domain.arguments import Arguments, Name
from fanboard_domain.dashboard.board import Query, ShownNote
from fanboard_domain.dashboard.fanouts import Fanout, Offset, TaskLink
from fanboard_domain.dashboard.stretches import Stretch
from fanboard_domain.dashboard.tasks import State, TaskSummary
from fanboard_domain.missions.missions import Mission
from fanboard_domain.models import BaseModel
from fanboard_domain.sessions.sessions import SessionStatus
from fanboard_domain.work.attempts import Ending
from fanboard_domain.work.landing import Flakiness, Testing
from fanboard_domain.work.lessons import GivenLesson
from fanboard_domain.work.usage import Budget, Usage

TASKS_A_PAGE = 50
ATTEMPTS_A_PAGE = 100
MAX_IN_GRAPH = 500
LATEST_NOTES = 4
NEEDING_A_STATE = 3
CAUSES_SHOWN = 6


class Sought(Arguments):
    query: Query = Field(default="", description="Each word is in its texts or in a failed attempt's output.")
    cause: Name | None = Field(default=None, description="Only those that failed for this cause.")


class ShowWork(Sought):
    state: State | None = None
    layout: Literal["list", "graph", "timeline"] = "list"
    offset: Offset = 0
    known: Annotated[str, Field(max_length=10_000, pattern=r"^[0-9a-f.]*$")] = Field(
        default="", description="The digests of the stretches to leave out, joined by dots."
    )


class AttemptSummary(BaseModel):
    id: UUID
    task_id: UUID
    label: str
    status: SessionStatus
    ending: Ending | None
    created_at: datetime
    ended_at: datetime | None


class GraphNode(TaskSummary):
    """It names only tasks that the graph has."""

    parents: list[UUID]
    spawner: UUID | None
    is_found: bool


class NeedingTask(TaskSummary):
    holds_up: int = Field(description="How many waiting tasks have it as a parent.")


class CauseTally(BaseModel):
    id: str
    text: str
    count: int
    example: TaskLink
    example_line: str


class Proof(BaseModel):
    """Counts of the tasks that are done."""

    proven: int = 0
    only_passing: int = 0
    unchecked: int = 0
    accepted: int = Field(default=0, description="Those of all three kinds that were doubted.")


class JobStanding(BaseModel):
    check: str | None
    suite: str | None
    budget: Budget | None
    is_budget_spent: bool
    seconds: float = Field(description="For how long some attempt was under way.")
    awaits_audit: bool
    testing: Testing | None
    flaky: Flakiness | None
    lessons: list[GivenLesson]
    causes: list[CauseTally] = Field(description="The commonest, among the tasks that failed.")
    other_causes: int


class DashboardWork(BaseModel):
    """Its texts are cut short."""

    now: datetime
    fanout: Fanout
    mission: Mission | None
    job: JobStanding | None
    merge_into: str | None
    spent: Usage
    states: dict[State, int]
    proof: Proof
    needing: list[NeedingTask] = Field(description="The first few of each state that waits for a person.")
    found: dict[State, int] = Field(description="Of those that match the query and the cause.")
    tasks: list[GraphNode | TaskSummary] = Field(description="Those that the layout shows.")
    task_stretches: list[Stretch]
    attempts: list[AttemptSummary] = Field(description="For the timeline, oldest first.")
    attempt_stretches: list[Stretch]
    next_offset: int | None
    notes: list[ShownNote]
