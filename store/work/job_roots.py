"""No agent runs a job's root session, so the service ends it and opens it again, under the board's lock."""

from uuid import UUID

from sqlalchemy import bindparam, exists, func, or_, select, update

from fanboard_domain.sessions.sessions import SessionStatus
from fanboard_domain.webhooks.webhooks import WebhookEvent
from fanboard_domain.work.subtasks import SubtaskStatus
from store.db.tables import Board, Session, fixed
from store.db.transaction import Transaction
from store.sessions import sessions
from store.webhooks import outbox
from store.work.tables import Subtask

_HERE = (Subtask.board_id == bindparam("board")) & (Subtask.tenant_id == bindparam("tenant"))
# With none of these, whatever still waits is held. The first two have indexes, and nearly always answer.
_OPEN = (SubtaskStatus.RUNNING, SubtaskStatus.READY, SubtaskStatus.BLOCKED)
_HAS_ANY = {status: exists().where(_HERE, Subtask.status == fixed(status)) for status in _OPEN}
_GOES_ON = select(or_(*_HAS_ANY.values(), exists().where(Board.id == bindparam("board"), Board.awaits_audit)))
_AUDIT_IS_DUE = select(Board.awaits_audit).where(
    Board.id == bindparam("board"), ~_HAS_ANY[SubtaskStatus.RUNNING], ~_HAS_ANY[SubtaskStatus.READY]
)
_AWAIT_AUDIT = (
    update(Board).where(Board.id == bindparam("board"), ~Board.awaits_audit).values(awaits_audit=True)
)
_TALLY = select(func.count().filter(Subtask.status == SubtaskStatus.DONE), func.count()).where(_HERE)
_ROOT_IS_ACTIVE = select(exists().where(Session.id == bindparam("board"), Session.ended_at.is_(None)))


def end_if_over(txn: Transaction, tenant_id: UUID, board_id: UUID) -> None:
    here = {"tenant": tenant_id, "board": board_id}
    if txn.connection.scalar(_GOES_ON, here):
        return
    done, total = txn.connection.execute(_TALLY, here).one()
    status = SessionStatus.COMPLETED if done == total else SessionStatus.FAILED
    if txn.connection.scalar(_ROOT_IS_ACTIVE, here):
        tell_webhooks(txn, tenant_id, board_id, status)
    sessions.close(txn, board_id, [board_id], status, f"{done} of {total} tasks are done.")
    txn.connection.execute(update(Board).where(Board.id == board_id).values(closed_at=txn.now))


def await_audit(txn: Transaction, board_id: UUID) -> None:
    txn.connection.execute(_AWAIT_AUDIT, {"board": board_id})


def audit_is_due(txn: Transaction, tenant_id: UUID, board_id: UUID) -> bool:
    return bool(txn.connection.scalar(_AUDIT_IS_DUE, {"tenant": tenant_id, "board": board_id}))


def tell_webhooks(txn: Transaction, tenant_id: UUID, board_id: UUID, status: SessionStatus) -> None:
    done, total = txn.connection.execute(_TALLY, {"tenant": tenant_id, "board": board_id}).one()
    data = {"group_id": board_id, "status": status, "done": done, "tasks": total}
    outbox.record(txn, tenant_id, WebhookEvent.JOB_FINISHED, data)


def reopen(txn: Transaction, board_id: UUID) -> None:
    active = {"status": SessionStatus.ACTIVE, "outcome": None, "ended_at": None}
    txn.connection.execute(update(Session).where(Session.id == board_id).values(active))
    txn.connection.execute(update(Board).where(Board.id == board_id).values(closed_at=None))
