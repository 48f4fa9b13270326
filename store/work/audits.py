"""Auditing a job that has run out of work. `fanboard_domain.work.audits` says what that is."""

from datetime import timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import Row, bindparam, case, exists, func, select, update

from fanboard_domain.errors import Conflict
from fanboard_domain.work.audits import (
    DoneTask,
    DoneTasks,
    DueAudit,
    DueAudits,
    FinishAudit,
    HeldAudit,
    HoldAudit,
    ListAudits,
    PageDoneTasks,
)
from fanboard_domain.work.rules import JobRules
from fanboard_domain.work.steering import Retried
from fanboard_domain.work.subtasks import SubtaskStatus
from store.db.tables import Board, Session, fixed
from store.db.transaction import Call
from store.work import job_roots, transitions
from store.work.tables import Attempt, Subtask

_LISTED, _PAGE = 100, 200

_HAS_WORK = exists().where(
    Subtask.board_id == Board.id,
    (Subtask.status == fixed(SubtaskStatus.READY)) | (Subtask.status == fixed(SubtaskStatus.RUNNING)),
)
_IS_CANCELLED = exists().where(Session.id == Board.id, Session.status == "cancelled")
_IS_DONE = (Subtask.board_id == bindparam("board")) & (Subtask.status == SubtaskStatus.DONE)
_LAST_DONE_AT = select(func.max(Subtask.ended_at)).where(_IS_DONE)


def list_audits(call: Call, request: ListAudits) -> DueAudits:
    is_free = Board.audit_until.is_(None) | (Board.audit_until <= call.txn.now)
    due = select(Board.id, Board.rules).where(Board.tenant_id == call.caller.tenant_id, Board.awaits_audit)
    due = due.where(is_free, ~_HAS_WORK, ~_IS_CANCELLED)
    if request.group_id:
        due = due.where(Board.id == request.group_id)
    rows = call.connection.execute(due.order_by(func.random()).limit(_LISTED))
    return DueAudits(items=[DueAudit(group_id=row.id, **row.rules) for row in rows])


def hold_audit(call: Call, request: HoldAudit) -> HeldAudit:
    txn, job = call.txn, _job(call)
    rules = JobRules.model_validate(job.rules)
    if objection := rules.objection_to(request.runner):
        raise Conflict(objection)
    as_of = call.connection.scalar(_LAST_DONE_AT, {"board": job.id})
    is_due = rules.merge_into and as_of and (job.awaits_audit or job.audited_commit != request.tip)
    is_taken = job.audit_holder != request.holder and job.audit_until and job.audit_until > txn.now
    if is_taken or job.has_work or not is_due:
        return HeldAudit(is_held=False, as_of=as_of)
    until = txn.now + timedelta(seconds=request.seconds)
    _rewrite(call, audit_holder=request.holder, audit_until=until)
    return HeldAudit(is_held=True, as_of=as_of)


def list_done_tasks(call: Call, request: PageDoneTasks) -> DoneTasks:
    job, run = _job(call), Attempt.check_run
    by_its_check = run["command"].as_string() == job.rules.get("check")
    done = (
        select(Subtask, case((by_its_check, run["commit"].as_string())).label("checked_on"))
        .outerjoin(Attempt, Attempt.session_id == Subtask.session_id)
        .where(_IS_DONE, Subtask.position > request.after)
    )
    rows = call.connection.execute(done.order_by(Subtask.position).limit(_PAGE), {"board": job.id}).all()
    items = [
        DoneTask(
            **dict(transitions.terms_of(row)),
            parents=row.parents,
            commit=row.landed_commit,
            checked_on=row.checked_on,
        )
        for row in rows
    ]
    return DoneTasks(items=items, next=rows[-1].position if len(rows) == _PAGE else None)


def finish_audit(call: Call, request: FinishAudit) -> Retried:
    """Gives the tasks that are open again."""
    txn, job, reopened = call.txn, _job(call), []
    _rewrite(call, audit_holder=None, audit_until=None)
    if job.has_work or call.connection.scalar(_LAST_DONE_AT, {"board": job.id}) != request.as_of:
        return Retried(task_ids=[])
    _note_moved(call, request.moved)
    if request.undone:
        job_roots.reopen(txn, job.id)
    undone = select(Subtask).where(_IS_DONE, Subtask.id.in_(request.undone)).order_by(Subtask.position)
    _rewrite(call, awaits_audit=True)  # So that the job does not end between two of these.
    for task in call.connection.execute(undone, {"board": job.id}).all():
        reopened += [task.id] * transitions.undo(txn, task, request.undone[task.id])
    _rewrite(call, awaits_audit=False, audited_commit=request.tip)
    job_roots.end_if_over(txn, call.caller.tenant_id, job.id)
    return Retried(task_ids=reopened)


def _note_moved(call: Call, commits: dict[UUID, str]) -> None:
    here = {"board": call.session.board_id}
    if moved := [here | {"task": task, "landed_commit": commit} for task, commit in commits.items()]:
        call.connection.execute(update(Subtask).where(_IS_DONE, Subtask.id == bindparam("task")), moved)


def _job(call: Call) -> Row[*tuple[Any, ...]]:
    found = select(Board, (_HAS_WORK | _IS_CANCELLED).label("has_work")).where(
        Board.id == call.session.board_id
    )
    if not (job := call.connection.execute(found).one()).is_job:
        raise Conflict(f"Fan-out {job.id} is not a job.")
    return job


def _rewrite(call: Call, **columns: Any) -> None:
    call.connection.execute(update(Board).where(Board.id == call.session.board_id).values(columns))
