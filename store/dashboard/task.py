"""One task in full."""

from collections.abc import Collection
from uuid import UUID

from sqlalchemy import case, select

from fanboard_domain.dashboard.actions import Situation
from fanboard_domain.dashboard.fanouts import TaskLink
from fanboard_domain.dashboard.work import (
    MAX_LISTED,
    Answer,
    AttemptInFull,
    DashboardTask,
    ShowTask,
    TaskSummary,
)
from fanboard_domain.work.attempts import Ending
from fanboard_domain.work.subtasks import SubtaskStatus
from fanboard_domain.work.usage import Usage
from fanboard_domain.work.watching import FindSubtask
from store.dashboard import notes, rejections
from store.dashboard.truncation import TASK_TITLE
from store.dashboard.work import WITHOUT_TEXTS
from store.db.tables import Note
from store.db.transaction import Call, Transaction
from store.work import operator_messages, steering, transitions, watching
from store.work.tables import Attempt, Subtask, Unblocking


def show_task(call: Call, request: ShowTask) -> DashboardTask:
    txn, board_id, task = call.txn, call.session.board_id, steering.task_of(call, request.task_id)
    held = transitions.held(txn, board_id)
    runs = watching.find_subtask(call, FindSubtask(task=str(task.id), group_id=board_id)).runs
    attempt_ids, labels = [run.session_id for run in runs], [run.label for run in runs if run.label]
    chosen = request.attempt_id if request.attempt_id in attempt_ids else task.session_id
    standing = call.connection.execute(WITHOUT_TEXTS.where(Subtask.id == task.id)).one()._asdict()
    own_notes = notes.newest(txn, board_id, Note.writer_id.in_(attempt_ids), MAX_LISTED)
    situation = situation_of(task, held)
    return DashboardTask(
        now=txn.now,
        task=TaskSummary(
            **standing,
            **dict(Usage.total(runs)),
            goal=task.goal,
            reason=task.reason,
            held_by=held.get(task.id, []),
        ),
        version=situation.version,
        dropped=_links(txn, situation.lost_parents),
        context=task.context,
        result=task.result,
        metadata=task.result_metadata,
        agent_type=task.agent_type,
        answers=_answers(txn, task.id),
        messages=operator_messages.of_task(txn, task.id),
        runs=runs,
        attempt=chosen and _attempt(txn, task, chosen),
        notes=notes.shown(txn, board_id, own_notes),
        rejections=rejections.by_writer(txn, board_id, labels),
    )


def situation_of(task: transitions.Task, held: dict[UUID, list[UUID]]) -> Situation:
    lost = tuple(parent for parent in held.get(task.id, ()) if parent not in held)
    return Situation(SubtaskStatus(task.status), task.reason, lost)


def _attempt(txn: Transaction, task: transitions.Task, attempt_id: UUID) -> AttemptInFull:
    record = select(
        Attempt.summary, Attempt.check_run, case((Attempt.ending == Ending.DONE, task.landed_commit))
    ).where(Attempt.session_id == attempt_id)
    report, check, commit = txn.connection.execute(record).first() or (None, None, None)
    return AttemptInFull(id=attempt_id, report=report, check=check, commit=commit)


def _answers(txn: Transaction, task_id: UUID) -> list[Answer]:
    latest = select(Unblocking).where(Unblocking.subtask_id == task_id).order_by(Unblocking.id.desc())
    return [
        Answer.model_validate({**row._mapping, "dropped": _links(txn, row.dropped_parents)})
        for row in txn.connection.execute(latest.limit(MAX_LISTED)).all()
    ]


def _links(txn: Transaction, task_ids: Collection[UUID]) -> list[TaskLink]:
    titled = select(Subtask.id, TASK_TITLE).where(Subtask.id.in_(task_ids)).order_by(Subtask.position)
    return [TaskLink(**row._asdict()) for row in txn.connection.execute(titled)] if task_ids else []
