"""Runners' records of attempts. Where a runner checks or lands the work, the agent's word is a report."""

from typing import Any
from uuid import UUID

from sqlalchemy import Row, bindparam, func, insert, select, update

from fanboard_domain.errors import Conflict, NotFound
from fanboard_domain.sessions.sessions import SessionState
from fanboard_domain.work.attempts import CheckRun
from fanboard_domain.work.rules import RunnerAbilities
from fanboard_domain.work.subtasks import SubtaskStatus
from store.db.tables import Board, fixed
from store.db.transaction import Transaction
from store.missions import missions
from store.work import transitions
from store.work.tables import Attempt, Subtask

Record = Row[Any]

_OPEN = insert(Attempt)
_FIND = select(Attempt).where(Attempt.session_id == bindparam("attempt"))
_REWRITE = update(Attempt).where(Attempt.session_id == bindparam("attempt"))
_QUEUED = (
    select(func.count())
    .join_from(Subtask, Attempt, Attempt.session_id == Subtask.session_id)
    .where(Subtask.board_id == bindparam("board"), Subtask.status == fixed(SubtaskStatus.RUNNING))
    .where(Attempt.queue.is_not(None))
)
_RECOUNT = update(Board).where(Board.id == bindparam("board")).values(queued=_QUEUED.scalar_subquery())


def open_record(txn: Transaction, session_id: UUID, runner: RunnerAbilities) -> None:
    txn.connection.execute(
        _OPEN, {"session_id": session_id, **runner.model_dump(include={"has_check", "merge_into"})}
    )


def find(txn: Transaction, session_id: UUID) -> Record | None:
    return txn.connection.execute(_FIND, {"attempt": session_id}).first()


def load(txn: Transaction, session_id: UUID) -> Record:
    if record := find(txn, session_id):
        return record
    raise NotFound(f"Session {session_id} is not an attempt that was leased with `runner`.")


def rewrite(txn: Transaction, session_id: UUID, **columns: Any) -> None:
    txn.connection.execute(_REWRITE, {"attempt": session_id, **columns})


def recount_queued(txn: Transaction, board_id: UUID) -> None:
    txn.connection.execute(_RECOUNT, {"board": board_id})


def keep_as_report(
    txn: Transaction, session: SessionState, summary: str | None, metadata: dict[str, Any] | None
) -> bool:
    """Keep an agent's claim to be done, if it is for its runner to decide that. Says whether it is."""
    record = find(txn, session.id) if session.lease_expires_at else None
    if record is None or not (record.has_check or record.merge_into):
        return False
    if task := transitions.load(txn, session.subtask_id):
        missions.check_report(txn, task, metadata or {})
    if summary:
        rewrite(txn, session.id, summary=summary, summary_metadata=metadata)
    return True


def check_of(record: Record) -> CheckRun | None:
    return CheckRun.model_validate(record.check_run) if record.check_run else None


def require_passed(record: Record, commit: str | None) -> None:
    if not record.has_check:
        return
    check = check_of(record)
    if check is None or not check.passed:
        raise Conflict("This attempt is done only once a run of its check has been recorded, and passed.")
    if record.merge_into and check.commit != commit:
        raise Conflict(f"The check ran on commit {check.commit}, and not on {commit}.")
