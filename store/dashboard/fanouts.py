"""Fan-outs in brief."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from sqlalchemy import Executable, Row, and_, bindparam, case, func, select, true

from fanboard_domain.dashboard.fanouts import (
    FANOUTS_A_PAGE,
    Cause,
    Fanout,
    Fanouts,
    ListFanouts,
    MissionSummary,
)
from fanboard_domain.work.subtasks import LOST, SubtaskStatus
from fanboard_domain.work.watching import FanoutSummary
from store.board import boards
from store.dashboard import needs, rejections
from store.dashboard.tasks import IS_DOUBTED, has_status
from store.dashboard.truncation import TASK_REASON, TASK_TITLE, truncated
from store.db import downtime
from store.db.tables import Board, Note, Session
from store.db.transaction import Call, Transaction
from store.sessions import sessions
from store.work import transitions, watching
from store.work.tables import Mission, Subtask, SubtaskCount

_Root = Row[*tuple[Any, ...]]

_MISSION = (
    select(Mission.kind, Mission.status, Mission.ended_at, Mission.paused_because, truncated(Mission.goal))
    .where(Mission.board_id == Session.id)
    .order_by(Mission.created_at.desc())
    .limit(1)
    .lateral()
)
_LAPSED_CLAIMS = (
    select(func.count())
    .where(Note.board_id == Session.id, boards.ACTIVE_CLAIM)
    .where(Note.expires_at + downtime.owed_to(Note.board_id.expression) <= func.now())
    .scalar_subquery()
)
# A fan-out is over once no more work will be handed out, and none is left. Work can outlive its root.
_DIRECTED_UNTIL = func.coalesce(_MISSION.c.ended_at, Session.ended_at)
_OVER = and_(
    _DIRECTED_UNTIL.is_not(None),
    ~needs.has(SubtaskStatus.RUNNING, SubtaskStatus.READY, SubtaskStatus.BLOCKED),
    # A job ends with its held tasks still waiting.
    Board.is_job | ~needs.has(SubtaskStatus.TODO),
)
_WORKED_UNTIL = select(func.max(Subtask.ended_at)).where(Subtask.board_id == Session.id).scalar_subquery()
_ENDED_AT = case(
    (~_OVER, None), (Board.is_job, _DIRECTED_UNTIL), else_=func.greatest(_DIRECTED_UNTIL, _WORKED_UNTIL)
).label("ended_at")
_NEED = case(
    (_OVER, needs.once_over(_DIRECTED_UNTIL, _MISSION.c.status)), else_=needs.while_open(_MISSION.c.status)
).label("need")
_PAUSED = case((_DIRECTED_UNTIL.is_(None), func.coalesce(Board.paused_because, _MISSION.c.paused_because)))
_DOUBTED = (
    select(func.coalesce(func.sum(SubtaskCount.tasks), 0))
    .where(
        SubtaskCount.board_id == Session.id,
        SubtaskCount.status == SubtaskStatus.BLOCKED,
        SubtaskCount.doubted,
    )
    .scalar_subquery()
)
_KIND = case((Board.is_job, "job"), (_MISSION.c.kind.is_not(None), "mission"), else_="fanout").label("kind")
_ROOTS = (
    select(
        *(Session.id.label("group_id"), Session.title, Session.status, Session.created_at, _ENDED_AT, _NEED),
        *(_KIND, Board.topic, _PAUSED.label("paused"), rejections.COUNT_OF_BOARD.label("rejections")),
        (Board.active_notes - _LAPSED_CLAIMS).label("notes"),
        _DOUBTED.label("doubted"),
        *(_MISSION.c.kind.label("mission_kind"), _MISSION.c.status.label("mission_status"), _MISSION.c.goal),
    )
    .join_from(Session, Board, Board.id == Session.id)
    .outerjoin(_MISSION, true())
)
_ONE = _ROOTS.where(Session.id == bindparam("board"))
_CAUSE = (
    select(Subtask.id, TASK_TITLE, TASK_REASON, IS_DOUBTED.label("is_doubted"))
    .order_by(Subtask.position)
    .limit(1)
)


def list_fanouts(call: Call, request: ListFanouts) -> Fanouts:
    """Newest first. A session that has neither spawned nor started a mission is no fan-out."""
    own = _ROOTS.where(
        Session.tenant_id == call.caller.tenant_id, Session.id == Session.board_id, Session.coordinator
    )
    if request.ended:
        listed = own.where(_OVER).order_by(_ENDED_AT.desc(), Session.created_at.desc())
    else:
        # An ending that is null sorts first, so what can still be helped comes before what has ended.
        order = _NEED.is_(None), _ENDED_AT.desc(), Session.created_at.desc()
        listed = own.where(~_OVER | _NEED.is_not(None)).order_by(*order)
    roots = _roots(call.txn, listed.offset(request.offset).limit(FANOUTS_A_PAGE + 1))
    return Fanouts(
        now=call.txn.now,
        items=_described(call.txn, roots[:FANOUTS_A_PAGE]),
        next_offset=request.offset + FANOUTS_A_PAGE if len(roots) > FANOUTS_A_PAGE else None,
    )


def describe(txn: Transaction, board_id: UUID, *, held: int | None = None) -> Fanout:
    """`held` spares the count, if the caller has it."""
    if roots := _roots(txn, _ONE, board=board_id):
        return _fanout(txn, roots[0], watching.summaries(txn, roots)[0], held)
    raise sessions.not_found(board_id)


def describe_all(txn: Transaction, board_ids: list[UUID]) -> list[Fanout]:
    """Newest first."""
    return _described(
        txn, _roots(txn, _ROOTS.where(Session.id.in_(board_ids)).order_by(Session.created_at.desc()))
    )


def _roots(txn: Transaction, listed: Executable, **values: UUID) -> Sequence[_Root]:
    # The planner prices every branch of a CASE for every row, and would spend longer compiling than running.
    txn.connection.exec_driver_sql("SET LOCAL jit = off")
    return txn.connection.execute(listed, values).all()


def _described(txn: Transaction, roots: Sequence[_Root]) -> list[Fanout]:
    summaries = watching.summaries(txn, roots)
    return [_fanout(txn, root, summary) for root, summary in zip(roots, summaries, strict=True)]


def _fanout(txn: Transaction, root: _Root, summary: FanoutSummary, held: int | None = None) -> Fanout:
    if held is None:
        may_be_held = SubtaskStatus.TODO in summary.counts and not LOST.isdisjoint(summary.counts)
        held = len(transitions.held(txn, summary.group_id)) if may_be_held else 0
    mission = root.mission_kind and MissionSummary(
        kind=root.mission_kind, status=root.mission_status, goal=root.goal
    )
    derived = {"mission": mission, "held": held, "cause": root.need and _cause(txn, summary)}
    return Fanout.model_validate({**root._mapping, **dict(summary), **derived})


def _cause(txn: Transaction, summary: FanoutSummary) -> Cause | None:
    for status in filter(summary.count, (SubtaskStatus.BLOCKED, SubtaskStatus.FAILED)):
        first = _CAUSE.where(Subtask.board_id == summary.group_id, has_status(status))
        return Cause(**txn.connection.execute(first).one()._asdict())
    return None
