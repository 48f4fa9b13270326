"""What the operator tells a subtask. Each attempt gets each message once: in an update, or at its start."""

from uuid import UUID

from sqlalchemy import ColumnElement, bindparam, func, insert, literal, select, update

from fanboard_domain.errors import Conflict
from fanboard_domain.messages import board_wakeup
from fanboard_domain.work.steering import MAX_MESSAGES_A_TASK, MESSAGES_AN_UPDATE
from store.db.transaction import Transaction
from store.work.tables import OperatorMessage, Subtask

_TEXTS = select(OperatorMessage.id, OperatorMessage.text).order_by(OperatorMessage.id)
_GIVEN = _TEXTS.where(
    OperatorMessage.subtask_id == bindparam("task"),
    OperatorMessage.pending_for.is_distinct_from(bindparam("attempt")),
)
_SETTLE = update(OperatorMessage).values(pending_for=None)


def add(txn: Transaction, board_id: UUID, task_id: UUID, text: str, attempt_id: UUID | None) -> None:
    earlier = select(func.count()).where(OperatorMessage.subtask_id == task_id)
    if txn.connection.execute(earlier).scalar_one() >= MAX_MESSAGES_A_TASK:
        raise Conflict(f"A task can be told {MAX_MESSAGES_A_TASK} messages at most.")
    txn.connection.execute(
        insert(OperatorMessage).values(subtask_id=task_id, text=text, pending_for=attempt_id)
    )
    txn.effects.wakeups.add(board_wakeup(board_id))


def add_to_stopped(txn: Transaction, which: ColumnElement[bool], text: str) -> int:
    """For subtasks with no active attempt. Gives how many had room for it."""
    earlier = select(func.count()).where(OperatorMessage.subtask_id == Subtask.id).scalar_subquery()
    told = select(Subtask.id, literal(text)).where(which, earlier < MAX_MESSAGES_A_TASK)
    adding = insert(OperatorMessage).from_select(["subtask_id", "text"], told)
    return len(txn.connection.execute(adding.returning(OperatorMessage.id)).all())


def take(txn: Transaction, attempt_id: UUID) -> list[str]:
    """Those for the attempt's next update."""
    pending = _TEXTS.where(OperatorMessage.pending_for == attempt_id).limit(MESSAGES_AN_UPDATE)
    rows = txn.connection.execute(pending).all()
    txn.connection.execute(_SETTLE.where(OperatorMessage.id.in_([row.id for row in rows])))
    return [row.text for row in rows]


def of_task(txn: Transaction, task_id: UUID) -> list[str]:
    return [row.text for row in txn.connection.execute(_TEXTS.where(OperatorMessage.subtask_id == task_id))]


def leave_to_prompt(txn: Transaction, attempt_id: UUID) -> None:
    """A runner has taken a worker that was told something while it waited."""
    txn.connection.execute(_SETTLE.where(OperatorMessage.pending_for == attempt_id))


def for_context(txn: Transaction, task_id: UUID, attempt_id: UUID) -> list[str]:
    """All but those that an update has yet to bring."""
    return [row.text for row in txn.connection.execute(_GIVEN, {"task": task_id, "attempt": attempt_id})]
