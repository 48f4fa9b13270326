"""A spawner's view of its subtasks: all of them, a page, or what is news to it."""

from collections.abc import Collection
from uuid import UUID

from sqlalchemy import ARRAY, ColumnElement, Uuid, exists, func, literal, select, true, update

from fanboard_domain.errors import NotFound
from fanboard_domain.work import briefs
from fanboard_domain.work.subtasks import (
    OVER,
    ListTasks,
    Outlook,
    Progress,
    Subtasks,
    SubtaskStatus,
    WaitTasks,
)
from store.db import locks
from store.db.transaction import Call
from store.missions import missions
from store.work import transitions
from store.work.subtasks import views
from store.work.tables import Subtask

_DEFAULT_LIMIT = 100
# A fan-out's changes are numbered under its lock, so a cursor on these numbers skips none.
_VERSION = func.coalesce(Subtask.changed, Subtask.position)
_STOPPED = Subtask.status.in_([*OVER, SubtaskStatus.BLOCKED])
_UNTOLD = _STOPPED & Subtask.told.is_distinct_from(_VERSION)


def list_tasks(call: Call, request: ListTasks) -> Subtasks:
    if request.task_id:
        return _texts_of(call, request.task_id, request.offset)
    own, wanted = _named(call, None), true() if request.status is None else Subtask.status == request.status
    if not request.is_paged:
        return _listing(call, own & wanted)
    page = _page(call, own, wanted, request, "list_tasks(after=next) has them.")
    return page if page.more else page.model_copy(update={"next": None})


def wait_tasks(call: Call, request: WaitTasks) -> Subtasks:
    """The API does the waiting, with `outlook`."""
    if not request.is_paged:
        return listed(call, request.task_ids)
    return _page(call, _named(call, request.task_ids), true(), request, "wait_tasks(after=next) has them.")


def take_news(call: Call, request: WaitTasks) -> Subtasks:
    """The tasks that have stopped since their spawner was last told, or the one task that it names."""
    locks.and_board(call.txn, call.session.board_id)
    is_one = len(set(request.task_ids or ())) == 1
    news = _page(
        call, _named(call, request.task_ids), true() if is_one else _UNTOLD, request, "call wait_tasks again."
    )
    if not is_one and (earlier := _count_told(call, request.task_ids)):
        recall = f"Earlier answers had {earlier} other stopped tasks. list_tasks has them again."
        news.note = f"{news.note or ''} {recall}".lstrip()
    told = Subtask.id.in_([task.task_id for task in news.tasks]) & (Subtask.spawner_id == call.session.id)
    call.connection.execute(update(Subtask).where(told).values(told=_VERSION, changed=Subtask.changed))
    return news


def has_news(call: Call, request: WaitTasks) -> bool:
    """Whether a wait for any one task need not begin."""
    if request.task_ids or not (request.wants_news or request.after is not None):
        return False
    is_news = _UNTOLD if request.after is None else _STOPPED & (request.after < _VERSION)
    return bool(call.connection.scalar(select(exists().where(_named(call, None), is_news))))


def listed(call: Call, task_ids: Collection[UUID] | None) -> Subtasks:
    return _listing(call, _named(call, task_ids))


def outlook(call: Call, task_ids: Collection[UUID] | None) -> Outlook:
    statuses = select(Subtask.id, Subtask.status).where(_named(call, task_ids))
    found = {task_id: SubtaskStatus(status) for task_id, status in call.connection.execute(statuses)}
    if unknown := [task_id for task_id in task_ids or () if task_id not in found]:
        raise NotFound(f"You have no task {unknown[0]}.")
    held = transitions.held(call.txn, call.session.board_id) if SubtaskStatus.TODO in found.values() else {}
    tasks = {task_id: Progress(status, task_id in held) for task_id, status in found.items()}
    return Outlook(tasks, missions.standing(call.txn, call.session))


def _page(
    call: Call,
    own: ColumnElement[bool],
    wanted: ColumnElement[bool],
    request: ListTasks | WaitTasks,
    how_to_go_on: str,
) -> Subtasks:
    """In the order of their latest changes, so a task that changes again comes again."""
    after = request.after or 0
    upcoming = select(Subtask.id, _VERSION).where(own, wanted, after < _VERSION).order_by(_VERSION)
    versions = dict(call.connection.execute(upcoming).all())
    limit = min(request.limit or _DEFAULT_LIMIT, briefs.TASKS_AT_MOST if request.brief else len(versions))
    page = _listing(call, Subtask.id.in_(list(versions)[:limit]))
    page.tasks.sort(key=lambda task: versions[task.task_id])
    page.counts, page.more = _counts(call, own), len(versions) - len(page.tasks)
    if request.brief:
        page = briefs.listing(page, len(versions), how_to_go_on=how_to_go_on)
    page.next = versions[page.tasks[-1].task_id] if page.tasks else after
    return page


def _count_told(call: Call, task_ids: Collection[UUID] | None) -> int:
    """A reply may have been lost, or dropped from the model's context, so it is told how many it knows."""
    told = select(func.count()).where(_named(call, task_ids), _STOPPED, ~_UNTOLD)
    return call.connection.execute(told).scalar_one()


def _counts(call: Call, own: ColumnElement[bool]) -> dict[str, int]:
    by_status = select(Subtask.status, func.count()).where(own).group_by(Subtask.status)
    counts = dict(call.connection.execute(by_status).all())
    if SubtaskStatus.TODO in counts and (held := transitions.held(call.txn, call.session.board_id)):
        counts["held"] = call.connection.execute(select(func.count()).where(own, _among(held))).scalar_one()
    return counts


def _texts_of(call: Call, task_id: UUID, offset: int) -> Subtasks:
    if not (found := views(call.txn, call.session.board_id, _named(call, [task_id]))):
        raise NotFound(f"You have no task {task_id}.")
    texts = found[0].model_dump(include={"status", "goal", "result", "reason", "metadata", "parents"})
    return Subtasks.model_validate(
        {"tasks": [], "mission": None, **briefs.part_of(texts, offset, "list_tasks")}
    )


def _among(task_ids: Collection[UUID]) -> ColumnElement[bool]:
    return Subtask.id.in_(select(func.unnest(literal(list(task_ids), ARRAY(Uuid)))))


def _named(call: Call, task_ids: Collection[UUID] | None) -> ColumnElement[bool]:
    """The coordinator may name any task of its tree."""
    session = call.session
    if not task_ids:
        return Subtask.spawner_id == session.id
    within_reach = Subtask.board_id == session.id if session.is_root else Subtask.spawner_id == session.id
    return within_reach & _among(task_ids)


def _listing(call: Call, which: ColumnElement[bool]) -> Subtasks:
    session = call.session
    mission = missions.latest(call.txn, session.id) if session.playbook else None
    tasks = views(call.txn, session.board_id, which)
    return Subtasks(tasks=tasks, mission=missions.view(call.txn, mission) if mission else None)
