"""A whole tree's subtasks and attempts."""

from sqlalchemy import select

from fanboard_domain import operations
from fanboard_domain.dashboard import MAX_ROWS, AttemptSummary, DashboardWork, TaskSummary
from store.dashboard.truncation import truncated
from store.db.tables import Session
from store.db.transaction import Call
from store.missions import missions
from store.work import transitions
from store.work.tables import Subtask

_TASKS = (
    select(
        *(Subtask.id, Subtask.status, Subtask.verifier, Subtask.parents, Subtask.spawner_id),
        *(Subtask.attempts, Subtask.max_attempts),
        truncated(Subtask.goal),
        truncated(Subtask.reason),
    )
    .order_by(Subtask.position.desc())
    .limit(MAX_ROWS)
)
_ATTEMPTS = (
    select(
        *(Session.id, Session.label, Session.status, Session.created_at, Session.ended_at),
        Session.subtask_id.label("task_id"),
        truncated(Session.outcome),
    )
    .where(Session.subtask_id.is_not(None))
    .order_by(Session.created_at.desc(), Session.label)
    .limit(MAX_ROWS)
)


def show_work(call: Call, _: operations.Nothing) -> DashboardWork:
    txn, board_id = call.txn, call.session.board_id
    mission, held = missions.latest(txn, board_id), transitions.held(txn, board_id)
    tasks = call.connection.execute(_TASKS.where(Subtask.board_id == board_id)).all()
    attempts = call.connection.execute(_ATTEMPTS.where(Session.board_id == board_id)).all()
    return DashboardWork(
        now=txn.now,
        mission=missions.view(txn, mission) if mission else None,
        tasks=[TaskSummary(**task._asdict(), held_by=held.get(task.id, [])) for task in reversed(tasks)],
        attempts=[AttemptSummary(**attempt._asdict()) for attempt in reversed(attempts)],
    )
