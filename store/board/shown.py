"""Which notes each reader of a rolling board was shown, so that it hears if one proves wrong."""

from collections.abc import Collection, Iterable
from uuid import UUID

from sqlalchemy import Connection, any_, bindparam, delete, select, text

from fanboard_domain.board.notes import ChangeKind, NoteStatus, NoteType
from fanboard_domain.board.render import NumberedChange, note_ids_in
from store.board import boards, topics
from store.board.tables import ShownNote, TopicNote
from store.db.tables import Note
from store.db.transaction import Call

TO_READER = select(ShownNote.note_id).where(ShownNote.session_id == bindparam("reader"))

_AMONG = TO_READER.where(ShownNote.note_id == any_(bindparam("notes")))
_RECORD = text("""
    INSERT INTO shown_notes (session_id, note_id)
    SELECT * FROM unnest(CAST(:readers AS uuid[]), CAST(:notes AS bigint[])) ON CONFLICT DO NOTHING
""")
_WRONG_HERE = select(*boards.NOTE).where(
    Note.board_id == bindparam("board"),
    Note.id.in_(TO_READER),
    Note.type != NoteType.CLAIM,
    Note.corrected_by.is_not(None) | (Note.status == NoteStatus.RETRACTED),
)


def record(connection: Connection, shown: Iterable[tuple[UUID, int]]) -> None:
    """Each is a reader and a note."""
    if pairs := sorted(shown):
        readers, notes = zip(*pairs, strict=True)
        connection.execute(_RECORD, {"readers": list(readers), "notes": list(notes)})


def among(connection: Connection, reader_id: UUID, note_ids: Collection[int]) -> set[int]:
    asked = {"reader": reader_id, "notes": list(note_ids)}
    return set(connection.scalars(_AMONG, asked) if note_ids else ())


def not_yet_recorded(call: Call, rendered: str) -> list[tuple[UUID, int]]:
    """The notes in a tool's answer, as `record` takes them. A fixed board keeps no such record."""
    reader, note_ids = call.session, set(note_ids_in(rendered))
    if not (note_ids and boards.policy_of(call.txn, reader.board_id).is_rolling):
        return []
    return [(reader.id, note_id) for note_id in note_ids - among(call.connection, reader.id, note_ids)]


def withdrawn_here(connection: Connection, reader_id: UUID, board_id: UUID) -> list[NumberedChange]:
    """Those of its own board that have been corrected or retracted, newest first."""
    rows = connection.execute(_WRONG_HERE.order_by(Note.id.desc()), {"reader": reader_id, "board": board_id})
    return [NumberedChange(0, ChangeKind(note.status), note) for note in map(boards.stored_note, rows)]


def take_withdrawn_elsewhere(connection: Connection, reader_id: UUID, board_id: UUID) -> list[NumberedChange]:
    """Those of the topic's other boards that have ended. Each is given once."""
    ended = TopicNote.ended_at.is_not(None) & (TopicNote.board_id != board_id)
    told = delete(ShownNote).where(
        ShownNote.session_id == reader_id, ShownNote.note_id == TopicNote.id, ended
    )
    rows = connection.execute(told.returning(*topics.WITHOUT_EVIDENCE.selected_columns))
    return [NumberedChange(0, ChangeKind(note.status), note) for note in map(topics.as_note, rows)]
