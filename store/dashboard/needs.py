"""Why a fan-out needs a person, as SQL over its root session and its board, so that a list can sort by it."""

from datetime import datetime

from sqlalchemy import ColumnElement, any_, case, exists, func, select
from sqlalchemy.orm import aliased

from fanboard_domain.dashboard.fanouts import BAD_ENDING_SHOWN_FOR, NO_RUNNER_AFTER, Need
from fanboard_domain.missions.missions import MissionStatus
from fanboard_domain.sessions.sessions import SessionStatus
from fanboard_domain.work.subtasks import LOST, SubtaskKind, SubtaskStatus
from store.db.tables import Board, Session
from store.work.tables import Subtask

_OTHER_TASK, _OTHER_SESSION = aliased(Subtask), aliased(Session)
_UNSATISFIED = (MissionStatus.BLOCKED, MissionStatus.FAILED, MissionStatus.MAX_ITERATIONS_REACHED)


def _has(status: SubtaskStatus, *which: ColumnElement[bool]) -> ColumnElement[bool]:
    return exists().where(Subtask.board_id == Session.id, Subtask.status == status, *which)


_LAST_SPAWNED = select(func.max(_OTHER_TASK.created_at)).where(_OTHER_TASK.board_id == Session.id)
_LEFT_FAILED = _has(
    SubtaskStatus.FAILED, Subtask.ended_at >= _LAST_SPAWNED.correlate(Session).scalar_subquery()
)
_HELD = _has(
    SubtaskStatus.TODO,
    exists().where(_OTHER_TASK.id == any_(Subtask.parents), _OTHER_TASK.status.in_(LOST)),
)
_RUNS = _has(SubtaskStatus.RUNNING)
_A_WHILE_AGO = func.now() - NO_RUNNER_AFTER
# Only durable tasks count, since a worker's host may be running it. A paused mission leases nothing.
_UNTAKEN = (
    Board.lease_limit.is_distinct_from(0)
    & _has(SubtaskStatus.READY, Subtask.kind == SubtaskKind.TASK, Subtask.available_at < _A_WHILE_AGO)
    & ~exists().where(_OTHER_SESSION.board_id == Session.id, _OTHER_SESSION.ended_at > _A_WHILE_AGO)
)
_RUN_AGAIN = exists().where(
    _OTHER_SESSION.tenant_id == Session.tenant_id,
    _OTHER_SESSION.id == _OTHER_SESSION.board_id,
    _OTHER_SESSION.coordinator,
    _OTHER_SESSION.title == Session.title,
    _OTHER_SESSION.created_at > Session.created_at,
)

WHILE_OPEN = case(
    (Board.paused_because.is_not(None) & ~_RUNS & _has(SubtaskStatus.READY), Need.PAUSED.value),
    (_LEFT_FAILED & ~_RUNS & ~_has(SubtaskStatus.READY), Need.STALLED.value),
    (_has(SubtaskStatus.BLOCKED) | _HELD, Need.STUCK.value),
    (~_RUNS & _UNTAKEN, Need.NO_RUNNER.value),
    (Board.is_job & _LEFT_FAILED, Need.FAILURES.value),
)


def once_over(ended_at: ColumnElement[datetime], mission_status: ColumnElement[str]) -> ColumnElement[str]:
    """Nothing records that a person has seen a bad ending, so time or another run puts it aside."""
    job_failed = Board.is_job & (Session.status == SessionStatus.FAILED) & _has(SubtaskStatus.FAILED)
    is_recent = ended_at > func.now() - BAD_ENDING_SHOWN_FOR
    return case(
        (is_recent & (job_failed | mission_status.in_(_UNSATISFIED)) & ~_RUN_AGAIN, Need.ENDED_BADLY.value)
    )
