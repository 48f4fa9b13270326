"""Why a fan-out needs a person, as SQL over its root session and its board, so that a list can sort by it."""

from datetime import datetime

from sqlalchemy import ColumnElement, any_, case, exists, func, select
from sqlalchemy.orm import aliased

from fanboard_domain.dashboard.fanouts import BAD_ENDING_SHOWN_FOR, NO_RUNNER_AFTER, Need
from fanboard_domain.missions.missions import MissionStatus
from fanboard_domain.sessions.sessions import SessionStatus
from fanboard_domain.work.subtasks import LOST, SubtaskKind, SubtaskStatus
from store.db import downtime
from store.db.tables import Board, Session, fixed
from store.work.tables import Subtask, SubtaskCount

_OTHER_TASK, _OTHER_SESSION, _OTHER_BOARD = aliased(Subtask), aliased(Session), aliased(Board)
_OPEN = (MissionStatus.ACTIVE, MissionStatus.PAUSED)
_UNSATISFIED = (MissionStatus.BLOCKED, MissionStatus.FAILED, MissionStatus.MAX_ITERATIONS_REACHED)


def has(*statuses: SubtaskStatus) -> ColumnElement[bool]:
    here = SubtaskCount.board_id == Session.id
    return exists().where(here, SubtaskCount.status.in_(statuses), SubtaskCount.tasks > 0)


def _has_such(status: SubtaskStatus, *which: ColumnElement[bool]) -> ColumnElement[bool]:
    """The counts are asked first, since looking for a task that is not there may read them all."""
    return has(status) & exists().where(
        Subtask.board_id == Session.id, Subtask.status == fixed(status), *which
    )


_LAST_SPAWNED = (
    select(_OTHER_TASK.created_at)
    .where(_OTHER_TASK.board_id == Session.id)
    .order_by(_OTHER_TASK.position.desc())
    .limit(1)
)
_LEFT_FAILED = _has_such(
    SubtaskStatus.FAILED, Subtask.ended_at >= _LAST_SPAWNED.correlate(Session).scalar_subquery()
)
_HELD = has(*LOST) & _has_such(
    SubtaskStatus.TODO,
    exists().where(_OTHER_TASK.id == any_(Subtask.parents), _OTHER_TASK.status.in_(LOST)),
)
_RUNS = has(SubtaskStatus.RUNNING)
_A_WHILE_AGO = func.now() - NO_RUNNER_AFTER
# Only durable tasks count, since a worker's host may be running it. A paused mission leases nothing.
_UNTAKEN = (
    Board.lease_limit.is_distinct_from(0)
    & _has_such(SubtaskStatus.READY, Subtask.kind == SubtaskKind.TASK, Subtask.available_at < _A_WHILE_AGO)
    & ~exists().where(_OTHER_SESSION.board_id == Session.id, _OTHER_SESSION.ended_at > _A_WHILE_AGO)
)
# Not the start of the transaction: a write has made up downtime until it had its lock, which is later.
_NOW = func.statement_timestamp()
# Only `fanboard mission` takes the hold, so a mission that another program coordinates is never given up for.
_HOLD_HAS_LAPSED = Board.held_until + Board.downtime + downtime.owed(Board.downtime.expression, _NOW) <= _NOW
_LATER_RUN_HAS_ENDED = exists().where(
    _OTHER_BOARD.tenant_id == Board.tenant_id,
    _OTHER_BOARD.schedule == Board.schedule,
    _OTHER_BOARD.scheduled_at > Board.scheduled_at,
    _OTHER_SESSION.id == _OTHER_BOARD.id,
    _OTHER_SESSION.ended_at.is_not(None),
)


def while_open(mission_status: ColumnElement[str]) -> ColumnElement[str]:
    return case(
        (mission_status.in_(_OPEN) & _HOLD_HAS_LAPSED, Need.NO_COORDINATOR.value),
        (Board.paused_because.is_not(None) & ~_RUNS & has(SubtaskStatus.READY), Need.PAUSED.value),
        (_LEFT_FAILED & ~_RUNS & ~has(SubtaskStatus.READY), Need.STALLED.value),
        (has(SubtaskStatus.BLOCKED) | _HELD, Need.STUCK.value),
        (~_RUNS & _UNTAKEN, Need.NO_RUNNER.value),
        (Board.is_job & _LEFT_FAILED, Need.FAILURES.value),
    )


def once_over(ended_at: ColumnElement[datetime], mission_status: ColumnElement[str]) -> ColumnElement[str]:
    """A bad ending is put aside by a person, by time, or by a later run of its schedule."""
    job_failed = Board.is_job & (Session.status == SessionStatus.FAILED) & has(SubtaskStatus.FAILED)
    is_news = ended_at > func.greatest(func.now() - BAD_ENDING_SHOWN_FOR, Board.dismissed_at)
    is_bad = job_failed | mission_status.in_(_UNSATISFIED)
    return case((is_news & is_bad & ~_LATER_RUN_HAS_ENDED, Need.ENDED_BADLY.value))
