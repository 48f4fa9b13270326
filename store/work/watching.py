"""Reading fan-outs and their subtasks for an operator."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, Label, Row, bindparam, case, exists, func, select, true, tuple_
from sqlalchemy.orm import InstrumentedAttribute, aliased

from fanboard_domain import operations
from fanboard_domain.errors import NotFound
from fanboard_domain.work.attempts import SPENT_EVENT
from fanboard_domain.work.causes import cause_of
from fanboard_domain.work.subtasks import SubtaskStatus
from fanboard_domain.work.usage import Usage, plausible
from fanboard_domain.work.watching import (
    MAX_ATTEMPTS_LISTED,
    TEXT_CHARS,
    FanoutDetails,
    FanoutPage,
    FanoutSummary,
    FindSubtask,
    PageFanouts,
    PageSubtasks,
    RunSummary,
    SubtaskHistory,
    SubtaskPage,
    SubtaskSummary,
)
from store.db.tables import Board, Event, Session
from store.db.transaction import Call, Transaction
from store.sessions import sessions
from store.work import jobs, lessons, pausing, queues, teaching, transitions
from store.work.counts import by_status
from store.work.tables import Attempt, Lesson, Mission, Subtask

_Rows = Sequence[Row[*tuple[Any, ...]]]


def _excerpt(text: InstrumentedAttribute[Any]) -> Label[str]:
    """The start and the end, since a reason names the command first and the error last."""
    ends = func.concat(func.left(text, TEXT_CHARS // 2), " […] ", func.right(text, TEXT_CHARS // 2))
    return case((func.length(text) > TEXT_CHARS, ends), else_=text).label(text.key)


_MISSION_GOAL = (
    select(func.left(Mission.goal, TEXT_CHARS))
    .where(Mission.board_id == Session.id)
    .order_by(Mission.created_at.desc())
    .limit(1)
    .scalar_subquery()
)
_ROOTS = select(
    *(Session.id.label("group_id"), Session.status, Session.created_at, Session.ended_at),
    func.coalesce(Session.title, _MISSION_GOAL).label("title"),
    case((Board.is_job, "job"), (Session.playbook.is_not(None), "mission"), else_="fanout").label("kind"),
).join_from(Session, Board, Board.id == Session.id)
_IS_QUEUED = (Subtask.status == SubtaskStatus.RUNNING) & exists().where(
    Attempt.session_id == Subtask.session_id, Attempt.queue.is_not(None)
)
# Whole, since the line that names the trouble may be in the part that an excerpt leaves out.
_TROUBLE = case(
    (Subtask.status.in_([SubtaskStatus.FAILED, SubtaskStatus.BLOCKED]), func.coalesce(Subtask.reason, ""))
)
_TASKS = select(
    *(Subtask.id.label("task_id"), Subtask.landed_commit.label("commit"), Subtask.board_id, Subtask.position),
    *(Subtask.name, Subtask.status, Subtask.attempts, Subtask.max_attempts, Subtask.checked),
    *(Subtask.lines_added, Subtask.lines_removed),
    *(Subtask.proven, Subtask.doubts, _IS_QUEUED.label("queued"), _TROUBLE.label("trouble"), Subtask.cause),
    *(Subtask.available_at, _excerpt(Subtask.goal), _excerpt(Subtask.result), _excerpt(Subtask.reason)),
    func.array(select(func.json_object_keys(Subtask.vars)).correlate(Subtask).scalar_subquery()).label(
        "names"
    ),
)
# The built-in agent's running total.
_SPENT = (
    select(*(func.left(Event.data[name].as_string(), 30).label(name) for name in ("tokens", "dollars")))
    .where(Event.session_id == Session.id, Event.type == SPENT_EVENT)
    .where(Attempt.tokens.is_(None), Attempt.cost.is_(None))
    .order_by(Event.id.desc())
    .limit(1)
    .lateral()
)
_RUNS = (
    select(
        *(Session.id.label("session_id"), Session.subtask_id, Session.status, _excerpt(Session.outcome)),
        *(Session.label, Session.created_at, Session.ended_at, Attempt.ending, Attempt.tokens, Attempt.cost),
        (func.coalesce(func.octet_length(Attempt.diff), 0) > 0).label("has_diff"),
        *(_SPENT.c.tokens.label("own_tokens"), _SPENT.c.dollars.label("own_dollars")),
    )
    .outerjoin_from(Session, Attempt)
    .outerjoin(_SPENT, true())
    .order_by(Session.created_at)
)
_ROOT = _ROOTS.where(Session.id == bindparam("board"))
_IS_DELAYED = (Subtask.status == SubtaskStatus.READY) & (Subtask.available_at > bindparam("now"))
_OF_ITS_TASKS = (
    select(
        func.min(Subtask.merge_into).label("merge_into"),
        func.count().filter(_IS_DELAYED).label("delayed"),
        func.min(Subtask.available_at).filter(_IS_DELAYED).label("delayed_until"),
    )
    .where(Subtask.board_id == bindparam("board"))
    .subquery()
)
_LAST_EVENT = select(func.coalesce(func.max(Event.id), 0)).where(Event.session_id == bindparam("board"))
_AWAITED = lessons.AWAITED.where(Lesson.board_id == bindparam("board")).limit(1)
_STANDING = (
    select(Board.awaits_audit, Board.queued, Board.flaky, Board.paused_because, _OF_ITS_TASKS)
    .add_columns(_LAST_EVENT.scalar_subquery().label("last_event_id"))
    .add_columns(_AWAITED.scalar_subquery().label("awaits_fix_from"))
    .join_from(Board, _OF_ITS_TASKS, true())
    .where(Board.id == bindparam("board"))
)


def list_fanouts(call: Call, request: PageFanouts) -> FanoutPage:
    """Newest first. A session that has neither spawned nor started a mission is no fan-out."""
    own = _ROOTS.where(Session.tenant_id == call.caller.tenant_id, Session.id == Session.board_id)
    listed = own.where(Session.coordinator).order_by(Session.created_at.desc(), Session.id.desc())
    if request.after:
        last = sessions.load(call.connection, call.caller.tenant_id, request.after)
        listed = listed.where(tuple_(Session.created_at, Session.id) < (last.created_at, last.id))
    roots = call.connection.execute(listed.limit(request.limit + 1)).all()
    items = summaries(call.txn, roots[: request.limit])
    return FanoutPage(items=items, next=items[-1].group_id if len(roots) > len(items) else None)


def get_fanout(call: Call, _: operations.Nothing) -> FanoutDetails:
    txn, board_id, read = call.txn, call.session.board_id, call.connection.execute
    here = {"board": board_id, "now": txn.now}
    if not (roots := read(_ROOT, here).all()):
        raise sessions.not_found(board_id)
    (summary,), board = summaries(txn, roots), read(_STANDING, here).one()
    own_run = [] if summary.kind == "job" else read(_RUNS.where(Session.id == board_id)).all()
    return FanoutDetails(
        **dict(summary),
        **dict(jobs.rules_of(txn, board_id) or ()) | board._asdict(),
        paused=board.paused_because if summary.count(SubtaskStatus.READY) else None,
        in_pilot=pausing.startable(txn, board_id) if board.paused_because else 0,
        testing=queues.testing(call) if board.queued else None,
        lessons=teaching.given(txn, board_id),
        now=txn.now,
        held=len(transitions.held(txn, board_id)) if summary.count(SubtaskStatus.TODO) else 0,
        coordinator=Usage.total(_run(txn, row) for row in own_run),
    )


def list_subtasks(call: Call, request: PageSubtasks) -> SubtaskPage:
    """The whole tree, oldest first."""
    listed = _TASKS.where(Subtask.board_id == call.session.board_id, Subtask.position > request.after)
    if request.status:
        listed = listed.where(Subtask.status == request.status)
    if request.at_work:
        listed = listed.where(~_IS_QUEUED)
    rows = call.connection.execute(listed.order_by(Subtask.position).limit(request.limit + 1)).all()
    page = rows[: request.limit]
    items = _subtasks(call.txn, page, runs_of(call.txn, [row.task_id for row in page]))
    return SubtaskPage(items=items, next=page[-1].position if len(rows) > len(page) else None)


def find_subtask(call: Call, request: FindSubtask) -> SubtaskHistory:
    name = " ".join(request.task.split())
    named: ColumnElement[bool] = Subtask.name == name
    with suppress(ValueError):
        named |= Subtask.id == UUID(name)
    root = aliased(Session)
    sought = _TASKS.join(root, root.id == Subtask.board_id).where(
        root.tenant_id == call.caller.tenant_id, named
    )
    if request.group_id:
        sought = sought.where(Subtask.board_id == request.group_id)
    if not (rows := call.connection.execute(sought.order_by(Subtask.position.desc()).limit(1)).all()):
        where = f"fan-out {request.group_id}" if request.group_id else "any fan-out"
        raise NotFound(f"There is no task {name!r} in {where}.")
    runs = runs_of(call.txn, [rows[0].task_id])
    (task,) = _subtasks(call.txn, rows, runs)
    return SubtaskHistory(
        group_id=rows[0].board_id, task=task, runs=runs[task.task_id][-MAX_ATTEMPTS_LISTED:]
    )


def spending(txn: Transaction, board_id: UUID) -> Usage:
    """It reads every session. A job has a running total on its board instead."""
    return Usage.total(
        _run(txn, row) for row in txn.connection.execute(_RUNS.where(Session.board_id == board_id))
    )


def summaries(txn: Transaction, roots: _Rows) -> list[FanoutSummary]:
    counts = by_status(txn, [root.group_id for root in roots])
    return [
        FanoutSummary.model_validate({**root._mapping, "counts": counts[root.group_id]}) for root in roots
    ]


def _subtasks(txn: Transaction, rows: _Rows, runs: dict[UUID, list[RunSummary]]) -> list[SubtaskSummary]:
    may_be_held = any(row.status == SubtaskStatus.TODO for row in rows)
    held = transitions.held(txn, rows[0].board_id) if may_be_held else {}
    reasons = _why_held(txn, {row.task_id: held[row.task_id] for row in rows if row.task_id in held})
    causes = {row.task_id: cause_of(row.trouble, [row.name or ""]) for row in rows if row.trouble is not None}
    return [
        SubtaskSummary.model_validate(
            {
                **row._mapping,
                **dict(Usage.total(runs[row.task_id])),
                "held": row.task_id in held,
                "reason": reasons.get(row.task_id, row.reason),
                "cause": row.cause if row.task_id in causes else None,
                "cause_text": causes[row.task_id].text if row.task_id in causes else None,
                "delayed_until": (
                    row.available_at
                    if row.status == SubtaskStatus.READY and row.available_at > txn.now
                    else None
                ),
                "runs": len(runs[row.task_id]),
                "seconds": round(sum(run.seconds for run in runs[row.task_id]), 3),
                "variables": row.names,
                "doubts": [doubt["text"] for doubt in row.doubts or ()],
            }
        )
        for row in rows
    ]


def _why_held(txn: Transaction, held: dict[UUID, list[UUID]]) -> dict[UUID, str]:
    if not held:
        return {}
    firsts = select(Subtask.id, Subtask.name).where(Subtask.id.in_({by[0] for by in held.values()}))
    names = {row.id: row.name or row.id for row in txn.connection.execute(firsts)}
    return {
        task_id: f"Held by {names[first]}" + (f" and {len(others)} more." if others else ".")
        for task_id, (first, *others) in held.items()
    }


def runs_of(txn: Transaction, task_ids: Sequence[UUID]) -> dict[UUID, list[RunSummary]]:
    runs: dict[UUID, list[RunSummary]] = {task_id: [] for task_id in task_ids}
    for row in txn.connection.execute(_RUNS.where(Session.subtask_id.in_(runs))):
        runs[row.subtask_id].append(_run(txn, row))
    return runs


def _run(txn: Transaction, row: Row[*tuple[Any, ...]]) -> RunSummary:
    usage = {"tokens": row.tokens, "cost": row.cost}
    if row.tokens is None and row.cost is None:
        with suppress(ValueError):  # Any agent can write an event of that type.
            own = plausible(Usage(tokens=row.own_tokens, cost=row.own_dollars))
            usage = {"tokens": own.tokens, "cost": own.cost or None}
    seconds = max(((row.ended_at or txn.now) - row.created_at).total_seconds(), 0)
    return RunSummary.model_validate({**row._mapping, **usage, "seconds": seconds})
