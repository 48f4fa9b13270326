"""A paused job starts no attempt, except in its pilot. Those under way go on to their ends.

A person pauses it, or its budget does, or a streak of tasks that fail for one cause.
"""

from typing import Any
from uuid import UUID

from sqlalchemy import Row, bindparam, exists, func, select, update

from fanboard_domain.errors import Conflict
from fanboard_domain.messages import ready_wakeup, work_wakeup
from fanboard_domain.webhooks.webhooks import WebhookEvent
from fanboard_domain.work.causes import cause_of
from fanboard_domain.work.rules import JobRules
from fanboard_domain.work.steering import FAILURES_IN_A_ROW, PILOT_PAUSE, Paused, PauseJob, ResumeJob
from fanboard_domain.work.subtasks import SubtaskStatus
from fanboard_domain.work.usage import Budget, Usage
from store.db.tables import Board, Session, fixed
from store.db.transaction import Call, Transaction
from store.webhooks import outbox
from store.work.tables import Subtask

_Job = Row[*tuple[Any, ...]]

_BOARD = select(Board).where(Board.id == bindparam("board"))
_THIS = update(Board).where(Board.id == bindparam("board"))
_SPEND = _THIS.values(
    spent_tokens=func.least(Board.spent_tokens + bindparam("tokens"), 2**62),
    spent_dollars=Board.spent_dollars + bindparam("dollars"),
).returning(Board)
_END_STREAK = _THIS.where(Board.streak > 0).values(streak=0)
_IS_READY = (Subtask.board_id == bindparam("board")) & (Subtask.status == fixed(SubtaskStatus.READY))
_IN_PILOT = (Subtask.board_id == bindparam("board")) & Subtask.in_pilot


def pause_job(call: Call, _: PauseJob) -> Paused:
    job = job_of(call)
    _pause(call.txn, job, f"It was paused by {call.caller.actor}.")
    return Paused(paused=job_of(call).paused_because)


def resume_job(call: Call, request: ResumeJob) -> Paused:
    """It stays paused if its budget is spent."""
    txn, job = call.txn, job_of(call)
    budget = request.budget or JobRules.model_validate(job.rules).budget
    rules = {**job.rules, "budget": budget and budget.model_dump()}
    spent = why_spent(job, budget)
    _end_pilot(txn, job)
    txn.connection.execute(_THIS, {"board": job.id, "rules": rules, "paused_because": spent, "streak": 0})
    if request.pilot and not spent:
        start_pilot(txn, job.id, request.pilot)
    txn.effects.wakeups.add(ready_wakeup(job.tenant_id))
    return Paused(paused=spent)


def start_pilot(txn: Transaction, board_id: UUID, size: int) -> None:
    """Its tasks are spread evenly over those that are ready, since neighbours tend to be alike."""
    here = {"board": board_id}
    ready = txn.connection.scalars(select(Subtask.id).where(_IS_READY).order_by(Subtask.position), here).all()
    chosen = {ready[(2 * number + 1) * len(ready) // (2 * size)] for number in range(size) if ready}
    txn.connection.execute(update(Subtask).where(Subtask.id.in_(chosen)).values(in_pilot=True))
    txn.connection.execute(_THIS, here | {"paused_because": PILOT_PAUSE})


def spend(txn: Transaction, board_id: UUID, more: Usage) -> None:
    if more.tokens or more.cost:
        amounts = {"board": board_id, "tokens": more.tokens or 0, "dollars": more.cost or 0}
        job = txn.connection.execute(_SPEND, amounts).one()
        if job.is_job and (spent := why_spent(job, JobRules.model_validate(job.rules).budget)):
            _pause(txn, job, spent)


def require_metered(call: Call, usage: Usage) -> None:
    """After an agent has finished. `usage` is all that it reported."""
    job = job_of(call)
    if (budget := JobRules.model_validate(job.rules).budget) and budget.part_of(usage) is None:
        _pause(
            call.txn, job, f"Its agent reports no {budget.unit}, so its budget of {budget} cannot be kept."
        )


def end_streak(txn: Transaction, board_id: UUID) -> None:
    txn.connection.execute(_END_STREAK, {"board": board_id})


def note_failure(call: Call, name: str, reason: str) -> None:
    """Of a task that has no attempt left."""
    job, cause = job_of(call), cause_of(reason, [name])
    streak = 1 + job.streak * (job.streak_cause == cause.id)
    call.connection.execute(_THIS, {"board": job.id, "streak": streak, "streak_cause": cause.id})
    if streak >= FAILURES_IN_A_ROW:
        _pause(call.txn, job, f"{streak} tasks in a row failed for one cause, {cause.id}: {cause.text}")


def tell_if_pilot_is_over(call: Call) -> None:
    job, moving = job_of(call), Subtask.status.in_([SubtaskStatus.READY, SubtaskStatus.RUNNING])
    if not call.connection.scalar(select(exists().where(_IN_PILOT, moving)), {"board": job.id}):
        _tell(call.txn, job, PILOT_PAUSE)


def startable(txn: Transaction, board_id: UUID) -> int:
    """How many tasks of a paused job may still start."""
    counted = select(func.count()).where(_IS_READY, Subtask.in_pilot)
    return txn.connection.execute(counted, {"board": board_id}).scalar_one()


def job_of(call: Call) -> _Job:
    if not (job := call.connection.execute(_BOARD, {"board": call.session.board_id}).one()).is_job:
        raise Conflict(f"Fan-out {job.id} is not a job.")
    return job


def why_spent(job: _Job, budget: Budget | None) -> str | None:
    spent = budget and budget.part_of(Usage(tokens=job.spent_tokens, cost=round(job.spent_dollars, 6)))
    return f"Its budget of {budget} is spent." if budget and (spent or 0) >= budget.amount else None


def _pause(txn: Transaction, job: _Job, reason: str) -> None:
    if job.paused_because in (None, PILOT_PAUSE):
        _end_pilot(txn, job)
        txn.connection.execute(_THIS, {"board": job.id, "paused_because": reason})
        txn.effects.wakeups.add(work_wakeup(job.id))
        _tell(txn, job, reason)


def _end_pilot(txn: Transaction, job: _Job) -> None:
    if job.paused_because == PILOT_PAUSE:
        txn.connection.execute(update(Subtask).where(_IN_PILOT).values(in_pilot=False), {"board": job.id})


def _tell(txn: Transaction, job: _Job, reason: str) -> None:
    """A pause that holds nothing back is no news."""
    waiting = Subtask.status.in_([SubtaskStatus.READY, SubtaskStatus.TODO]) & (Subtask.board_id == job.id)
    if txn.connection.scalar(select(exists().where(waiting) & exists().where(Session.id == job.id))):
        outbox.record(txn, job.tenant_id, WebhookEvent.JOB_PAUSED, {"group_id": job.id}, reason=reason)
