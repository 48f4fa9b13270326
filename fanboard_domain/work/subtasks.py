"""Spawned work. A worker, a delegate and a durable subtask are one record, and differ in how they start."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import AfterValidator, Field

from fanboard_domain.arguments import (
    Arguments,
    JsonObject,
    LongWaitSeconds,
    Name,
    NotBoolean,
    Prose,
    RowId,
    Text,
    WaitSeconds,
)
from fanboard_domain.board.notes import Note
from fanboard_domain.missions.missions import Mission, Standing
from fanboard_domain.models import BaseModel
from fanboard_domain.sessions.sessions import Reported, SessionStatus
from fanboard_domain.work.agents import Agent
from fanboard_domain.work.attempts import HANDED_BACK, LAPSED, Ending
from fanboard_domain.work.rules import JobRules, RunnerAbilities
from fanboard_secrets.tokens import Secrets

MAX_DEPTH = 2
DEFAULT_ATTEMPTS = 3
# Runners leave a new worker alone for this long, so that the host that spawned it can ask for its token.
HOST_GRACE_SECONDS = 1


class SubtaskKind(StrEnum):
    WORKER = "worker"
    DELEGATE = "delegate"
    TASK = "task"


class SubtaskStatus(StrEnum):
    TODO = "todo"
    READY = "ready"
    RUNNING = "running"
    BLOCKED = "blocked"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


LOST = frozenset({SubtaskStatus.FAILED, SubtaskStatus.CANCELLED})
OVER = LOST | {SubtaskStatus.DONE}


class SpawnWorker(Arguments):
    goal: Prose = Field(description="What to achieve. The worker sees nothing of your conversation.")
    context: Annotated[Text, Field(max_length=100_000)] | None = Field(
        default=None, description="Paths, constraints and anything else that it needs to know."
    )
    agent_type: Name | None = Field(default=None, description="The name of a sub-agent definition.")


class DelegateTask(SpawnWorker):
    role: Literal["leaf", "orchestrator"] = Field(
        default="leaf", description="An orchestrator may spawn in turn."
    )
    wait_seconds: LongWaitSeconds = Field(default=25, description="How long to wait for the result.")


class SpawnTask(SpawnWorker):
    parents: list[UUID] | None = Field(
        default=None, max_length=1000, description="Tasks that must be done first. It gets their summaries."
    )
    max_attempts: Annotated[int, Field(ge=1, le=20), NotBoolean] = DEFAULT_ATTEMPTS
    verifier: bool = Field(default=False, description="Its evidence ends the mission's round.")


class Spawned(BaseModel):
    worker_id: UUID


class Delegated(BaseModel):
    worker_id: UUID
    status: SubtaskStatus
    result: str | None = None
    reason: str | None = None


class Queued(BaseModel):
    task_id: UUID
    status: SubtaskStatus


class Subtask(BaseModel):
    task_id: UUID = Field(description="For a worker or a delegate, its `worker_id`.")
    kind: SubtaskKind
    status: SubtaskStatus
    goal: str
    agent_type: str | None
    verifier: bool
    parents: list[UUID]
    held_by: list[UUID] = Field(description="Parents that will never be done.")
    attempts: int
    max_attempts: int
    session_id: UUID | None = Field(description="Its latest attempt.")
    result: str | None
    metadata: dict[str, Any] | None
    reason: str | None = Field(description="Why it is blocked, held, failed or cancelled.")
    name: str | None = Field(default=None, description="Its name in its job.")
    checked: bool = Field(default=False, description="It is done, and a runner's own check passed.")
    commit: str | None = Field(default=None, description="Where its work landed.")


class Unblocked(Subtask):
    dropped_parents: list[UUID] = Field(
        default_factory=list, description="Those that it no longer waits for: they failed or were cancelled."
    )


class Subtasks(BaseModel):
    """All but `tasks` and `mission` are null unless `after`, `limit` or `brief` was given."""

    tasks: list[Subtask]
    mission: Mission | None
    counts: dict[str, int] | None = Field(default=None, description="By status, and how many are `held`.")
    more: int | None = Field(default=None, description="How many tasks did not fit.")
    next: int | None = Field(
        default=None, description="The `after` of the next call. `list_tasks` gives null on its last page."
    )
    note: str | None = Field(default=None, description="What was left out, and how to get it.")
    text: str | None = Field(default=None, description="The part of one task's texts that was asked for.")


class _ForAModel(Arguments):
    brief: bool = Field(default=False, description="Keep the answer short. Over MCP it always is.")


class _OfOneTask(_ForAModel):
    task_id: UUID | None = Field(
        default=None, description="Read this task's texts in full, a part at a time."
    )
    offset: RowId = Field(default=0, description="Where in them to start.")


class _Paged(_ForAModel):
    after: RowId | None = Field(default=None, description="An earlier `next`. Only what has changed since.")
    limit: Annotated[int, Field(ge=1, le=2000), NotBoolean] | None = Field(
        default=None, description="Tasks at most."
    )

    @property
    def is_paged(self) -> bool:
        return self.brief or self.after is not None or self.limit is not None


class ListTasks(_Paged, _OfOneTask):
    status: SubtaskStatus | None = None


class WaitTasks(_Paged):
    task_ids: list[UUID] | None = Field(
        default=None, max_length=2000, description="Wait for all of these. Without it, wait for any one."
    )
    wait_seconds: LongWaitSeconds = 25

    @property
    def wants_news(self) -> bool:
        """The service then remembers which endings it has told of, since a model may not."""
        return self.brief and self.after is None


class AskContext(_OfOneTask):
    after: RowId = Field(default=0, description="With `brief`: an earlier `next`, for more of the parents.")


class CancelTask(Arguments):
    task_id: UUID
    reason: Annotated[Text, Field(max_length=10_000)] | None = None


class UnblockTask(Arguments):
    task_id: UUID
    additional_context: Annotated[Text, Field(max_length=100_000)] | None = None


class WorkerComplete(Arguments):
    summary: Reported = Field(description="What you did, what you checked, and what the checks showed.")
    metadata: Annotated[JsonObject, AfterValidator(Secrets().mask_json)] | None = Field(
        default=None, description="Measurements and other structured results."
    )


class WorkerBlock(Arguments):
    reason: Reported = Field(description="What you need in order to go on.")


class ParentResult(BaseModel):
    task_id: UUID
    goal: str
    status: SubtaskStatus
    summary: str | None
    metadata: dict[str, Any] | None


class EarlierAttempt(BaseModel):
    session_id: UUID
    label: str
    status: SessionStatus
    outcome: str | None
    ending: Ending | None = Field(default=None, description="What its runner made of it.")

    @property
    def was_interrupted(self) -> bool:
        """Neither its agent, nor its runner, nor a person decided how it ended."""
        return self.outcome in (LAPSED, HANDED_BACK)


class WorkerContext(BaseModel):
    """All that a worker needs, even one that has forgotten everything but its token."""

    session_id: UUID
    label: str
    group_id: UUID
    task_id: UUID
    status: SubtaskStatus
    goal: str
    context: str | None
    verifier: bool
    agent_type: str | None
    agent: Agent | None = Field(description="Null also if the definition of `agent_type` has been removed.")
    parents: list[ParentResult]
    earlier_attempts: list[EarlierAttempt]
    claims: list[Note]
    board: str
    operator_messages: list[str] = Field(
        default_factory=list, description="What the person who runs the fan-out has told this task."
    )
    next: int | None = Field(default=None, description="With `brief`: the `after` for more of the parents.")
    note: str | None = Field(default=None, description="With `brief`: what was left out, and how to get it.")
    text: str | None = Field(default=None, description="The part of one task's texts that was asked for.")

    @property
    def host_tools(self) -> list[str] | None:
        """None keeps them all. Removing a definition must not widen what its workers may do."""
        return self.agent.tools if self.agent else [] if self.agent_type else None


LeaseSeconds = Annotated[float, Field(ge=1, le=3600), NotBoolean]


class TakeWork(Arguments):
    group_id: UUID | None = Field(default=None, description="Only work of this fan-out.")
    task_id: UUID | None = Field(default=None, description="Only this task.")
    agent_types: list[Name] | None = Field(
        default=None, max_length=100, description="Only work for these sub-agent definitions."
    )
    lease_seconds: LeaseSeconds = 30
    wait_seconds: WaitSeconds = 0
    runner: RunnerAbilities | None = Field(
        default=None, description="Without it, no work is given that needs a check or must land."
    )
    about_to_exit: bool = Field(
        default=False, description="It exits if it gets nothing, so it is given a task that waits for a fix."
    )


class RenewLease(Arguments):
    lease_seconds: LeaseSeconds = 30


class StartWorker(SpawnWorker, RenewLease):
    pass


class Lease(BaseModel):
    session_id: UUID
    task_id: UUID
    group_id: UUID
    expires_at: datetime


class TaskTerms(BaseModel):
    """What a run of a task's check depends on."""

    task_id: UUID
    goal: str
    attempt: int
    name: str | None = None
    vars: dict[str, str] = Field(default_factory=dict)
    timeout_seconds: float | None = None


class LeasedWork(JobRules, TaskTerms, Lease):
    agent_type: str | None
    is_of_a_job: bool = False
    is_last_attempt: bool = False
    has_earlier_attempts: bool = True
    verifier: bool = Field(default=False, description="Its work is to look, and not to change anything.")
    paths: list[str] | None = Field(default=None, description="Globs of all that it may change.")
    accepted: UUID | None = Field(default=None, description="The attempt whose change a person has accepted.")
    undone_because: str | None = Field(default=None, description="It was done, until an audit found this.")
    has_met_causes: bool = Field(default=False, description="If it lands, there may be lessons to draw.")
    reserved_paths: list[str] = Field(
        default_factory=list, description="Those on which it conflicted. No later work lands on them first."
    )
    unconfirmed_commit: str | None = Field(
        default=None, description="An earlier attempt began to land this, and was not heard from again."
    )


class Assignment(LeasedWork):
    token: str


@dataclass(frozen=True, slots=True)
class Progress:
    """Where one subtask stands, without its text."""

    status: SubtaskStatus
    held: bool

    @property
    def is_moving(self) -> bool:
        """It can end with no help from its spawner."""
        return not (self.held or self.status in OVER or self.status is SubtaskStatus.BLOCKED)


@dataclass(frozen=True, slots=True)
class Outlook:
    """What a waiting spawner sees at one moment."""

    tasks: Mapping[UUID, Progress]
    mission: Standing | None = None


def holders(graph: Iterable[tuple[UUID, str, list[UUID]]]) -> dict[UUID, list[UUID]]:
    """For each waiting subtask that can never start, the parents that hold it: lost, or held themselves.

    `graph` is (id, status, parents), oldest first. A parent is always older than its child.
    """
    lost: set[UUID] = set()
    held: dict[UUID, list[UUID]] = {}
    for task_id, status, parents in graph:
        if status in LOST:
            lost.add(task_id)
        elif status == SubtaskStatus.TODO and (culprits := [p for p in parents if p in lost or p in held]):
            held[task_id] = culprits
    return held


def wait_is_over(before: Outlook, now: Outlook, *, for_all: bool) -> bool:
    """Trouble and news of the mission always end a wait. Success does if it is the last, or any will do."""
    was, mission = before.mission, now.mission
    if was and mission and (was.status, was.rounds) != (mission.status, mission.rounds):
        return True
    settled = {task_id for task_id, task in before.tasks.items() if not task.is_moving}
    stopped = [task for task_id, task in now.tasks.items() if not task.is_moving and task_id not in settled]
    if any(not for_all or task.status is not SubtaskStatus.DONE for task in stopped):
        return True
    if any(task.is_moving for task in now.tasks.values()):
        return False
    return bool(stopped) or not (mission and mission.awaiting_verdict)
