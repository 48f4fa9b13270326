"""The operations on schedules. The tenant's lock for new roots keeps two of them from adding at once."""

from contextlib import suppress
from itertools import islice
from typing import Any

from sqlalchemy import Row, delete, func, insert, select, update

from fanboard_domain import operations
from fanboard_domain.errors import Conflict, Invalid, NotFound
from fanboard_domain.schedules import schedules as domain
from fanboard_domain.schedules.schedules import MAX_SCHEDULES, NewSchedule, ScheduleName
from fanboard_domain.work.jobs import Job
from store.db.transaction import Call, Transaction
from store.schedules import cron, runs
from store.schedules.tables import Schedule
from store.work import jobs

_TIMES_SHOWN = 3


def add_schedule(call: Call, new: NewSchedule) -> domain.Schedule:
    """One that is replaced keeps its last run, and if its times are the same, a run that it is owed."""
    named = {"title": new.job.title or new.name, "topic": new.job.topic or new.name}
    tenant_id, job = call.caller.tenant_id, new.job.model_copy(update=named)
    columns = {
        **new.model_dump(exclude={"job"}),
        "job": job.model_dump(mode="json", exclude_defaults=True),
        "tasks": len(job.tasks),
        "needs_check": job.needs_check,
        "merge_into": job.merge_into,
        "next_at": cron.next_time(new.cron, new.zone, call.txn.now),
        "error": None,
        "failed_at": None,
    }
    jobs.require_loadable(call.txn, tenant_id, job)
    if earlier := _locked(call, new.name):
        if (earlier.cron, earlier.zone) == (new.cron, new.zone):
            del columns["next_at"]
        call.connection.execute(update(Schedule).where(runs.named(tenant_id, new.name)).values(columns))
    else:
        kept = call.connection.execute(select(func.count()).where(Schedule.tenant_id == tenant_id))
        if kept.scalar_one() >= MAX_SCHEDULES:
            raise Conflict(f"A tenant has {MAX_SCHEDULES} schedules at most. Remove one first.")
        call.connection.execute(insert(Schedule).values(tenant_id=tenant_id, **columns))
    return _view(call.txn, _require(call, new.name))


def list_schedules(call: Call, _: operations.Nothing) -> domain.Schedules:
    own = runs.WITHOUT_JOB.where(Schedule.tenant_id == call.caller.tenant_id).order_by(Schedule.name)
    return domain.Schedules(schedules=[_view(call.txn, row) for row in call.connection.execute(own).all()])


def remove_schedule(call: Call, request: ScheduleName) -> domain.Schedule:
    schedule = _require(call, request.name)
    call.connection.execute(delete(Schedule).where(runs.named(schedule.tenant_id, schedule.name)))
    return _view(call.txn, schedule)


def run_schedule(call: Call, request: ScheduleName) -> Job:
    schedule = _require(call, request.name)
    if (last := runs.last_run(call.txn, schedule)) and last.is_going:
        raise Conflict(
            f"The last run of {schedule.name!r} is still going, as fan-out {last.group_id}, and runs do not "
            "overlap. Wait for it, or end that session."
        )
    return runs.start(call.txn, schedule)


def _locked(call: Call, name: str) -> Row[Any] | None:
    locking = runs.WITHOUT_JOB.where(runs.named(call.caller.tenant_id, name)).with_for_update()
    return call.connection.execute(locking).first()


def _require(call: Call, name: str) -> Row[Any]:
    if schedule := _locked(call, name):
        return schedule
    raise NotFound(f"There is no schedule named {name!r}.")


def _view(txn: Transaction, schedule: Row[Any]) -> domain.Schedule:
    times = [schedule.next_at]
    with suppress(Invalid):  # Its zone is unknown on this machine, which must not hide the other schedules.
        later = cron.times_after(schedule.cron, schedule.zone, max(schedule.next_at, txn.now))
        zone = cron.zone_named(schedule.zone)
        times = [time.astimezone(zone) for time in (*times, *islice(later, _TIMES_SHOWN - 1))]
    derived = {"next_times": [time.isoformat() for time in times], "last_run": runs.last_run(txn, schedule)}
    return domain.Schedule.model_validate({**schedule._mapping, **derived})
