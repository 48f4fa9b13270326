"""Who runs a piece of work: a runner under a lease, or the host that asked for its token."""

from datetime import datetime, timedelta
from typing import Any
from uuid import UUID, uuid4

from sqlalchemy import ARRAY, Connection, Text, Uuid, any_, bindparam, cast, func, select, update

from fanboard_domain import operations
from fanboard_domain.errors import Conflict
from fanboard_domain.sessions import SessionState, SessionStatus, Token
from fanboard_domain.settings import Settings
from fanboard_domain.subtasks import Lease, LeasedWork, Queued, RenewLease, SubtaskStatus, TakeWork
from store import credentials, endings, locks, sessions, spawning, transitions
from store.tables import Board, Session, fixed
from store.transaction import Call, Transaction, handles
from store.work_tables import Subtask

_REAPED_AT_ONCE = 50

_GROUP, _TYPES = cast(bindparam("group"), Uuid), cast(bindparam("types"), ARRAY(Text))
_LIMIT = func.least(Board.lease_limit, bindparam("limit", 0))
# Orchestrators that held every lease would wait for ever for children that no one may take.
_LEAVES_ROOM = ~Subtask.may_spawn | (Board.leased + 1 < func.greatest(_LIMIT, 2))
# The deepest first, since their spawners are waiting for them and hold leases meanwhile.
_NEXT = (
    select(Subtask)
    .join(Board)
    .where(
        Subtask.tenant_id == bindparam("tenant"),
        Subtask.status == fixed(SubtaskStatus.READY),
        Subtask.available_at <= func.statement_timestamp(),
        _GROUP.is_(None) | (Subtask.board_id == _GROUP),
        _TYPES.is_(None) | (Subtask.agent_type == any_(_TYPES)),
        Board.leased < _LIMIT,
        _LEAVES_ROOM,
    )
    .order_by(Subtask.depth.desc(), Subtask.position)
    .limit(1)
)
_LAPSED = Session.lease_expires_at <= func.statement_timestamp()
_LAPSED_HERE = (
    select(*sessions.STATE).where(_LAPSED, Session.board_id == bindparam("board")).limit(_REAPED_AT_ONCE)
)
_LAPSED_BOARDS = select(Session.board_id).where(_LAPSED).distinct().limit(_REAPED_AT_ONCE)
_TENANTS_LAPSED_BOARDS = _LAPSED_BOARDS.where(Session.tenant_id == bindparam("tenant"))
_HAS_WORK = select(_NEXT.exists() | _TENANTS_LAPSED_BOARDS.exists())
_EXTEND = update(Session).where(Session.id == bindparam("session_id"))


@handles(operations.TAKE_WORK)
def take_work(call: Call, request: TakeWork) -> LeasedWork | None:
    """The tenant's lock keeps runners apart. The choice is made again once the board's is held."""
    txn, sought = call.txn, _sought(call.txn.settings, call.caller.tenant_id, request)
    for board_id in txn.connection.scalars(_TENANTS_LAPSED_BOARDS, sought).all():
        reap(locks.and_board(txn, board_id), board_id)
    while likely := txn.connection.execute(_NEXT, sought).first():
        txn = locks.and_board(txn, likely.board_id)
        if task := txn.connection.execute(_NEXT, sought | {"group": likely.board_id}).first():
            return _lease(txn, task, txn.now + timedelta(seconds=request.lease_seconds))
    return None


def has_work(connection: Connection, settings: Settings, tenant_id: UUID, request: TakeWork) -> bool:
    return bool(connection.scalar(_HAS_WORK, _sought(settings, tenant_id, request)))


@handles(operations.RENEW_LEASE)
def renew_lease(call: Call, request: RenewLease) -> Lease:
    session, task = _leased(call)
    expires_at = call.txn.now + timedelta(seconds=request.lease_seconds)
    call.connection.execute(_EXTEND, {"session_id": session.id, "lease_expires_at": expires_at})
    return Lease(session_id=session.id, task_id=task.id, group_id=task.board_id, expires_at=expires_at)


@handles(operations.RELEASE_LEASE)
def release_lease(call: Call, _: operations.Nothing) -> Queued:
    session, task = _leased(call)
    endings.stop_attempt(call.txn, session, SessionStatus.CANCELLED, "Its runner handed the work back.")
    transitions.rewrite(call.txn, task, status=SubtaskStatus.READY, attempts=task.attempts - 1)
    return Queued(task_id=task.id, status=SubtaskStatus.READY)


@handles(operations.CREATE_TOKEN)
def create_token(call: Call, _: operations.Nothing) -> Token:
    session = call.session
    if session.subtask_id:
        txn = locks.and_board(call.txn, session.board_id)
        session = sessions.load(txn.connection, session.tenant_id, session.id)
        if session.lease_expires_at:
            raise Conflict(f"A runner has taken session {session.id}, and holds its token.")
        task = transitions.load(txn, session.subtask_id)
        if task and session.is_active and task.status == SubtaskStatus.READY:
            transitions.rewrite(txn, task, status=SubtaskStatus.RUNNING, attempts=task.attempts + 1)
    return Token(token=credentials.create_token(call.connection, session.tenant_id, session.id))


def boards_with_lapsed_leases(connection: Connection) -> list[UUID]:
    return list(connection.scalars(_LAPSED_BOARDS))


def reap(txn: Transaction, board_id: UUID) -> None:
    """Free lapsed attempts' work and claims. They lost the right to write at the moment they lapsed."""
    for row in txn.connection.execute(_LAPSED_HERE, {"board": board_id}).all():
        # Ending one may have cancelled another.
        if (session := sessions.load(txn.connection, row.tenant_id, row.id)).is_active:
            endings.end(txn, session, SessionStatus.FAILED, "Its lease lapsed.", lapsed=True)


def _sought(settings: Settings, tenant_id: UUID, request: TakeWork) -> dict[str, Any]:
    limit = settings.max_leases_per_tree
    return {"tenant": tenant_id, "group": request.group_id, "types": request.agent_types, "limit": limit}


def _lease(txn: Transaction, task: transitions.Task, expires_at: datetime) -> LeasedWork:
    waiting = task.session_id and sessions.load_many(txn.connection, task.tenant_id, [task.session_id])
    if waiting and waiting[task.session_id].is_active:
        session_id = task.session_id
        txn.connection.execute(_EXTEND, {"session_id": session_id, "lease_expires_at": expires_at})
        txn.connection.execute(update(Board).where(Board.id == task.board_id).values(leased=Board.leased + 1))
    else:
        session_id = spawning.start_session(txn, task, uuid4(), expires_at).id
    attempt = task.attempts + 1
    transitions.rewrite(txn, task, status=SubtaskStatus.RUNNING, session_id=session_id, attempts=attempt)
    return LeasedWork(
        session_id=session_id,
        task_id=task.id,
        group_id=task.board_id,
        expires_at=expires_at,
        goal=task.goal,
        agent_type=task.agent_type,
        attempt=attempt,
    )


def _leased(call: Call) -> tuple[SessionState, transitions.Task]:
    session = call.writer
    task = transitions.load(call.txn, session.subtask_id) if session.lease_expires_at else None
    if task is None:
        raise Conflict(f"Session {session.id} is not under a lease.")
    return session, task
