"""What only a job has: its rules, its running totals, its queue and its causes of failure."""

from typing import Any
from uuid import UUID

from sqlalchemy import Row, func, select

from fanboard_domain.dashboard.fanouts import TaskLink
from fanboard_domain.dashboard.work import CAUSES_SHOWN, CauseTally, JobStanding
from fanboard_domain.work.causes import cause_of, example_in
from fanboard_domain.work.rules import JobRules
from fanboard_domain.work.subtasks import SubtaskStatus
from store.dashboard.tasks import has_status
from store.db.transaction import Call, Transaction
from store.work import pausing, queues, teaching
from store.work.tables import Subtask


def standing(call: Call, job: Row[*tuple[Any, ...]]) -> JobStanding:
    """`job` is its board's row."""
    rules, now = JobRules.model_validate(job.rules), call.txn.now
    causes, other_causes = _causes(call.txn, job.id)
    return JobStanding(
        **rules.model_dump(include={"check", "suite", "budget"}),
        is_budget_spent=pausing.why_spent(job, rules.budget) is not None,
        seconds=(job.worked + (now - (job.worked_since or now))).total_seconds(),
        awaits_audit=job.awaits_audit,
        testing=queues.testing(call) if job.queued else None,
        flaky=job.flaky,
        lessons=teaching.given(call.txn, job.id),
        causes=causes,
        other_causes=other_causes,
    )


def _causes(txn: Transaction, board_id: UUID) -> tuple[list[CauseTally], int]:
    """The commonest, each told by its first task, and how many others there are."""
    count, first = func.count().label("tasks"), func.min(Subtask.position).label("first")
    commonest = (
        select(count, first, func.count().over().label("causes"))
        .where(Subtask.board_id == board_id, has_status(SubtaskStatus.FAILED))
        .group_by(Subtask.cause)
        .order_by(count.desc(), first)
        .limit(CAUSES_SHOWN)
        .subquery()
    )
    told = select(commonest, Subtask.id, Subtask.name, Subtask.cause, Subtask.reason).where(
        Subtask.board_id == board_id, Subtask.position == commonest.c.first
    )
    rows = txn.connection.execute(told.order_by(commonest.c.tasks.desc(), commonest.c.first)).all()
    causes = [
        CauseTally(
            id=row.cause,
            text=cause_of(row.reason or "", [row.name or ""]).text,
            count=row.tasks,
            example=TaskLink(id=row.id, title=row.name or str(row.id)),
            example_line=example_in(row.reason or ""),
        )
        for row in rows
    ]
    return causes, rows[0].causes - len(rows) if rows else 0
