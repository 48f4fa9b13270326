"""One task in full."""

from collections.abc import Collection
from uuid import UUID

from sqlalchemy import any_, case, literal, select

from fanboard_domain.dashboard.actions import Situation
from fanboard_domain.dashboard.fanouts import TaskLink
from fanboard_domain.dashboard.tasks import MAX_LISTED, Answer, AttemptInFull, DashboardTask, ShowTask
from fanboard_domain.work.attempts import CheckRun, Ending
from fanboard_domain.work.causes import trouble_lines
from fanboard_domain.work.subtasks import SubtaskStatus
from fanboard_domain.work.watching import MAX_ATTEMPTS_LISTED
from store.dashboard import notes, rejections
from store.dashboard.tasks import Tasks
from store.dashboard.truncation import TASK_TITLE
from store.db.tables import Note, Session
from store.db.transaction import Call, Transaction
from store.work import operator_messages, steering, transitions, watching
from store.work.tables import Attempt, Subtask, Unblocking


def show_task(call: Call, request: ShowTask) -> DashboardTask:
    txn, board_id, task = call.txn, call.session.board_id, steering.task_of(call, request.task_id)
    tasks, runs = Tasks.of(txn, board_id), watching.runs_of(txn, [task.id])[task.id][-MAX_ATTEMPTS_LISTED:]
    attempt_ids, labels = [run.session_id for run in runs], [run.label for run in runs if run.label]
    chosen = request.attempt_id if request.attempt_id in attempt_ids else task.session_id
    own_notes = notes.newest(txn, board_id, Note.writer_id.in_(attempt_ids), MAX_LISTED)
    spawner = call.connection.scalar(select(Session.subtask_id).where(Session.id == task.spawner_id))
    (summary,) = tasks.summaries([task.id])
    return DashboardTask(
        now=txn.now,
        task=summary.model_copy(update={"goal": task.goal, "reason": task.reason}),
        version=situation_of(task, tasks).version,
        doubts=task.doubts or [],
        dropped=tasks.related(tasks.lost_parents(task.id)),
        further_up=tasks.related(_further_up(tasks, task.id)),
        spawner=tasks.related([spawner] if spawner else []),
        needs=tasks.related(task.parents),
        needed_by=tasks.related(tasks.ids(literal(task.id) == any_(Subtask.parents))),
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


def situation_of(task: transitions.Task, tasks: Tasks) -> Situation:
    doubted_attempt = task.session_id if task.doubts else None
    return Situation(
        SubtaskStatus(task.status), task.reason, doubted_attempt, tuple(tasks.lost_parents(task.id))
    )


def _further_up(tasks: Tasks, task_id: UUID) -> list[UUID]:
    """The failed and cancelled tasks that hold its parents, however far up they are."""
    ancestors = [parent for parent in tasks.held.get(task_id, ()) if parent in tasks.held]
    met = set(ancestors)
    for ancestor in ancestors:
        ancestors += (new := [each for each in tasks.held.get(ancestor, ()) if each not in met])
        met.update(new)
    return [each for each in ancestors if each not in tasks.held]


def _attempt(txn: Transaction, task: transitions.Task, attempt_id: UUID) -> AttemptInFull:
    record = select(
        Attempt.summary, Attempt.check_run, case((Attempt.ending == Ending.DONE, task.landed_commit))
    ).where(Attempt.session_id == attempt_id)
    report, run, commit = txn.connection.execute(record).first() or (None, None, None)
    check = CheckRun.model_validate(run) if run else None
    trouble = next(iter(trouble_lines(check.output)), None) if check and not check.passed else None
    return AttemptInFull(id=attempt_id, report=report, check=check, trouble=trouble, commit=commit)


def _answers(txn: Transaction, task_id: UUID) -> list[Answer]:
    latest = select(Unblocking).where(Unblocking.subtask_id == task_id).order_by(Unblocking.id.desc())
    return [
        Answer.model_validate({**row._mapping, "dropped": _links(txn, row.dropped_parents)})
        for row in txn.connection.execute(latest.limit(MAX_LISTED)).all()
    ]


def _links(txn: Transaction, task_ids: Collection[UUID]) -> list[TaskLink]:
    titled = select(Subtask.id, TASK_TITLE).where(Subtask.id.in_(task_ids)).order_by(Subtask.position)
    return [TaskLink(**row._asdict()) for row in txn.connection.execute(titled)] if task_ids else []
