"""Fan-outs in brief."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from sqlalchemy import Row, case, exists, func, select, true

from fanboard_domain.dashboard.fanouts import (
    FANOUTS_A_PAGE,
    Cause,
    Fanout,
    Fanouts,
    ListFanouts,
    MissionSummary,
)
from fanboard_domain.work.subtasks import LOST, OVER, SubtaskStatus
from fanboard_domain.work.watching import FanoutSummary
from store.board import boards
from store.dashboard import needs, rejections
from store.dashboard.truncation import TASK_REASON, TASK_TITLE, truncated
from store.db import downtime
from store.db.tables import Board, Note, Session
from store.db.transaction import Call, Transaction
from store.sessions import sessions
from store.work import transitions, watching
from store.work.tables import Mission, Subtask

_MISSION = (
    select(Mission.kind, Mission.status, Mission.ended_at, truncated(Mission.goal))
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
_OVER = _DIRECTED_UNTIL.is_not(None) & ~exists().where(
    Subtask.board_id == Session.id,
    Subtask.status.not_in(OVER),
    # A job ends with its held tasks still waiting.
    Subtask.name.is_(None) | (Subtask.status != SubtaskStatus.TODO),
)
_WORKED_UNTIL = select(func.max(Subtask.ended_at)).where(Subtask.board_id == Session.id).scalar_subquery()
_ENDED_AT = case((_OVER, func.greatest(_DIRECTED_UNTIL, _WORKED_UNTIL))).label("ended_at")
_NEED = case((_OVER, needs.once_over(_DIRECTED_UNTIL, _MISSION.c.status)), else_=needs.WHILE_OPEN).label(
    "need"
)
_KIND = case((Board.is_job, "job"), (_MISSION.c.kind.is_not(None), "mission"), else_="fanout").label("kind")
_ROOTS = (
    select(
        *(Session.id.label("group_id"), Session.title, Session.status, Session.created_at, _ENDED_AT, _NEED),
        *(_KIND, Board.topic, rejections.COUNT_OF_BOARD.label("rejections")),
        (Board.active_notes - _LAPSED_CLAIMS).label("notes"),
        *(_MISSION.c.kind.label("mission_kind"), _MISSION.c.status.label("mission_status"), _MISSION.c.goal),
    )
    .join_from(Session, Board, Board.id == Session.id)
    .outerjoin(_MISSION, true())
)
_CAUSE = (
    select(Subtask.id, TASK_TITLE, TASK_REASON)
    .where(Subtask.status.in_([SubtaskStatus.BLOCKED, SubtaskStatus.FAILED]))
    .order_by(Subtask.status != SubtaskStatus.BLOCKED, Subtask.position)
    .limit(1)
)


def list_fanouts(call: Call, request: ListFanouts) -> Fanouts:
    """Newest first. A session that has neither spawned nor started a mission is no fan-out."""
    # The planner prices every branch of a CASE for every row, and would spend longer compiling than running.
    call.connection.exec_driver_sql("SET LOCAL jit = off")
    own = _ROOTS.where(
        Session.tenant_id == call.caller.tenant_id, Session.id == Session.board_id, Session.coordinator
    )
    if request.ended:
        listed = own.where(_OVER).order_by(_ENDED_AT.desc(), Session.created_at.desc())
    else:
        # An ending that is null sorts first, so what can still be helped comes before what has ended.
        order = _NEED.is_(None), _ENDED_AT.desc(), Session.created_at.desc()
        listed = own.where(~_OVER | _NEED.is_not(None)).order_by(*order)
    roots = call.connection.execute(listed.offset(request.offset).limit(FANOUTS_A_PAGE + 1)).all()
    return Fanouts(
        now=call.txn.now,
        items=_described(call.txn, roots[:FANOUTS_A_PAGE]),
        next_offset=request.offset + FANOUTS_A_PAGE if len(roots) > FANOUTS_A_PAGE else None,
    )


def describe(txn: Transaction, board_id: UUID) -> Fanout:
    if roots := txn.connection.execute(_ROOTS.where(Session.id == board_id)).all():
        return _described(txn, roots)[0]
    raise sessions.not_found(board_id)


def _described(txn: Transaction, roots: Sequence[Row[*tuple[Any, ...]]]) -> list[Fanout]:
    summaries = watching.summaries(txn, roots)
    return [_fanout(txn, root, summary) for root, summary in zip(roots, summaries, strict=True)]


def _fanout(txn: Transaction, root: Row[*tuple[Any, ...]], summary: FanoutSummary) -> Fanout:
    may_be_held = SubtaskStatus.TODO in summary.counts and not LOST.isdisjoint(summary.counts)
    mission = root.mission_kind and MissionSummary(
        kind=root.mission_kind, status=root.mission_status, goal=root.goal
    )
    held = len(transitions.held(txn, summary.group_id)) if may_be_held else 0
    first = root.need and txn.connection.execute(_CAUSE.where(Subtask.board_id == summary.group_id)).first()
    cause = Cause(**first._asdict()) if first else None
    derived = {"mission": mission, "held": held, "cause": cause}
    return Fanout.model_validate({**root._mapping, **dict(summary), **derived})
