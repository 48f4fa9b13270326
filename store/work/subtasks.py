"""A spawner's say over its subtasks."""

from uuid import UUID

from sqlalchemy import ColumnElement, insert, select

from fanboard_domain.errors import Conflict, Forbidden, NotFound
from fanboard_domain.work import subtasks as domain
from fanboard_domain.work.subtasks import (
    CancelTask,
    SubtaskStatus,
    Unblocked,
    UnblockTask,
)
from store.db.transaction import Call, Transaction
from store.sessions import events, sessions
from store.work import job_roots, transitions
from store.work.tables import Subtask, Unblocking


def views(txn: Transaction, board_id: UUID, which: ColumnElement[bool]) -> list[domain.Subtask]:
    listed = select(Subtask).where(Subtask.board_id == board_id, which).order_by(Subtask.position)
    tasks = txn.connection.execute(listed).all()
    held = transitions.held(txn, board_id) if any(task.status == SubtaskStatus.TODO for task in tasks) else {}
    return [_view(task, held.get(task.id, [])) for task in tasks]


def cancel_task(call: Call, request: CancelTask) -> domain.Subtask:
    task = _commanded(call, request.task_id)
    if task.status in (SubtaskStatus.DONE, SubtaskStatus.FAILED):
        raise Conflict(f"Task {task.id} is already {task.status}.")
    reason = request.reason or f"Cancelled by {call.session.label}."
    transitions.cancel(call.txn, task.board_id, Subtask.id == task.id, reason)
    return views(call.txn, task.board_id, Subtask.id == task.id)[0]


def unblock_task(call: Call, request: UnblockTask) -> Unblocked:
    task, txn, dropped = _commanded(call, request.task_id), call.txn, list[UUID]()
    if task.status == SubtaskStatus.BLOCKED:
        resume(txn, task, request.additional_context)
    elif task.id in (held := transitions.held(txn, task.board_id)):
        # A parent that is only held may yet run, so the task goes on waiting for it.
        if not (dropped := [parent for parent in held[task.id] if parent not in held]):
            raise _held_from_further_up(txn, task, held)
        parents = [parent for parent in task.parents if parent not in dropped]
        undone = select(Subtask.id).where(Subtask.id.in_(parents), Subtask.status != SubtaskStatus.DONE)
        status = SubtaskStatus.TODO if txn.connection.scalar(undone.limit(1)) else SubtaskStatus.READY
        context = _with_more(task, request.additional_context)
        transitions.rewrite(txn, task, context=context, parents=parents, status=status)
        if status is SubtaskStatus.READY and task.is_of_a_job:
            job_roots.reopen(txn, task.board_id)
    else:
        raise Conflict(f"Task {task.id} is {task.status}, not blocked or held.")
    record = insert(Unblocking).values(
        subtask_id=task.id,
        question=None if dropped else task.reason,
        asker_id=None if dropped else task.session_id,
        dropped_parents=dropped,
        text=request.additional_context,
        actor=call.session.label if call.caller.session_id else call.caller.actor,
        created_at=txn.now,
    )
    txn.connection.execute(record)
    return Unblocked(**dict(views(txn, task.board_id, Subtask.id == task.id)[0]), dropped_parents=dropped)


def resume(txn: Transaction, blocked: transitions.Task, more_context: str | None) -> None:
    attempt = sessions.load_many(txn.connection, blocked.tenant_id, [blocked.session_id]).get(
        blocked.session_id
    )
    resumed: dict[str, object]
    if attempt and attempt.is_active:
        resumed = {"status": SubtaskStatus.RUNNING, "attempts": blocked.attempts + 1}
        news = {"task_id": blocked.id, "additional_context": more_context}
        events.record(txn, [events.Entry(attempt.id, "task.unblocked", news)])
    else:
        # Doubts come after its last attempt, so sending it back gives it fresh ones.
        resumed = {
            "status": SubtaskStatus.READY,
            **({"attempts": 0, "doubts": None} if blocked.doubts else {}),
        }
    transitions.rewrite(txn, blocked, context=_with_more(blocked, more_context), reason=None, **resumed)


def _with_more(task: transitions.Task, more_context: str | None) -> str | None:
    return "\n\n".join(filter(None, [task.context, more_context])) or None


def _held_from_further_up(txn: Transaction, task: transitions.Task, held: dict[UUID, list[UUID]]) -> Conflict:
    first_held = task.id
    while (lost := held[first_held][0]) in held:
        first_held = lost
    named = select(Subtask.id, Subtask.name).where(Subtask.id.in_([first_held, lost]))
    names = {
        row.id: f"{row.id} ({row.name})" if row.name else row.id for row in txn.connection.execute(named)
    }
    return Conflict(
        f"No parent of task {task.id} failed or was cancelled: it waits for one that is held. "
        f"Unblock task {names[first_held]} instead, or have the operator retry task {names[lost]}."
    )


def _commanded(call: Call, task_id: UUID) -> transitions.Task:
    """Work can outlive its root, so an API key may still steer it as that root. A token may not."""
    by_operator = call.session.is_root and call.caller.session_id is None
    commander, task = call.session if by_operator else call.writer, transitions.load(call.txn, task_id)
    if task is None or task.board_id != commander.board_id:
        raise NotFound(f"This fan-out has no task {task_id}.")
    if task.spawner_id != commander.id and not commander.is_root:
        raise Forbidden("Only a task's spawner or the coordinator may cancel or unblock it.")
    return task


def _view(task: transitions.Task, held_by: list[UUID]) -> domain.Subtask:
    held = f"Held by {', '.join(map(str, held_by))}, which will never be done." if held_by else None
    own = {
        "task_id": task.id,
        "held_by": held_by,
        "metadata": task.result_metadata,
        "commit": task.landed_commit,
    }
    return domain.Subtask.model_validate({**task._mapping, **own, "reason": held or task.reason})
