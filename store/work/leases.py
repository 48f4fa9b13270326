"""Who runs a piece of work: a runner under a lease, or the host that asked for its token."""

from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID, uuid4

from sqlalchemy import (
    ARRAY,
    Boolean,
    Connection,
    Executable,
    Text,
    Uuid,
    any_,
    bindparam,
    cast,
    exists,
    func,
    literal_column,
    select,
    update,
)
from sqlalchemy.orm import aliased

from fanboard_domain import operations
from fanboard_domain.credentials import Caller
from fanboard_domain.errors import Conflict
from fanboard_domain.sessions.sessions import SessionState, SessionStatus
from fanboard_domain.settings import Settings
from fanboard_domain.work.attempts import HANDED_BACK, LAPSED
from fanboard_domain.work.rules import RunnerAbilities
from fanboard_domain.work.subtasks import LeasedWork, Queued, SubtaskStatus, TakeWork
from store.db import downtime, locks
from store.db.tables import Board, Session, fixed
from store.db.transaction import Call, Transaction
from store.sessions import endings, sessions
from store.tenants import credentials
from store.work import attempts, jobs, lessons, operator_messages, spawning, transitions
from store.work.tables import Lesson, Subtask

_REAPED_AT_ONCE = 50

_GROUP, _TYPES = cast(bindparam("group"), Uuid), cast(bindparam("types"), ARRAY(Text))
_TASK = cast(bindparam("task"), Uuid)
_LIMIT = func.least(Board.lease_limit, bindparam("limit", 0))
_AT_WORK = func.greatest(Board.leased - Board.queued, 0)
# Orchestrators that held every lease would wait for ever for children that no one may take.
_LEAVES_ROOM = ~Subtask.may_spawn | (func.greatest(_LIMIT, 2) > _AT_WORK + 1)
_REPOSITORY = Board.rules["repository"].as_string()
_CHECK, _RUNNERS_CHECK = Board.rules["check"].as_string(), cast(bindparam("check"), Text)
_SUITE = Board.rules["suite"].as_string()
_FOLDER, _RUNNERS_FOLDER = Board.rules["folder"].as_string(), cast(bindparam("folder"), Text)
# As `JobRules.objection_to`.
_IS_ABLE = (
    (~Subtask.needs_check | bindparam("has_check", False))
    & (_CHECK.is_(None) | _RUNNERS_CHECK.is_(None) | (_CHECK == _RUNNERS_CHECK))
    & (_SUITE.is_(None) | (cast(bindparam("suite"), Text) == _SUITE))
    & (_FOLDER.is_(None) | _RUNNERS_FOLDER.is_(None) | (_FOLDER == _RUNNERS_FOLDER))
    & (Board.rules["needs_review"].as_boolean().is_not(True) | bindparam("has_review", False))
    & (Board.rules["needs_remote"].as_boolean().is_not(True) | bindparam("has_remote", False))
    & (_REPOSITORY.is_(None) | (any_(cast(bindparam("repositories"), ARRAY(Text))) == _REPOSITORY))
    & (Subtask.merge_into.is_(None) | (Subtask.merge_into == bindparam("branch", type_=Text)))
)
# Two that conflicted on one path would only conflict again.
_RIVAL = aliased(Subtask)
_PATHS_ARE_FREE = Subtask.reserved_paths.is_(None) | ~exists().where(
    _RIVAL.board_id == Subtask.board_id,
    _RIVAL.status == fixed(SubtaskStatus.RUNNING),
    _RIVAL.reserved_paths.bool_op("&&")(Subtask.reserved_paths),
)
# `fanboard accept` asks for its task by id, and spends nothing.
_LANDS_WITH_NO_AGENT = _TASK.is_not(None) & Subtask.accepted_session_id.is_not(None)
# The deepest first, since their spawners are waiting for them and hold leases meanwhile.
_NEXT = (
    select(Subtask.id)
    .join(Board)
    .where(
        Subtask.tenant_id == bindparam("tenant"),
        Subtask.status == fixed(SubtaskStatus.READY),
        Subtask.available_at <= func.statement_timestamp(),
        _GROUP.is_(None) | (Subtask.board_id == _GROUP),
        _TASK.is_(None) | (Subtask.id == _TASK),
        _TYPES.is_(None) | (Subtask.agent_type == any_(_TYPES)),
        _AT_WORK < _LIMIT,
        Board.paused_because.is_(None) | Subtask.in_pilot | _LANDS_WITH_NO_AGENT,
        Subtask.session_id.is_not(None)
        | bindparam("about_to_exit", False)
        | Subtask.board_id.not_in(lessons.AWAITED.with_only_columns(Lesson.board_id)),
        _LEAVES_ROOM,
        _IS_ABLE,
        _PATHS_ARE_FREE,
    )
    .order_by(Subtask.depth.desc(), Subtask.priority.desc(), Subtask.position)
    .limit(1)
)
# Or so it seems, until its board is locked and any downtime is made up.
_LAPSED = Session.lease_expires_at <= func.statement_timestamp()
_LAPSED_HERE = (
    select(*sessions.STATE)
    .where(Session.lease_expires_at <= bindparam("now"), Session.board_id == bindparam("board"))
    .limit(_REAPED_AT_ONCE)
)
# Boards that are held are left out, and the rest drawn by lot, so that those that fail cannot fill each pass.
_LAPSED_BOARDS = (
    select(Board.id)
    .where(Board.id.in_(select(Session.board_id).where(_LAPSED)))
    .order_by(func.random())
    .limit(_REAPED_AT_ONCE)
    .with_for_update(key_share=True, skip_locked=True)
)
_LAPSED_BOARD = select(Session.board_id).where(_LAPSED, Session.tenant_id == bindparam("tenant")).limit(1)
# A lapsed attempt comes first, since its work is about to be ready.
_LIKELY_BOARD = func.coalesce(
    _LAPSED_BOARD.scalar_subquery(),
    _NEXT.with_only_columns(Subtask.board_id).correlate(None).scalar_subquery(),
)
_HAS_WORK = select(_LIKELY_BOARD.is_not(None))
_LOCK_LIKELY = locks.locking_board(Board.id == _LIKELY_BOARD).add_columns(
    _LAPSED_BOARD.exists().label("lapsed")
)
# A worker or a delegate has its first session from the start.
_UNTAKEN_SESSION = select(Session.id).where(Session.id == Subtask.session_id, Session.ended_at.is_(None))
# In a RETURNING clause, SQLAlchemy would leave out the names of the tables.
_HAS_EARLIER = literal_column(
    "EXISTS (SELECT FROM sessions s WHERE s.subtask_id = subtasks.id AND s.id <> subtasks.session_id)",
    Boolean,
)
_START: Executable = (
    update(Subtask)
    .where(Subtask.id == _NEXT.correlate(None).scalar_subquery())
    .values(
        status=SubtaskStatus.RUNNING,
        attempts=Subtask.attempts + 1,
        session_id=func.coalesce(_UNTAKEN_SESSION.scalar_subquery(), bindparam("new", type_=Uuid)),
    )
    .returning(Subtask, _HAS_EARLIER.label("has_earlier_attempts"))
)
_COUNT_LEASE = (
    update(Board)
    .where(Board.id == bindparam("board"))
    .values(leased=Board.leased + 1, worked_since=func.coalesce(Board.worked_since, bindparam("now")))
)
_EXTEND = update(Session).where(Session.id == bindparam("session_id"))


def take_work(call: Call, request: TakeWork) -> LeasedWork | None:
    """The tenant's leasing lock keeps runners apart. The choice is made again once the board's is held."""
    connection, sought = call.connection, _sought(call.txn.settings, call.caller.tenant_id, request)
    while likely := connection.execute(_LOCK_LIKELY, sought).first():
        txn, new_id = replace(call.txn, now=likely.now), uuid4()
        downtime.make_up(connection, likely.id, likely.owed)
        if likely.lapsed:
            reap(txn, likely.id)
        elif task := connection.execute(_START, sought | {"group": likely.id, "new": new_id}).first():
            expires_at = txn.now + timedelta(seconds=request.lease_seconds)
            work = _lease(txn, task, expires_at, is_new=task.session_id == new_id)
            if request.runner:
                attempts.open_record(txn, work.session_id, request.runner)
                _pin_checks(txn, work, request.runner)
            return work
    return None


def has_work(connection: Connection, settings: Settings, tenant_id: UUID, request: TakeWork) -> bool:
    return bool(connection.scalar(_HAS_WORK, _sought(settings, tenant_id, request)))


def release_lease(call: Call, _: operations.Nothing) -> Queued:
    session, task = leased(call)
    endings.stop_attempt(call.txn, session, SessionStatus.CANCELLED, HANDED_BACK)
    transitions.rewrite(call.txn, task, status=SubtaskStatus.READY, attempts=task.attempts - 1)
    attempts.recount_queued(call.txn, task.board_id)
    return Queued(task_id=task.id, status=SubtaskStatus.READY)


def token_for_host(call: Call) -> tuple[str, Caller]:
    """Whoever asks for a worker's token will run it, so runners must leave it alone."""
    session = call.session
    if session.subtask_id:
        txn = locks.and_board(call.txn, session.board_id)
        session = sessions.load(txn.connection, session.tenant_id, session.id)
        if session.lease_expires_at:
            raise Conflict(f"A runner has taken session {session.id}, and holds its token.")
        task = transitions.load(txn, session.subtask_id)
        if task and session.is_active and task.status == SubtaskStatus.READY:
            transitions.rewrite(txn, task, status=SubtaskStatus.RUNNING, attempts=task.attempts + 1)
    return credentials.issue_token(call.connection, session.tenant_id, session.id)


def boards_with_lapsed_leases(connection: Connection) -> list[UUID]:
    return list(connection.scalars(_LAPSED_BOARDS))


def reap(txn: Transaction, board_id: UUID) -> None:
    """Free lapsed attempts' work and claims. They lost the right to write at the moment they lapsed."""
    for row in txn.connection.execute(_LAPSED_HERE, {"board": board_id, "now": txn.now}).all():
        # Ending one may have cancelled another.
        if (session := sessions.load(txn.connection, row.tenant_id, row.id)).is_active:
            endings.end(txn, session, SessionStatus.FAILED, LAPSED, lapsed=True)
    attempts.recount_queued(txn, board_id)


def _sought(settings: Settings, tenant_id: UUID, request: TakeWork) -> dict[str, Any]:
    runner = request.runner or RunnerAbilities()
    return {
        "tenant": tenant_id,
        "group": request.group_id,
        "task": request.task_id,
        "about_to_exit": request.about_to_exit,
        "check": runner.check,
        "suite": runner.suite,
        "folder": runner.folder,
        "has_review": runner.has_review,
        "types": request.agent_types,
        "limit": settings.max_leases_per_tree,
        "has_check": runner.has_check,
        "has_remote": runner.has_remote,
        "branch": runner.merge_into,
        "repositories": runner.repositories,
    }


def _pin_checks(txn: Transaction, work: LeasedWork, runner: RunnerAbilities) -> None:
    """A job that was loaded without them keeps its first runner's."""
    before = work.rules
    work.check, work.folder = work.check or runner.check, work.folder or runner.folder
    if work.is_of_a_job and work.rules != before:
        jobs.store_rules(txn, work.group_id, work.rules)


def _lease(txn: Transaction, task: transitions.Task, expires_at: datetime, *, is_new: bool) -> LeasedWork:
    if is_new:
        spawning.start_session(txn, task, task.session_id, expires_at)
    else:
        txn.connection.execute(_EXTEND, {"session_id": task.session_id, "lease_expires_at": expires_at})
        txn.connection.execute(_COUNT_LEASE, {"board": task.board_id, "now": txn.now})
        operator_messages.leave_to_prompt(txn, task.session_id)
    unconfirmed = task.landing_session_id and attempts.find(txn, task.landing_session_id)
    rules = jobs.rules_of(txn, task.board_id) if task.is_of_a_job else None
    return LeasedWork(
        **dict(rules or ()),
        is_of_a_job=task.is_of_a_job,
        is_last_attempt=task.attempts >= task.max_attempts,
        has_earlier_attempts=task.has_earlier_attempts,
        verifier=task.verifier,
        **dict(transitions.terms_of(task)),
        session_id=task.session_id,
        group_id=task.board_id,
        expires_at=expires_at,
        agent_type=task.agent_type,
        paths=task.paths,
        accepted=task.accepted_session_id,
        undone_because=task.undone_because,
        has_met_causes=bool(task.causes),
        reserved_paths=task.reserved_paths or [],
        unconfirmed_commit=unconfirmed.landing_commit if unconfirmed else None,
    )


def leased(call: Call) -> tuple[SessionState, transitions.Task]:
    task = transitions.load(call.txn, task_id_of(call.writer))
    assert task is not None, "A task is deleted only with its board, whose attempts have ended by then."
    return call.session, task


def task_id_of(attempt: SessionState) -> UUID:
    if not (attempt.lease_expires_at and attempt.subtask_id):
        raise Conflict(f"Session {attempt.id} is not under a lease.")
    return attempt.subtask_id
