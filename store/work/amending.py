"""Changing a job after it was loaded: its file has been edited, or a task's work was taken off the branch."""

import re
from uuid import UUID, uuid4

from sqlalchemy import bindparam, select, update

from fanboard_domain.errors import Conflict
from fanboard_domain.messages import ready_wakeup
from fanboard_domain.work.jobs import Amended, AmendJob, DropTask, JobTask, NewJob, parents_first
from fanboard_domain.work.rules import JobRules
from fanboard_domain.work.steering import Retried
from fanboard_domain.work.subtasks import SubtaskStatus
from store.db.tables import Board
from store.db.transaction import Call
from store.work import audits, job_roots, jobs, pausing, steering, transitions
from store.work.tables import Subtask

_EDITABLE = [name for name in JobTask.model_fields if name not in ("name", "after", "max_attempts")]
# The names of tasks from a file that gives none. They shift when a line is put in or taken out.
_BY_PLACE = re.compile(r"task-\d+")
_DROPPED = "Its work was dropped from the branch."


def amend_job(call: Call, request: AmendJob) -> Amended:
    """Tasks match by name. One that is done, or that the request lacks, stays as it is."""
    txn, job = call.txn, pausing.job_of(call)
    known = {
        task.name: task for task in txn.connection.execute(select(Subtask).where(Subtask.board_id == job.id))
    }
    whole = NewJob.parse_with(JobRules.model_validate(job.rules), request.tasks)
    new = [task for task in parents_first(whole.tasks) if task.name not in known]
    jobs.require_loadable(txn, job.tenant_id, whole, len(known) + len(new))
    ids = {name: task.id for name, task in known.items()} | {task.name: uuid4() for task in new}
    edited = _edits(whole.tasks, known, ids)
    if edited:
        txn.connection.execute(update(Subtask).where(Subtask.id == bindparam("task")), edited)
    if new:
        done = {name for name, task in known.items() if task.status == SubtaskStatus.DONE}
        jobs.add_tasks(txn, job.tenant_id, job.id, whole, new, ids, done)
        txn.connection.execute(update(Board).where(Board.id == job.id).values(spawned=len(ids)))
        if any(done.issuperset(task.after) for task in new):
            job_roots.reopen(txn, job.id)
        txn.effects.wakeups.add(ready_wakeup(job.tenant_id))
    return Amended(added=len(new), edited=len(edited), unlisted=len(ids) - len(whole.tasks))


def drop_task(call: Call, request: DropTask) -> Retried:
    task = steering.task_of(call, request.task_id)
    if task.status != SubtaskStatus.DONE or not task.is_of_a_job:
        raise Conflict(f"Task {task.name or task.id} is not a job's task that is done.")
    audits.note_moved(call, request.moved)
    job_roots.reopen(call.txn, task.board_id)
    transitions.rewrite(call.txn, task, status=SubtaskStatus.BLOCKED, **transitions.NOT_DONE)
    transitions.cancel(call.txn, task.board_id, Subtask.id == task.id, _DROPPED)
    return Retried(task_ids=[task.id])


def _edits(
    tasks: list[JobTask], known: dict[str, transitions.Task], ids: dict[str, UUID]
) -> list[dict[str, object]]:
    edits, goals = [], {row.goal for row in known.values()}
    for task in tasks:
        row = known.get(task.name)
        is_in_doubt = (
            row and row.goal != task.goal and (row.status == SubtaskStatus.DONE or task.goal in goals)
        )
        if is_in_doubt and _BY_PLACE.fullmatch(task.name):
            raise Conflict(
                f"{task.name} is named by its place, and has another goal. Add new tasks at the end."
            )
        if row is None or row.status == SubtaskStatus.DONE:
            continue
        if not {ids[name] for name in task.after}.issubset(row.parents):
            raise Conflict(f"Task {task.name!r} cannot come after more than it was loaded with. Rename it.")
        columns = task.model_dump(include={*_EDITABLE})
        if any(getattr(row, name) != value for name, value in columns.items()):
            edits.append({"task": row.id, **columns})
    return edits
