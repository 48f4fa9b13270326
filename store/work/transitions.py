"""How subtasks change status, and what each change sets off. The caller holds the board's lock."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, Row, any_, bindparam, exists, func, select, update
from sqlalchemy.orm import aliased

from fanboard_domain.errors import Conflict
from fanboard_domain.messages import ready_wakeup, work_wakeup
from fanboard_domain.sessions.sessions import SessionStatus
from fanboard_domain.webhooks.webhooks import WebhookEvent
from fanboard_domain.work.attempts import FORGIVEN_LAPSES, LAPSED
from fanboard_domain.work.causes import cause_of
from fanboard_domain.work.subtasks import LOST, OVER, SubtaskKind, SubtaskStatus, TaskTerms, holders
from store.db.tables import Session, fixed
from store.db.transaction import Call, Transaction
from store.missions import missions
from store.sessions import events, sessions
from store.sessions.events import Entry
from store.webhooks import outbox
from store.work import job_roots
from store.work.tables import Subtask

Task = Row[Any]

NOT_POSTPONED: dict[str, Any] = {"postponements": 0, "postponed_since": None}
NOT_DONE: dict[str, Any] = {"checked": False, "proven": False} | dict.fromkeys(
    (
        "result",
        "result_metadata",
        "landed_commit",
        "ended_at",
        "doubts",
        "accepted_session_id",
        "lines_added",
        "lines_removed",
    )
)

_LOAD = select(Subtask).where(Subtask.id == bindparam("task_id"))
_REWRITE = update(Subtask).where(Subtask.id == bindparam("task_id"))
_WAITING = (Subtask.board_id == bindparam("board")) & (Subtask.status == fixed(SubtaskStatus.TODO))
_LOST = (Subtask.board_id == bindparam("board")) & Subtask.status.in_([fixed(each) for each in sorted(LOST)])
_ANY_LOST = select(exists().where(_LOST))
_STALLED = (
    select(Subtask.id, Subtask.status, Subtask.parents).where(_WAITING | _LOST).order_by(Subtask.position)
)
_PARENT = aliased(Subtask)
_UNDONE_PARENT = select(_PARENT.id).where(
    _PARENT.id == any_(Subtask.parents),
    _PARENT.id != bindparam("task_id"),
    _PARENT.status != SubtaskStatus.DONE,
)
_PROMOTED = (
    update(Subtask)
    .where(_WAITING, bindparam("task_id") == any_(Subtask.parents), ~_UNDONE_PARENT.exists())
    .values(status=fixed(SubtaskStatus.READY))
    .returning(Subtask.id)
    .cte()
)
_FINISH = (
    _REWRITE.values(
        status=fixed(SubtaskStatus.DONE),
        attempts=func.greatest(Subtask.attempts, 1),
        result=bindparam("summary"),
        result_metadata=bindparam("metadata"),
        reason=None,
        checked=bindparam("is_checked"),
        proven=bindparam("is_proven"),
        undone_because=None,
        landed_commit=bindparam("commit"),
        landing_session_id=None,
        ended_at=bindparam("now"),
    )
    .add_cte(_PROMOTED)
    .returning(select(_PROMOTED).exists())
)


def load(txn: Transaction, task_id: UUID | None) -> Task | None:
    return txn.connection.execute(_LOAD, {"task_id": task_id}).first()


def task_of(call: Call) -> Task:
    if task := load(call.txn, call.session.subtask_id):
        return task
    raise Conflict(f"Session {call.session.id} is no attempt at a subtask.")


def terms_of(task: Row[*tuple[Any, ...]]) -> TaskTerms:
    return TaskTerms(
        task_id=task.id,
        goal=task.goal,
        attempt=task.attempts,
        name=task.name,
        vars=task.vars or {},
        timeout_seconds=task.timeout_seconds,
    )


def rewrite(txn: Transaction, task: Task, **columns: Any) -> None:
    txn.connection.execute(_REWRITE, {"task_id": task.id, **columns})
    if columns.get("status") is SubtaskStatus.READY:
        txn.effects.wakeups.add(ready_wakeup(task.tenant_id))
    elif columns.get("status") is not SubtaskStatus.RUNNING:
        txn.effects.wakeups.add(work_wakeup(task.board_id))


def complete(
    txn: Transaction,
    task: Task,
    summary: str,
    metadata: dict[str, Any] | None,
    *,
    checked: bool = False,
    proven: bool = False,
    commit: str | None = None,
) -> None:
    """Its children become ready in this same commit."""
    missions.take_report(txn, task, metadata or {})
    done = {
        "task_id": task.id,
        "board": task.board_id,
        "summary": summary,
        "metadata": metadata,
        "is_checked": checked,
        "is_proven": proven,
        "commit": commit,
        "now": txn.now,
    }
    _tell_webhooks(txn, task, WebhookEvent.TASK_DONE, checked=checked, commit=commit)
    if txn.connection.scalar(_FINISH, done):
        txn.effects.wakeups.add(ready_wakeup(task.tenant_id))
    else:
        _end_job_if_over(txn, task)
    txn.effects.wakeups.add(work_wakeup(task.board_id))
    proof = {"checked": checked, "commit": commit} if checked or commit else {}
    events.tell(txn, [report(task, "worker.complete", summary=summary, metadata=metadata, **proof)])


def block(txn: Transaction, task: Task, reason: str, used: int | None = None) -> None:
    """The attempt is not counted, unless `used` says so."""
    used = max(task.attempts - 1, 0) if used is None else used
    rewrite(txn, task, status=SubtaskStatus.BLOCKED, attempts=used, blocked_at=txn.now, **_why(task, reason))
    events.tell(txn, [report(task, "task.blocked", reason=reason)])
    _tell_webhooks(txn, task, WebhookEvent.TASK_BLOCKED, reason)


def is_retried(task: Task) -> bool:
    return bool(task.kind == SubtaskKind.TASK)


def fail_attempt(
    txn: Transaction, task: Task, reason: str, *, may_retry: bool, wait: timedelta = timedelta()
) -> bool:
    """Says whether another attempt will follow. One always does if the work may have landed, to find out."""
    attempts = task.attempts - 1 if task.landing_session_id else task.attempts
    if task.landing_session_id or (may_retry and attempts < task.max_attempts):
        again = {"attempts": attempts, "available_at": txn.now + wait, **NOT_POSTPONED}
        rewrite(txn, task, status=SubtaskStatus.READY, reason=reason, **again)
        events.tell(txn, [report(task, "task.retrying", reason=reason)])
        return True
    rewrite(txn, task, status=SubtaskStatus.FAILED, ended_at=txn.now, **_why(task, reason), **NOT_POSTPONED)
    events.tell(txn, [report(task, "worker.failed", reason=reason), *_holding(txn, [task])])
    _tell_webhooks(txn, task, WebhookEvent.TASK_FAILED, reason, attempts=attempts)
    _end_job_if_over(txn, task)
    return False


def undo(txn: Transaction, done: Task, reason: str) -> bool:
    """Says whether it is open again. Tasks that came after it stay as they are."""
    rewrite(txn, done, status=SubtaskStatus.READY, undone_because=reason, **NOT_DONE)
    return fail_attempt(txn, done, reason, may_retry=True)


def forgive_lapse(txn: Transaction, task: Task) -> Task:
    """A job's task does not fail because its runner was killed, unless that keeps happening."""
    if task.attempts < task.max_attempts or task.landing_session_id or not task.is_of_a_job:
        return task
    lapses = select(func.count()).where(Session.subtask_id == task.id, Session.outcome == LAPSED)
    if txn.connection.execute(lapses).scalar_one() > FORGIVEN_LAPSES:
        return task
    one_more = _REWRITE.values(max_attempts=Subtask.max_attempts + 1).returning(Subtask)
    return txn.connection.execute(one_more, {"task_id": task.id}).one()


def cancel(txn: Transaction, board_id: UUID, which: ColumnElement[bool], reason: str) -> None:
    """Cancel the open subtasks that match, their attempts, and all that those attempts spawned."""
    cancelled: list[Task] = []
    while True:
        open_ones = update(Subtask).where(Subtask.board_id == board_id, Subtask.status.not_in(OVER), which)
        ending = open_ones.values(status=SubtaskStatus.CANCELLED, reason=reason, ended_at=txn.now)
        tasks = txn.connection.execute(ending.returning(Subtask)).all()
        cancelled += tasks
        if not (attempts := [task.session_id for task in tasks if task.session_id]):
            break
        sessions.close(txn, board_id, attempts, SessionStatus.CANCELLED, reason)
        which = Subtask.spawner_id.in_(attempts)
    if cancelled:
        txn.effects.wakeups.add(work_wakeup(board_id))
        reports = [report(task, "worker.cancelled", reason=reason) for task in cancelled]
        events.tell(txn, reports + _holding(txn, cancelled))
        _end_job_if_over(txn, cancelled[0])


def report(task: Task, event_type: str, **data: Any) -> Entry:
    return Entry(task.spawner_id, event_type, {"task_id": task.id, "worker_id": task.session_id, **data})


def held(txn: Transaction, board_id: UUID) -> dict[UUID, list[UUID]]:
    """The subtasks that can never start, each with the parents that hold it."""
    here = {"board": board_id}
    return holders(txn.connection.execute(_STALLED, here)) if txn.connection.scalar(_ANY_LOST, here) else {}


def held_events(task: Row[*tuple[Any, ...]], lost_parents: list[UUID]) -> list[Entry]:
    """For its spawner, and for the coordinator if that is someone else."""
    data = {"task_id": task.id, "held_by": lost_parents}
    return [Entry(session_id, "task.held", data) for session_id in {task.spawner_id, task.board_id}]


def _why(task: Task, reason: str) -> dict[str, Any]:
    return {"reason": reason, "cause": cause_of(reason, [task.name or ""]).id}


def _tell_webhooks(
    txn: Transaction, task: Task, event: WebhookEvent, reason: str | None = None, **more: Any
) -> None:
    data = {"group_id": task.board_id, "task_id": task.id, "name": task.name, **more}
    outbox.record(txn, task.tenant_id, event, data, reason=reason, session_id=task.session_id)


def _end_job_if_over(txn: Transaction, ended: Task) -> None:
    if ended.is_of_a_job:
        job_roots.end_if_over(txn, ended.tenant_id, ended.board_id)


def _holding(txn: Transaction, lost: Sequence[Task]) -> list[Entry]:
    ids = {task.id for task in lost}
    waiting = select(Subtask.id, Subtask.spawner_id, Subtask.board_id, Subtask.parents).where(_WAITING)
    return [
        event
        for child in txn.connection.execute(waiting, {"board": lost[0].board_id})
        if (culprits := [parent for parent in child.parents if parent in ids])
        for event in held_events(child, culprits)
    ]
