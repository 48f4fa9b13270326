"""Starting a schedule's runs, one at a time."""

from datetime import timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, Row, exists, func, or_, select, update

from fanboard_domain.errors import Conflict, Invalid, NotFound
from fanboard_domain.operations import CREATE_JOB
from fanboard_domain.schedules.schedules import ScheduledRun
from fanboard_domain.work.jobs import Job
from fanboard_domain.work.subtasks import SubtaskStatus
from store.db.tables import Board
from store.db.transaction import Transaction
from store.schedules import cron
from store.schedules.tables import Schedule
from store.storage import quotas
from store.work import jobs, transitions
from store.work.counts import by_status
from store.work.tables import Subtask

WITHOUT_JOB = select(*(column for column in Schedule.__table__.c if column.name != "job"))

_RETRY_AFTER = timedelta(minutes=1)
_MOVING = (SubtaskStatus.READY, SubtaskStatus.RUNNING)


def named(tenant_id: UUID, name: str) -> ColumnElement[bool]:
    return (Schedule.tenant_id == tenant_id) & (Schedule.name == name)


def due(txn: Transaction) -> list[tuple[UUID, str]]:
    """Each tenant's first comes before any tenant's second. Those plainly still going are left out."""
    moving = exists().where(Subtask.board_id == Schedule.last_group_id, Subtask.status.in_(_MOVING))
    is_paused = exists().where(Board.id == Schedule.last_group_id, Board.paused_because.is_not(None))
    turn = func.row_number().over(partition_by=Schedule.tenant_id, order_by=Schedule.next_at)
    found = select(Schedule.tenant_id, Schedule.name).where(_is_due(txn), ~moving | is_paused).order_by(turn)
    return [(row.tenant_id, row.name) for row in txn.connection.execute(found)]


def start_if_due(txn: Transaction, tenant_id: UUID, name: str) -> None:
    """The run and the next time are committed together, so of two callers only one finds it due."""
    this = named(tenant_id, name)
    locking = WITHOUT_JOB.where(this, _is_due(txn)).with_for_update(skip_locked=True)
    schedule = txn.connection.execute(locking).first()
    if schedule is None or ((last := last_run(txn, schedule)) and last.is_going):
        return
    try:
        outcome: dict[str, object] = {"next_at": cron.next_time(schedule.cron, schedule.zone, txn.now)}
        start(txn, schedule)
    except (Conflict, Invalid, NotFound) as refusal:
        outcome = {"error": refusal.detail, "failed_at": txn.now}
    txn.connection.execute(update(Schedule).where(this).values(outcome))


def start(txn: Transaction, schedule: Row[Any]) -> Job:
    """Under the schedule's lock. A refusal comes before the first write."""
    if standing := quotas.standing_of(txn.connection, schedule.tenant_id):
        standing.require_room()
    this = named(schedule.tenant_id, schedule.name)
    job = CREATE_JOB.parse(txn.connection.scalar(select(Schedule.job).where(this)))
    group_id = jobs.load(txn, schedule.tenant_id, job)
    its_run = {"schedule": schedule.name, "scheduled_at": txn.now}
    txn.connection.execute(update(Board).where(Board.id == group_id).values(its_run))
    started = {"last_group_id": group_id, "last_started_at": txn.now, "error": None, "failed_at": None}
    txn.connection.execute(update(Schedule).where(this).values(started))
    return Job(group_id=group_id, tasks=len(job.tasks))


def last_run(txn: Transaction, schedule: Row[Any]) -> ScheduledRun | None:
    """A run goes on while a task is running or, unless it is paused, is ready or waits and is not held."""
    if (group_id := schedule.last_group_id) is None:
        return None
    counts = by_status(txn, [group_id])[group_id]
    is_going = any(status in counts for status in _MOVING) or (
        counts.get(SubtaskStatus.TODO, 0) > len(transitions.held(txn, group_id))
    )
    if txn.connection.scalar(select(Board.paused_because).where(Board.id == group_id)):
        is_going = SubtaskStatus.RUNNING in counts
    return ScheduledRun(
        group_id=group_id, started_at=schedule.last_started_at, is_going=is_going, counts=counts
    )


def _is_due(txn: Transaction) -> ColumnElement[bool]:
    may_try = or_(Schedule.failed_at.is_(None), Schedule.failed_at <= txn.now - _RETRY_AFTER)
    return (Schedule.next_at <= txn.now) & may_try
