"""An attempt's way into the queue to land, and out. `fanboard_domain.work.landing` says what that is.

After a conflict a subtask has the paths that conflicted *reserved*. While it runs, changes to them wait
outside the queue, so it cannot lose the same race twice. Between two that have reservations the older goes
first, so none waits in a circle.
"""

from typing import Any

from sqlalchemy import Row, Text, bindparam, func, select, update

from fanboard_domain import operations
from fanboard_domain.errors import Conflict
from fanboard_domain.messages import attempt_wakeup
from fanboard_domain.sessions.sessions import SessionState
from fanboard_domain.work.landing import QueuePlace, QueueToLand, StartLanding, WatchQueue
from fanboard_domain.work.subtasks import Lease, SubtaskStatus
from store.db.tables import fixed
from store.db.transaction import Call, Transaction
from store.work import attempts, jobs, leases, pausing, transitions
from store.work.tables import Attempt, Subtask

_Entry = Row[*tuple[Any, ...]]

_RUNNING = (
    select(
        *(Attempt.session_id, Attempt.merge_into, Attempt.place, Attempt.paths, Attempt.candidate),
        *(Subtask.position, Subtask.reserved_paths),
    )
    .join_from(Subtask, Attempt, Attempt.session_id == Subtask.session_id)
    .where(Subtask.board_id == bindparam("board"), Subtask.status == fixed(SubtaskStatus.RUNNING))
    .order_by(Attempt.place)
)
_ENTER = (
    update(Attempt)
    .where(Attempt.session_id == bindparam("attempt"))
    .values(summary=func.coalesce(Attempt.summary, bindparam("own_summary", type_=Text)))
)


def queue_to_land(call: Call, request: QueueToLand) -> QueuePlace:
    own, others = _entries(call, call.writer)
    place = own.place
    if place is None:
        if holder := _holder(own, request.paths, others):
            attempts.rewrite(call.txn, own.session_id, paths=request.paths)
            return QueuePlace(queued=False, ahead=holder.session_id, candidate=None)
        place = max((other.place or 0 for other in others), default=0) + 1
    entry = request.model_dump(include={"paths", "candidate", "terms"})
    entry["queue"] = request.queue if request.candidate and request.terms else None
    if request.check:
        entry["check_run"] = request.check.model_dump()
    entry |= {
        "attempt": own.session_id,
        "own_summary": request.summary,
        "place": place,
        "queued_at": call.txn.now,
    }
    call.connection.execute(_ENTER, entry)
    attempts.recount_queued(call.txn, call.session.board_id)
    pausing.end_streak(call.txn, call.session.board_id)
    call.txn.effects.wakeups.add(attempt_wakeup(own.session_id))
    return _in_queue(place, others)


def watch_queue(call: Call, _: WatchQueue) -> QueuePlace:
    """The API does the waiting. An attempt with no changes yet waits for those queued on its reservation."""
    call.session.require_not_ended()  # Without the lock, a lease may seem to have lapsed in an outage.
    own, others = _entries(call, call.session)
    if own.place is not None:
        return _in_queue(own.place, others)
    if own.paths is not None:
        ahead = _holder(own, own.paths, others)
    else:
        queued = (other for other in others if other.place and _overlap(other.paths, own.reserved_paths))
        ahead = next(queued, None)
    return QueuePlace(queued=False, ahead=ahead.session_id if ahead else None, candidate=None)


def leave_queue(call: Call, _: operations.Nothing) -> QueuePlace:
    session, task = leases.leased(call)
    attempts.rewrite(call.txn, session.id, place=None, paths=None, candidate=None, queue=None)
    attempts.recount_queued(call.txn, task.board_id)
    transitions.rewrite(call.txn, task, status=SubtaskStatus.RUNNING, landing_session_id=None)
    call.txn.effects.wakeups.add(attempt_wakeup(session.id))
    return QueuePlace(queued=False, ahead=None, candidate=None)


def start_landing(call: Call, request: StartLanding) -> Lease:
    """From here on the subtask cannot fail until a runner has looked whether the commit is on the branch."""
    session, task = leases.leased(call)
    record = attempts.load(call.txn, session.id)
    if record.merge_into is None:
        raise _no_branch()
    attempts.require_passed(record, request.commit)
    rules = jobs.rules_of(call.txn, task.board_id)
    if rules and rules.suite and not request.changed_nothing:
        raise Conflict("This job has a suite, so its changes land only in a batch that has passed it.")
    attempts.rewrite(call.txn, session.id, summary=record.summary or request.summary)
    give_leave(call.txn, task, record, request.commit, changed_nothing=request.changed_nothing)
    assert session.lease_expires_at is not None
    return Lease(
        session_id=session.id, task_id=task.id, group_id=task.board_id, expires_at=session.lease_expires_at
    )


def give_leave(
    txn: Transaction, task: transitions.Task, record: attempts.Record, commit: str, *, changed_nothing: bool
) -> None:
    attempts.rewrite(txn, record.session_id, landing_commit=commit, changed_nothing=changed_nothing)
    landing = {"landing_session_id": record.session_id, "merge_into": record.merge_into}
    transitions.rewrite(txn, task, status=SubtaskStatus.RUNNING, **landing)


def _entries(call: Call, session: SessionState) -> tuple[_Entry, list[_Entry]]:
    """The caller's attempt, and the fan-out's others for the same branch, in the queue's order."""
    running = call.connection.execute(_RUNNING, {"board": session.board_id}).all()
    own = next((entry for entry in running if entry.session_id == session.id), None)
    if own is None or own.merge_into is None:
        raise _no_branch()
    return own, [entry for entry in running if entry is not own and entry.merge_into == own.merge_into]


def _in_queue(place: int, others: list[_Entry]) -> QueuePlace:
    if before := [other for other in others if other.place and other.place < place]:
        return QueuePlace(queued=True, ahead=before[-1].session_id, candidate=before[-1].candidate)
    return QueuePlace(queued=True, ahead=None, candidate=None)


def _holder(own: _Entry, paths: list[str], others: list[_Entry]) -> _Entry | None:
    elders = (other for other in others if not own.reserved_paths or other.position < own.position)
    return next((other for other in elders if _overlap(other.reserved_paths, paths)), None)


def _overlap(some: list[str] | None, others: list[str] | None) -> bool:
    return not set(some or ()).isdisjoint(others or ())


def _no_branch() -> Conflict:
    return Conflict("This session was not leased to a runner that lands work on a branch.")
