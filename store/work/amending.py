"""Changing a job after it was loaded: its file has been edited, or a task's work was taken off the branch."""

import re
from uuid import UUID, uuid4

from sqlalchemy import any_, bindparam, select, update

from fanboard_domain.errors import Conflict
from fanboard_domain.messages import ready_wakeup
from fanboard_domain.work.jobs import Amended, AmendJob, DropTask, JobTask, NewJob, parents_first
from fanboard_domain.work.rules import JobRules
from fanboard_domain.work.steering import Retried
from fanboard_domain.work.subtasks import SubtaskStatus
from store.db.tables import Board, Session
from store.db.transaction import Call
from store.work import job_roots, jobs, pausing, steering, transitions
from store.work.tables import Subtask

_EDIT = update(Subtask).where(Subtask.id == bindparam("task"))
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
    _require_same_names(whole.tasks, known)
    done = {name for name, task in known.items() if task.status == SubtaskStatus.DONE}
    edited = _edits(whole.tasks, known, ids, done)
    if edited:
        txn.connection.execute(_EDIT, edited)
    if new:
        jobs.add_tasks(txn, job.tenant_id, job.id, whole, new, ids, done)
        txn.connection.execute(update(Board).where(Board.id == job.id).values(spawned=len(ids)))
    is_freed = any(edit["status"] == SubtaskStatus.READY for edit in edited)
    if is_freed or any(done.issuperset(task.after) for task in new):
        job_roots.reopen(txn, job.id)
        txn.effects.wakeups.add(ready_wakeup(job.tenant_id))
    outdated = sum(task.name in done and task.goal != known[task.name].goal for task in whole.tasks)
    return Amended(
        added=len(new), edited=len(edited), unlisted=len(ids) - len(whole.tasks), outdated=outdated
    )


def drop_task(call: Call, request: DropTask) -> Retried:
    """One that an audit has reopened is no longer done, and may still have had a commit."""
    txn, task = call.txn, steering.task_of(call, request.task_id)
    if task.status == SubtaskStatus.RUNNING or not task.is_of_a_job:
        raise Conflict(f"Task {task.name or task.id} is running, or is no job's task.")
    # Other jobs may land on the same branch.
    if moved := [{"task": each, "landed_commit": commit} for each, commit in request.moved.items()]:
        is_done = (Subtask.tenant_id == task.tenant_id) & Subtask.landed_commit.is_not(None)
        txn.connection.execute(_EDIT.where(is_done), moved)
    if txn.connection.scalar(select(Session.status).where(Session.id == task.board_id)) != "cancelled":
        job_roots.reopen(txn, task.board_id)
    unstarted = (Subtask.status == SubtaskStatus.READY) & Subtask.landing_session_id.is_(None)
    after_it = update(Subtask).where(Subtask.board_id == task.board_id, any_(Subtask.parents) == task.id)
    txn.connection.execute(after_it.where(unstarted).values(status=SubtaskStatus.TODO))
    transitions.rewrite(txn, task, status=SubtaskStatus.BLOCKED, **transitions.NOT_DONE)
    transitions.cancel(txn, task.board_id, Subtask.id == task.id, _DROPPED)
    return Retried(task_ids=[task.id])


def _require_same_names(tasks: list[JobTask], known: dict[str, transitions.Task]) -> None:
    """A task that the file now names in another way would be run twice, or would take another's place."""
    names_by_goal = {row.goal: name for name, row in known.items()}
    is_all_new = not any(task.name in known for task in tasks)
    for task in tasks:
        if (
            is_all_new
            and task.vars
            and (old := names_by_goal.get(task.goal))
            and known[old].vars == task.vars
        ):
            raise Conflict(f"The job has {task.name!r} already, as {old!r}. Name its tasks as before.")
        row = known.get(task.name)
        # A row with the same cells is the same row, whatever `--goal` now makes of it.
        if row is None or row.goal == task.goal or (task.vars and task.vars == row.vars):
            continue
        if _BY_PLACE.fullmatch(task.name) and (
            row.status == SubtaskStatus.DONE or task.goal in names_by_goal
        ):
            raise Conflict(
                f"{task.name} is named by its place, and has another goal. Add new tasks at the end."
            )


def _edits(
    tasks: list[JobTask], known: dict[str, transitions.Task], ids: dict[str, UUID], done: set[str]
) -> list[dict[str, object]]:
    edits, finished, listed = [], {ids[name] for name in done}, {ids[task.name] for task in tasks}
    for task in tasks:
        if (row := known.get(task.name)) is None or row.status == SubtaskStatus.DONE:
            continue
        if not (after := {ids[name] for name in task.after}).issubset(row.parents):
            raise Conflict(f"Task {task.name!r} cannot come after more than it was loaded with. Rename it.")
        # A file cannot name a parent that has left it, as an item does when it is ticked.
        parents = [parent for parent in row.parents if parent in after or parent not in listed]
        is_free = row.status == SubtaskStatus.TODO and finished.issuperset(parents)
        columns = task.model_dump(include={*_EDITABLE}) | {
            "parents": parents,
            "status": SubtaskStatus.READY if is_free else row.status,
            "max_attempts": max(task.max_attempts, min(row.attempts + 1, row.max_attempts)),
        }
        if any(getattr(row, name) != value for name, value in columns.items()):
            edits.append({"task": row.id, **columns})
    return edits
