"""A whole fan-out's tasks and attempts."""

from typing import Any
from uuid import UUID

from sqlalchemy import Select, case, func, select

from fanboard_domain.dashboard.stretches import leave_out_known
from fanboard_domain.dashboard.work import (
    LATEST_NOTES,
    MAX_ROWS,
    AttemptSummary,
    DashboardWork,
    ShowWork,
    TaskSummary,
)
from fanboard_domain.work.subtasks import SubtaskStatus
from fanboard_domain.work.usage import Usage
from store.dashboard import fanouts, notes
from store.dashboard.truncation import TASK_REASON, truncated
from store.db.tables import Session
from store.db.transaction import Call
from store.missions import missions
from store.work import transitions, watching
from store.work.tables import Attempt, Subtask

_AWAITS_CHECK = (
    (Subtask.status == SubtaskStatus.RUNNING)
    & Attempt.has_check
    & (Attempt.check_is_next | Attempt.summary.is_not(None))
)
_IS_DELAYED = (Subtask.status == SubtaskStatus.READY) & (Subtask.available_at > func.now())
WITHOUT_TEXTS: Select[*tuple[Any, ...]] = select(
    *(Subtask.id, Subtask.name, Subtask.status, Subtask.verifier, Subtask.parents, Subtask.spawner_id),
    *(Subtask.attempts, Subtask.max_attempts, Subtask.checked, Subtask.landed_commit.label("commit")),
    _AWAITS_CHECK.is_(True).label("awaits_check"),
    case((_IS_DELAYED, Subtask.available_at)).label("delayed_until"),
).outerjoin_from(Subtask, Attempt, Attempt.session_id == Subtask.session_id)
# If there are too many, these are the last to be left out, however old they are.
_MATTERS = Subtask.status.in_([SubtaskStatus.BLOCKED, SubtaskStatus.FAILED, SubtaskStatus.RUNNING])
_TASKS = (
    WITHOUT_TEXTS.add_columns(truncated(Subtask.goal), TASK_REASON, Subtask.position)
    .order_by(_MATTERS.desc(), Subtask.position.desc())
    .limit(MAX_ROWS)
)
_ATTEMPTS = (
    select(
        *(Session.id, Session.label, Session.status, Session.created_at, Session.ended_at, Attempt.ending),
        Session.subtask_id.label("task_id"),
    )
    .outerjoin_from(Session, Attempt)
    .where(Session.subtask_id.is_not(None))
    .order_by(Session.created_at.desc(), Session.label)
    .limit(MAX_ROWS)
)


def show_work(call: Call, request: ShowWork) -> DashboardWork:
    txn, board_id = call.txn, call.session.board_id
    mission, held = missions.latest(txn, board_id), transitions.held(txn, board_id)
    spent: dict[UUID | None, Usage] = watching.spending(txn, board_id, is_mission=mission is not None)
    task_rows = call.connection.execute(_TASKS.where(Subtask.board_id == board_id)).all()
    attempt_rows = call.connection.execute(_ATTEMPTS.where(Session.board_id == board_id)).all()
    all_tasks = [
        TaskSummary(**task._asdict(), **dict(spent.get(task.id, {})), held_by=held.get(task.id, []))
        for task in sorted(task_rows, key=lambda task: task.position)
    ]
    all_attempts = [AttemptSummary(**attempt._asdict()) for attempt in reversed(attempt_rows)]
    known = set(request.known.split("."))
    tasks, task_stretches = leave_out_known(all_tasks, known)
    attempts, attempt_stretches = leave_out_known(all_attempts, known)
    branch = select(func.min(Subtask.merge_into)).where(Subtask.board_id == board_id)
    return DashboardWork(
        now=txn.now,
        fanout=fanouts.describe(txn, board_id),
        mission=missions.view(txn, mission) if mission else None,
        merge_into=call.connection.scalar(branch),
        spent=Usage.total(spent.values()),
        tasks=tasks,
        task_stretches=task_stretches,
        attempts=attempts,
        attempt_stretches=attempt_stretches,
        notes=notes.shown(txn, board_id, notes.newest(txn, board_id, notes.is_live(txn), LATEST_NOTES)),
    )
