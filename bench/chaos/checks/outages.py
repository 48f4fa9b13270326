"""An outage costs a live worker nothing, and keeps no dead worker's lease alive."""

import math
from collections import defaultdict
from collections.abc import Iterator

from bench.chaos.history import RunHistory, instant
from bench.chaos.record import Job

# A mutation that is answered this quickly shows that the service was taking renewals.
_PROMPT_SECONDS = 0.5
# Seconds with such a mutation may still be partly downtime, so a dead lease is allowed this many.
_LAPSE_SECONDS = 5


def live_workers(history: RunHistory) -> Iterator[str]:
    live, claimed_at = history.live_sessions, dict[str | None, float]()
    completed = {done.session: history.first_sent(done) for done in history.acknowledged("worker_complete")}
    for tries in history.calls.values():
        settled = next((t for t in tries if t.is_conclusive), None)
        if settled is None or settled.session not in live or settled.final:
            continue
        if settled.operation == "renew_lease" and settled.answered > completed.get(settled.session, math.inf):
            continue  # It raced the completion, whose success shows that the lease held.
        if settled.status != 200:
            yield f"live worker {settled.session} lost its attempt: {settled.operation} got {settled.status}"
        elif settled.operation == "share_note":
            if settled.session in claimed_at and not settled.answer["renewed_claims"]:
                # A refusal that overlaps the claim's admission may have come first, as from a full board.
                if settled.answer["admitted"] or history.first_sent(settled) > claimed_at[settled.session]:
                    yield f"live worker {settled.session} lost its claim"
            elif settled.answer["admitted"]:
                claimed_at[settled.session] = settled.answered


def dead_workers(history: RunHistory) -> Iterator[str]:
    writes = history.acknowledged("spawn_task", "setUnitStatus", "handoffLead", "renew_lease")
    served = {int(e.sent) for e in writes if e.answered - e.sent < _PROMPT_SECONDS}
    promised: dict[str | None, float] = defaultdict(float)
    for taken in history.acknowledged("take_work"):  # If its answer was lost, the repeat starts it again.
        again = taken.sent + taken.body["lease_seconds"]
        promised[taken.answer["session_id"]] = max(instant(taken.answer["expires_at"]), again)
    for renewed in history.acknowledged("renew_lease"):  # An early one may be answered last.
        promised[renewed.session] = max(promised[renewed.session], instant(renewed.answer["expires_at"]))
    for done in history.acknowledged("worker_complete"):
        overdue = range(int(promised[done.session]) + 1, int(history.first_sent(done)))
        if (seconds := len(served.intersection(overdue))) > _LAPSE_SECONDS:
            yield f"the lease of {done.session} outlived its time by {seconds} s in which the service worked"


def job_attempts(history: RunHistory) -> Iterator[str]:
    for job in history.entries(Job):
        yield from (f"a live runner lost an attempt: {line}" for line in job.lost)
        for task in job.tasks:
            if not all(0 <= count - task.planned <= task.killed for count in (task.attempts, task.starts)):
                yield (
                    f"task {task.task_id} of a job needed {task.planned} attempts, and had {task.attempts} "
                    f"and {task.starts} starts"
                )


def job_landings(history: RunHistory) -> Iterator[str]:
    for job in history.entries(Job):
        if job.exit_code != 0:
            yield f"`fanboard run` exited with {job.exit_code}"
        if job.untested:
            yield f"a job's branch moved to {job.untested[0]}, on which its suite had not passed"
        for task in job.tasks:
            if not (task.status == "done" and task.checked and task.landed == [task.commit]):
                yield f"task {task.task_id} is {task.status} as {task.commit}, and {task.landed} landed"
