"""Reading the board, and retracting from it."""

from uuid import UUID

from fanboard_domain import operations
from fanboard_domain.board.board import StoredNote
from fanboard_domain.board.markers import with_inert_markers
from fanboard_domain.board.notes import ChangeKind, NoteStatus, NoteType
from fanboard_domain.board.paging import read_page, search_page
from fanboard_domain.board.policy import BoardMode
from fanboard_domain.board.render import NumberedChange, change_line, defused, window
from fanboard_domain.board.selection import matches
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
    SearchBoard,
)
from fanboard_domain.board.terms import terms_of
from fanboard_domain.errors import Forbidden, NotFound
from store.board import boards, evidence, topics
from store.board.search import Searchable
from store.db.tables import Note
from store.db.transaction import Call, Transaction

_CHANGES_A_PAGE = 500


def get_board(call: Call, _: operations.Nothing) -> BoardView:
    call.session.require_member()
    notes = boards.live_notes(call.txn, call.session.board_id)
    shown = window(notes, call.txn.now, call.txn.settings.board.read_tool_window_tokens)
    policy = boards.policy_of(call.txn, call.session.board_id)
    return BoardView(
        group_id=call.session.board_id,
        notes=[note.view() for note in notes],
        render=shown.text,
        mode=BoardMode.ROLLING if policy.is_rolling else BoardMode.FIXED,
        topic=policy.topic.name if policy.topic else None,
    )


def list_changes(call: Call, request: ListChanges) -> BoardChanges:
    """The API does the waiting."""
    call.session.require_member()
    txn, board_id = call.txn, call.session.board_id
    if request.after is None:
        last = boards.last_change(txn, board_id)
        changes = [NumberedChange(last, ChangeKind.ADDED, note) for note in boards.live_notes(txn, board_id)]
    else:
        changes = boards.changes_after(txn, [(board_id, request.after)], _CHANGES_A_PAGE)[board_id]
        last = changes[-1].number if changes else request.after
    return _as_changes(txn, changes, last)


def search_board(call: Call, request: SearchBoard) -> BoardChanges:
    """For people and programs: the matches as notes, and not as a page for a model."""
    call.session.require_member()
    txn, board_id = call.txn, call.session.board_id
    found, last = _search(txn, board_id, request.query, None), boards.last_change(txn, board_id)
    if found is None:
        notes = boards.live_notes(txn, board_id)
        found = [note for note in notes if matches(note.type, note.content, None, request.query)]
    return _as_changes(txn, [NumberedChange(last, ChangeKind.ADDED, note) for note in found], last)


def read_board(call: Call, request: ReadBoard) -> BoardPage:
    txn, board_id = call.txn, call.session.board_id
    tokens = txn.settings.board.read_tool_window_tokens
    if (ranked := _search(txn, board_id, request.query, request.types)) is not None:
        return search_page(ranked, request.cursor, txn.now, tokens)
    notes, policy = boards.live_notes(txn, board_id), boards.policy_of(txn, board_id)
    older = Searchable.of(txn, board_id, policy).size - len(notes) if policy.is_rolling else 0
    return read_page(notes, request, txn.now, tokens, older)


def expand_note(call: Call, request: OneNote) -> Expanded:
    txn, board_id = call.txn, call.session.board_id
    topic = boards.policy_of(txn, board_id).topic
    remembered = topics.load(txn, topic, [request.note_id])
    note = remembered[0] if remembered else _find(call, request)
    if note.ref is None:
        raise NotFound(f"Note n{note.id} has no ref, so there is nothing more to it.")
    if topic and remembered:
        detail = topics.evidence_of(txn, topic, note.id)
    else:
        detail = evidence.expansions(call.connection, call.caller.tenant_id, board_id, [note]).get(note.id)
    if detail is None:
        raise NotFound(f"What note n{note.id} points to has been deleted.")
    return Expanded(note_id=note.id, kind=note.ref.kind, detail=with_inert_markers(defused(detail)))


def retract_note(call: Call, request: OneNote) -> Retracted:
    """Retracting a note that is already gone succeeds, and says how it went."""
    writer, note = call.writer, _find(call, request)
    if note.writer_id != writer.id and not writer.is_root:
        raise Forbidden(f"Only {note.writer_label}, who wrote n{note.id}, or the coordinator may retract it.")
    if note.status is NoteStatus.ACTIVE:
        withdraw(call.txn, writer.board_id, note, caused_by=writer.id)
    return Retracted(note_id=note.id, status=note.status)


def withdraw(txn: Transaction, board_id: UUID, note: StoredNote, *, caused_by: UUID | None) -> None:
    """Retract an active note, under its board's lock."""
    policy = boards.policy_of(txn, board_id)
    boards.withdraw(txn, board_id, [note], NoteStatus.RETRACTED, policy=policy, caused_by=caused_by)


def _find(call: Call, request: OneNote) -> StoredNote:
    if note := boards.find_note(call.txn, call.session.board_id, Note.id == request.note_id):
        return note
    raise NotFound(f"This board has no note n{request.note_id}.")


def _search(
    txn: Transaction, board_id: UUID, query: str | None, types: list[NoteType] | None
) -> list[StoredNote] | None:
    """None if the board has no index, or the query nothing to look up in it."""
    if query and terms_of(query) and (policy := boards.policy_of(txn, board_id)).is_rolling:
        return Searchable.of(txn, board_id, policy).search(query, types or ())
    return None


def _as_changes(txn: Transaction, changes: list[NumberedChange], last: int) -> BoardChanges:
    shown = [BoardChange(kind=c.kind, note=c.note.view(), line=change_line(c, txn.now)) for c in changes]
    return BoardChanges(changes=shown, last=last)
