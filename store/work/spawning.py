"""The ways to spawn. The first forms the group; under the board's lock, racing firsts form it once."""

from datetime import datetime, timedelta
from typing import Any
from uuid import UUID, uuid4

from sqlalchemy import DateTime, Row, bindparam, func, insert, select, update

from fanboard_domain import operations
from fanboard_domain.errors import Conflict, NotFound
from fanboard_domain.messages import ready_wakeup
from fanboard_domain.sessions.sessions import COORDINATOR_LABEL, SessionState, worker_label
from fanboard_domain.work.subtasks import (
    DEFAULT_ATTEMPTS,
    HOST_GRACE_SECONDS,
    LOST,
    MAX_DEPTH,
    Delegated,
    DelegateTask,
    Lease,
    Queued,
    Spawned,
    SpawnTask,
    SpawnWorker,
    StartWorker,
    SubtaskKind,
    SubtaskStatus,
)
from store.db.tables import Board, Session
from store.db.transaction import Call, Transaction
from store.missions import missions
from store.sessions import events, sessions
from store.work import agents, transitions
from store.work.tables import Subtask

_TITLE_CHARS = 120
_MAY_HOLD = LOST | {SubtaskStatus.TODO}

_THIS_BOARD = update(Board).where(Board.id == bindparam("board"))
_DEFAULT_SPAWNS = 2000
_COUNT_SPAWN = _THIS_BOARD.values(spawned=Board.spawned + 1).returning(Board.spawned, Board.is_job)
_COUNT_SESSION = _THIS_BOARD.values(
    labelled=Board.labelled + 1,
    leased=Board.leased + bindparam("leases"),
    worked_since=func.coalesce(Board.worked_since, bindparam("leased_at", type_=DateTime(timezone=True))),
).returning(Board.labelled)
_INSERT = insert(Subtask).returning(Subtask)


def spawn_worker(call: Call, request: SpawnWorker) -> Spawned:
    return Spawned(worker_id=_spawn_child(call, request, SubtaskKind.WORKER, orchestrates=False))


def start_worker(call: Call, request: StartWorker) -> Lease:
    """It has one attempt, since only its host has the code that a second would run."""
    operations.SPAWN_WORKER.require_offered(call.session)
    worker_id, expires_at = uuid4(), call.txn.now + timedelta(seconds=request.lease_seconds)
    task = _spawn(
        call,
        request,
        id=worker_id,
        session_id=worker_id,
        kind=SubtaskKind.WORKER,
        status=SubtaskStatus.RUNNING,
        parents=[],
        attempts=1,
        max_attempts=1,
        available_at=call.txn.now,
    )
    start_session(call.txn, task, worker_id, expires_at)
    return Lease(session_id=worker_id, task_id=worker_id, group_id=task.board_id, expires_at=expires_at)


def delegate_task(call: Call, request: DelegateTask) -> Delegated:
    """The API does the waiting."""
    worker_id = _spawn_child(call, request, SubtaskKind.DELEGATE, orchestrates=request.role == "orchestrator")
    return Delegated(worker_id=worker_id, status=SubtaskStatus.READY)


def spawn_task(call: Call, request: SpawnTask) -> Queued:
    parents = list(dict.fromkeys(request.parents or ()))
    statuses = _statuses(call, parents) if parents else {}
    ready = all(status == SubtaskStatus.DONE for status in statuses.values())
    task = _spawn(
        call,
        request,
        id=uuid4(),
        kind=SubtaskKind.TASK,
        status=SubtaskStatus.READY if ready else SubtaskStatus.TODO,
        parents=parents,
        max_attempts=request.max_attempts,
        verifier=request.verifier,
        available_at=call.txn.now,
    )
    if ready:
        call.txn.effects.wakeups.add(ready_wakeup(task.tenant_id))
    elif _MAY_HOLD & set(statuses.values()) and (
        culprits := transitions.held(call.txn, task.board_id).get(task.id)
    ):
        events.tell(call.txn, transitions.held_events(task, culprits))
    return Queued(task_id=task.id, status=task.status)


def start_session(
    txn: Transaction, task: Row[Any], session_id: UUID, lease_expires_at: datetime | None = None
) -> SessionState:
    """A new attempt at `task`, on its spawner's board."""
    counting = {"board": task.board_id, "leases": int(lease_expires_at is not None)}
    counting["leased_at"] = txn.now if lease_expires_at else None
    ordinal = txn.connection.execute(_COUNT_SESSION, counting).scalar_one()
    return sessions.add(
        txn,
        session_id,
        tenant_id=task.tenant_id,
        board_id=task.board_id,
        parent_id=task.spawner_id,
        subtask_id=task.id,
        label=worker_label(task.board_id, ordinal),
        title=task.goal.strip().splitlines()[0][:_TITLE_CHARS],
        depth=task.depth,
        may_spawn=task.may_spawn,
        agent_type=task.agent_type,
        lease_expires_at=lease_expires_at,
    )


def _spawn_child(call: Call, request: SpawnWorker, kind: SubtaskKind, *, orchestrates: bool) -> UUID:
    child_id = uuid4()
    task = _spawn(
        call,
        request,
        id=child_id,
        session_id=child_id,
        kind=kind,
        status=SubtaskStatus.READY,
        parents=[],
        max_attempts=DEFAULT_ATTEMPTS,
        may_spawn=orchestrates and call.session.depth + 1 < MAX_DEPTH,
        available_at=call.txn.now + timedelta(seconds=HOST_GRACE_SECONDS),
    )
    start_session(call.txn, task, child_id)
    return child_id


def _spawn(call: Call, request: SpawnWorker, **columns: Any) -> Row[Any]:
    spawner, connection, limit = (
        call.writer,
        call.connection,
        call.txn.settings.max_spawns_per_tree or _DEFAULT_SPAWNS,
    )
    if request.agent_type:
        agents.require(connection, spawner.tenant_id, request.agent_type, "agent_type")
    board = connection.execute(_COUNT_SPAWN, {"board": spawner.board_id}).one()
    if board.is_job:
        raise Conflict("A job has only the tasks that it was loaded with. Load another job for more.")
    if board.spawned > limit:
        raise Conflict(f"This fan-out has reached its limit of {limit} workers and subtasks.")
    if not (spawner.coordinator and spawner.is_member):
        joining = {"coordinator": True, "label": spawner.label or COORDINATOR_LABEL}
        connection.execute(update(Session).where(Session.id == spawner.id).values(joining))

    columns |= {
        "tenant_id": spawner.tenant_id,
        "board_id": spawner.board_id,
        "spawner_id": spawner.id,
        "mission_id": missions.to_spawn_under(call.txn, spawner),
        "goal": request.goal,
        "context": request.context,
        "agent_type": request.agent_type,
        "depth": spawner.depth + 1,
        "created_at": call.txn.now,
    }
    task = connection.execute(_INSERT, columns).one()
    announcement = {"task_id": task.id, "worker_id": task.session_id, "kind": task.kind, "goal": task.goal}
    events.record(call.txn, [events.Entry(spawner.id, "worker.spawned", announcement)])
    return task


def _statuses(call: Call, parents: list[UUID]) -> dict[UUID, str]:
    here = select(Subtask.id, Subtask.status).where(Subtask.board_id == call.session.board_id)
    statuses = {row.id: row.status for row in call.connection.execute(here.where(Subtask.id.in_(parents)))}
    if unknown := [parent for parent in parents if parent not in statuses]:
        raise NotFound(f"parents: this fan-out has no task {unknown[0]}.")
    return statuses
