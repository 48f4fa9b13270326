"""The tasks that each layout shows: a page of the list, a page of the timeline, or the graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import ColumnElement, func, select

from fanboard_domain.dashboard.tasks import TaskSummary
from fanboard_domain.dashboard.work import (
    ATTEMPTS_A_PAGE,
    MAX_IN_GRAPH,
    TASKS_A_PAGE,
    AttemptSummary,
    GraphNode,
    ShowWork,
)
from store.dashboard import task_search
from store.dashboard.tasks import Tasks, among
from store.db.tables import Session
from store.work.tables import Attempt, Subtask

_ATTEMPTS = (
    select(
        *(Session.id, Session.label, Session.status, Session.created_at, Session.ended_at, Attempt.ending),
        Session.subtask_id.label("task_id"),
    )
    .outerjoin_from(Session, Attempt)
    .join(Subtask, Subtask.id == Session.subtask_id)
    .order_by(Session.created_at, Session.label)
)
_SPAWNING_TASK = select(Session.subtask_id).where(Session.id == Subtask.spawner_id).scalar_subquery()
_HAS_SOURCE = (func.cardinality(Subtask.parents) > 0) | (Subtask.depth > 1)


@dataclass(frozen=True, slots=True)
class Shown:
    tasks: Sequence[TaskSummary]
    attempts: Sequence[AttemptSummary] = ()
    # For the graph, any offset means that it has left tasks out.
    next_offset: int | None = None


def as_list(tasks: Tasks, found: ColumnElement[bool], request: ShowWork) -> Shown:
    """Oldest first, but for one whose name is the query."""
    query, listed = request.query.strip(), select(Subtask.id).where(tasks.here, found)
    if query:
        listed = listed.order_by(Subtask.name.is_distinct_from(query))
    paged = listed.order_by(Subtask.position).offset(request.offset).limit(TASKS_A_PAGE + 1)
    ids = tasks.txn.connection.scalars(paged).all()
    page, lines = tasks.summaries(ids[:TASKS_A_PAGE]), task_search.lines_found(tasks.txn, ids, query)
    for task in page:
        task.match = lines.get(task.id)
    return Shown(page, next_offset=request.offset + TASKS_A_PAGE if len(ids) > TASKS_A_PAGE else None)


def as_timeline(tasks: Tasks, found: ColumnElement[bool], request: ShowWork) -> Shown:
    listed = _ATTEMPTS.where(Session.board_id == tasks.board_id, found).offset(request.offset)
    rows = tasks.txn.connection.execute(listed.limit(ATTEMPTS_A_PAGE + 1)).all()
    page = [AttemptSummary(**row._asdict()) for row in rows[:ATTEMPTS_A_PAGE]]
    return Shown(
        tasks.summaries(list(dict.fromkeys(attempt.task_id for attempt in page))),
        page,
        request.offset + ATTEMPTS_A_PAGE if len(rows) > len(page) else None,
    )


def as_graph(tasks: Tasks, found: ColumnElement[bool], _: ShowWork) -> Shown:
    """Only tasks that are tied to another, oldest first. If there are too many, those found are kept."""
    read = tasks.txn.connection.execute
    ties = select(Subtask.id, Subtask.parents, _SPAWNING_TASK.label("spawner"), found.label("is_found"))
    first = ties.where(tasks.here, _HAS_SOURCE).order_by(ties.selected_columns.is_found.desc())
    tied: dict[UUID, None] = {}
    for row in read(first.order_by(Subtask.position).limit(MAX_IN_GRAPH + 1)):
        tied |= dict.fromkeys(filter(None, [row.id, row.spawner, *row.parents]))
    rows = read(ties.where(among(list(tied)[:MAX_IN_GRAPH])).order_by(Subtask.position)).all()
    kept = {row.id for row in rows}
    nodes = [
        GraphNode(
            **dict(task),
            parents=[parent for parent in row.parents if parent in kept],
            spawner=row.spawner if row.spawner in kept else None,
            is_found=bool(row.is_found),
        )
        for row, task in zip(rows, tasks.summaries([row.id for row in rows]), strict=True)
    ]
    return Shown(nodes, next_offset=MAX_IN_GRAPH if len(tied) > MAX_IN_GRAPH else None)


LAYOUTS = {"list": as_list, "timeline": as_timeline, "graph": as_graph}
