"""An operator's actions. Each checks under the board's lock that its subject is as the page showed it."""

from fanboard_domain.board.notes import NoteStatus
from fanboard_domain.board.sharing import OneNote
from fanboard_domain.dashboard.actions import Acted, ActOnMission, ActOnTask
from fanboard_domain.errors import Conflict, Invalid
from fanboard_domain.missions.missions import RunCommand
from fanboard_domain.work.steering import RetryTasks
from fanboard_domain.work.subtasks import CancelTask, SubtaskStatus, UnblockTask
from store.board.notes import retract_note
from store.dashboard import notes
from store.dashboard.task import situation_of
from store.db.tables import Note
from store.db.transaction import Call
from store.missions import commands, missions
from store.work import steering, subtasks, transitions


def act_on_task(call: Call, request: ActOnTask) -> Acted:
    task = steering.task_of(call, request.task_id)
    situation_of(task, transitions.held(call.txn, task.board_id)).require_version(request.version)
    match request.action:
        case "unblock":
            if request.text is None:
                raise Invalid("Write an answer for the worker.")
            subtasks.unblock_task(call, UnblockTask(task_id=task.id, additional_context=request.text))
        case "cancel":
            reason = request.text or "Cancelled by the operator."
            subtasks.cancel_task(call, CancelTask(task_id=task.id, reason=reason))
        case "retry":
            if task.status == SubtaskStatus.BLOCKED:
                raise Conflict("Nothing was done, because the task now asks a question. Unblock it instead.")
            steering.retry_tasks(call, RetryTasks(task_id=task.id))
    return Acted()


def act_on_mission(call: Call, request: ActOnMission) -> Acted:
    latest = missions.latest(call.txn, call.session.id)
    if latest and latest.id != request.mission_id:
        raise Conflict("Nothing was done, because that mission has ended and another has started since.")
    commands.run_command(call, RunCommand(text=f"/mission {request.control}"))
    return Acted()


def retract(call: Call, request: OneNote) -> Acted:
    """The tool succeeds for a note that has already gone. A person who is told so would believe it."""
    for note in notes.newest(call.txn, call.session.board_id, Note.id == request.note_id, 1):
        if note.status is not NoteStatus.ACTIVE:
            raise Conflict(f"Nothing was done, because n{note.id} is already {note.status}.")
    retract_note(call, request)
    return Acted()
