"""An operator's actions. Each checks under the board's lock that its subject is as the page showed it."""

from sqlalchemy import update

from fanboard_domain import operations
from fanboard_domain.board.notes import NoteStatus
from fanboard_domain.board.sharing import OneNote
from fanboard_domain.dashboard.actions import (
    Acted,
    ActedOnFailures,
    ActOnFailures,
    ActOnJob,
    ActOnMission,
    ActOnTask,
)
from fanboard_domain.dashboard.fanouts import Need
from fanboard_domain.errors import Conflict, Invalid
from fanboard_domain.missions.missions import Control, RunCommand
from fanboard_domain.sessions.sessions import EndSession
from fanboard_domain.work.steering import AcceptTask, PauseJob, ResumeJob, RetryTasks
from fanboard_domain.work.subtasks import CancelTask, SubtaskStatus, UnblockTask
from fanboard_domain.work.usage import Budget
from store.board.notes import retract_note
from store.dashboard import fanouts, notes, task_search
from store.dashboard.task import situation_of
from store.dashboard.tasks import Tasks, has_status
from store.db.tables import Board, Note
from store.db.transaction import Call
from store.missions import commands, missions
from store.sessions import endings
from store.work import operator_messages, pausing, steering, subtasks
from store.work.tables import Subtask


def act_on_task(call: Call, request: ActOnTask) -> Acted:
    task = steering.task_of(call, request.task_id)
    situation_of(task, Tasks.of(call.txn, task.board_id)).require_version(request.version)
    match request.action:
        case "unblock" | "send_back":
            if request.text is None and not (request.action == "send_back" and task.doubts):
                raise Invalid("Write an answer for the worker.")
            subtasks.unblock_task(call, UnblockTask(task_id=task.id, additional_context=request.text))
        case "accept":
            steering.accept_task(call, AcceptTask(task_id=task.id))
        case "cancel":
            reason = request.text or "Cancelled by the operator."
            subtasks.cancel_task(call, CancelTask(task_id=task.id, reason=reason))
        case "retry":
            if task.status == SubtaskStatus.BLOCKED:
                raise Conflict("Nothing was done, because the task now asks a question. Unblock it instead.")
            if request.text:
                steering.tell_task(
                    call, operations.TELL_TASK.parse({"task_id": task.id, "text": request.text})
                )
            steering.retry_tasks(call, RetryTasks(task_id=task.id))
    return Acted()


def act_on_failures(call: Call, request: ActOnFailures) -> ActedOnFailures:
    counted = has_status(SubtaskStatus.FAILED) & (Subtask.ended_at <= request.as_of)
    which = counted & task_search.matching(call.session.board_id, request)
    told = operator_messages.add_to_stopped(call.txn, which, request.text) if request.text else 0
    reopened = len(steering.reopen(call, which).task_ids) if request.retry else 0
    return ActedOnFailures(told=told, reopened=reopened)


def act_on_job(call: Call, request: ActOnJob) -> Acted:
    if pausing.job_of(call).id != call.session.id:
        raise Conflict(f"Session {call.session.id} is an attempt, and not its job.")
    if not call.session.is_active:
        raise Conflict("Nothing was done, because the job has ended.")
    match request.control:
        case "pause":
            pausing.pause_job(call, PauseJob())
        case "resume":
            budget = Budget.read(request.budget) if request.budget else None
            if why := pausing.resume_job(call, ResumeJob(budget=budget)).paused:
                raise Conflict(f"{why} Give a larger one.")
        case "cancel":
            endings.end_session(call, EndSession(status="cancelled", reason="Its job was cancelled."))
    return Acted()


def act_on_mission(call: Call, request: ActOnMission) -> Acted:
    latest = missions.latest(call.txn, call.session.id)
    if latest and latest.id != request.mission_id:
        raise Conflict("Nothing was done, because that mission has ended and another has started since.")
    is_resuming = latest and request.control is Control.RESUME
    if is_resuming and fanouts.describe(call.txn, call.session.id).need is Need.NO_COORDINATOR:
        raise Conflict(f"No process runs this mission. Run `fanboard mission --resume {call.session.id}`.")
    commands.run_command(call, RunCommand(text=f"/mission {request.control}"))
    return Acted()


def dismiss(call: Call, _: operations.Nothing) -> Acted:
    """It puts aside only an ending that has come already."""
    call.connection.execute(
        update(Board).where(Board.id == call.session.board_id).values(dismissed_at=call.txn.now)
    )
    return Acted()


def retract(call: Call, request: OneNote) -> Acted:
    """The tool succeeds for a note that has already gone. A person who is told so would believe it."""
    for note in notes.newest(call.txn, call.session.board_id, Note.id == request.note_id, 1):
        if note.status is not NoteStatus.ACTIVE:
            raise Conflict(f"Nothing was done, because n{note.id} is already {note.status}.")
    retract_note(call, request)
    return Acted()
