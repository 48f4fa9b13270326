"""Reading the board, and retracting from it."""

from fanboard_domain import operations
from fanboard_domain.board.board import Board, StoredNote
from fanboard_domain.board.notes import ChangeKind, NoteStatus
from fanboard_domain.board.paging import read_page
from fanboard_domain.board.render import NumberedChange, change_line, window
from fanboard_domain.board.sharing import (
    BoardChange,
    BoardChanges,
    BoardPage,
    BoardView,
    Expanded,
    ListChanges,
    OneNote,
    ReadBoard,
    Retracted,
)
from fanboard_domain.errors import Forbidden, NotFound
from store.board import boards, evidence
from store.db.tables import Note
from store.db.transaction import Call

_CHANGES_A_PAGE = 500


def get_board(call: Call, _: operations.Nothing) -> BoardView:
    call.session.require_member()
    notes = boards.live_notes(call.txn, call.session.board_id)
    shown = window(notes, call.txn.now, call.txn.settings.board.read_tool_window_tokens)
    return BoardView(group_id=call.session.board_id, notes=[note.view() for note in notes], render=shown.text)


def list_changes(call: Call, request: ListChanges) -> BoardChanges:
    """The API does the waiting."""
    call.session.require_member()
    txn, board_id = call.txn, call.session.board_id
    if request.after is None:
        last = boards.last_change(txn, board_id)
        changes = [NumberedChange(last, ChangeKind.ADDED, note) for note in boards.live_notes(txn, board_id)]
    else:
        changes = boards.changes_after(txn, board_id, [request.after], _CHANGES_A_PAGE)
        last = changes[-1].number if changes else request.after
    shown = [BoardChange(kind=c.kind, note=c.note.view(), line=change_line(c, txn.now)) for c in changes]
    return BoardChanges(changes=shown, last=last)


def read_board(call: Call, request: ReadBoard) -> BoardPage:
    notes = boards.live_notes(call.txn, call.session.board_id)
    return read_page(notes, request, call.txn.now, call.txn.settings.board.read_tool_window_tokens)


def expand_note(call: Call, request: OneNote) -> Expanded:
    note, session = _find(call, request), call.session
    if note.ref is None:
        raise NotFound(f"Note n{note.id} has no ref, so there is nothing more to it.")
    detail = evidence.excerpts(call.connection, session.tenant_id, session.board_id, [note.ref]).get(note.ref)
    if detail is None:
        raise NotFound(f"What note n{note.id} points to has been deleted.")
    return Expanded(note_id=note.id, kind=note.ref.kind, detail=detail)


def retract_note(call: Call, request: OneNote) -> Retracted:
    """Retracting a note that is already gone succeeds, and says how it went."""
    writer, note = call.writer, _find(call, request)
    if note.writer_id != writer.id and not writer.is_root:
        raise Forbidden(f"Only {note.writer_label}, who wrote n{note.id}, or the coordinator may retract it.")
    if note.status is NoteStatus.ACTIVE:
        board = Board([note], 1, call.txn.now, call.txn.settings.board)
        for live in board.notes:
            board.withdraw(live, NoteStatus.RETRACTED, caused_by=writer.id)
        boards.save(call.txn, writer.board_id, board)
    return Retracted(note_id=note.id, status=note.status)


def _find(call: Call, request: OneNote) -> StoredNote:
    if note := boards.find_note(call.txn, call.session.board_id, Note.id == request.note_id):
        return note
    raise NotFound(f"This board has no note n{request.note_id}.")
