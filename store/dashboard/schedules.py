"""Schedules with their latest runs."""

from sqlalchemy import select, true

from fanboard_domain import operations
from fanboard_domain.dashboard.schedules import RUNS_SHOWN, DashboardSchedules, ShownSchedule
from store.dashboard import fanouts
from store.db.tables import Board
from store.db.transaction import Call
from store.schedules import schedules
from store.schedules.tables import Schedule

_LATEST = (
    select(Board.id, Board.scheduled_at)
    .where(Board.tenant_id == Schedule.tenant_id, Board.schedule == Schedule.name)
    .order_by(Board.scheduled_at.desc())
    .limit(RUNS_SHOWN)
    .lateral()
)
_RUNS = select(_LATEST.c.id, Schedule.name).join_from(Schedule, _LATEST, true())


def show_schedules(call: Call, nothing: operations.Nothing) -> DashboardSchedules:
    names = dict(call.connection.execute(_RUNS.where(Schedule.tenant_id == call.caller.tenant_id)).all())
    runs = fanouts.describe_all(call.txn, list(names))
    shown = [
        ShownSchedule(**dict(each), runs=[run for run in runs if names[run.group_id] == each.name])
        for each in schedules.list_schedules(call, nothing).schedules
    ]
    return DashboardSchedules(now=call.txn.now, schedules=shown)
