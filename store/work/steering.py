"""An operator's say over any subtask of a fan-out."""

from uuid import UUID

from sqlalchemy import ColumnElement, any_, case, exists, select, update
from sqlalchemy.orm import aliased

from fanboard_domain.errors import Conflict, NotFound
from fanboard_domain.messages import ready_wakeup, work_wakeup
from fanboard_domain.work.steering import AcceptTask, Retried, RetryTasks, TellTask, Told
from fanboard_domain.work.subtasks import LOST, SubtaskStatus
from store.db.tables import Session
from store.db.transaction import Call
from store.sessions import events
from store.work import job_roots, operator_messages, subtasks, transitions
from store.work.tables import Mission, Subtask

_PARENT = aliased(Subtask)
_MUST_WAIT = exists().where(_PARENT.id == any_(Subtask.parents), _PARENT.status != SubtaskStatus.DONE)
_REOPEN = (
    update(Subtask)
    .values(
        status=case((_MUST_WAIT, SubtaskStatus.TODO), else_=SubtaskStatus.READY),
        attempts=0,
        reason=None,
        ended_at=None,
        reserved_paths=None,
        conflicts=0,
        **transitions.NOT_POSTPONED,
    )
    .returning(Subtask)
)
_HAS_SPAWNER = exists().where(Session.id == Subtask.spawner_id)
_OF_AN_ENDED_MISSION = exists().where(Mission.id == Subtask.mission_id, Mission.ended_at.is_not(None))


def tell_task(call: Call, request: TellTask) -> Told:
    """One that failed may be told too, since it may be retried."""
    task = task_of(call, request.task_id)
    if task.status == SubtaskStatus.DONE:
        raise Conflict(f"Task {task.name or task.id} is done, so no one would read this.")
    active = select(Session.id).where(Session.id == task.session_id, Session.ended_at.is_(None))
    attempt_id = call.connection.scalar(active)
    operator_messages.add(call.txn, task.board_id, task.id, request.text, attempt_id)
    return Told(task_id=task.id, session_id=attempt_id)


def retry_tasks(call: Call, request: RetryTasks) -> Retried:
    txn, board_id = call.txn, call.session.board_id
    which = (Subtask.board_id == board_id) & (Subtask.status == SubtaskStatus.FAILED)
    if request.task_id:
        task = task_of(call, request.task_id)
        if task.status == SubtaskStatus.BLOCKED:
            subtasks.resume(txn, task, None)
            return Retried(task_ids=[task.id])
        if task.status == SubtaskStatus.TODO and task.id in transitions.held(txn, board_id):
            raise Conflict(
                f"Task {task.name or task.id} is held. It carries on once you retry the earlier task that "
                "failed or was cancelled."
            )
        if task.status not in LOST:
            raise Conflict(f"Task {task.name or task.id} is {task.status}, not failed, cancelled or blocked.")
        which = Subtask.id == task.id
    return reopen(call, which)


def reopen(call: Call, which: ColumnElement[bool]) -> Retried:
    """Being held is not stored, so what these tasks held needs no change to carry on."""
    txn, board_id, tenant_id = call.txn, call.session.board_id, call.caller.tenant_id
    reopening = _REOPEN.where(which, ~_OF_AN_ENDED_MISSION, _HAS_SPAWNER).values(available_at=txn.now)
    tasks = sorted(call.connection.execute(reopening), key=lambda task: task.position)
    if not tasks and call.connection.scalar(select(exists().where(which, ~_HAS_SPAWNER))):
        raise Conflict("The session that spawned this work was deleted, and its goal with it.")
    if not tasks and call.connection.scalar(select(exists().where(which))):
        raise Conflict("The mission has ended, so its tasks cannot be retried.")
    if any(task.is_of_a_job and task.status == SubtaskStatus.READY for task in tasks):
        job_roots.reopen(txn, board_id)
    events.tell(txn, [transitions.report(task, "task.reopened") for task in tasks])
    txn.effects.wakeups |= {ready_wakeup(tenant_id), work_wakeup(board_id)}
    return Retried(task_ids=[task.id for task in tasks])


def accept_task(call: Call, request: AcceptTask) -> Retried:
    task = task_of(call, request.task_id)
    if task.status != SubtaskStatus.BLOCKED or not task.doubts:
        raise Conflict(f"Task {task.name or task.id} is {task.status}, and waits for no one to accept it.")
    ready = {"attempts": max(task.attempts - 1, 0), "available_at": call.txn.now, "reason": None}
    transitions.rewrite(
        call.txn, task, status=SubtaskStatus.READY, accepted_session_id=task.session_id, **ready
    )
    events.tell(call.txn, [transitions.report(task, "task.accepted", actor=call.caller.actor)])
    return Retried(task_ids=[task.id])


def task_of(call: Call, task_id: UUID) -> transitions.Task:
    task = transitions.load(call.txn, task_id)
    if task is None or task.board_id != call.session.board_id:
        raise NotFound(f"This fan-out has no task {task_id}.")
    return task
