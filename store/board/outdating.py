"""Keeping notes true to what has happened since: a change that landed, or a correction on another board."""

from collections.abc import Sequence
from uuid import UUID

from sqlalchemy import ARRAY, BigInteger, Connection, any_, literal, select, update

from fanboard_domain.board.notes import NoteStatus, NoteType
from fanboard_domain.board.relevance import naming_a_path
from fanboard_domain.board.terms import path_term
from store.board import boards, term_index, topics
from store.board.tables import TopicNote
from store.db.tables import Note
from store.db.transaction import Transaction

_NOTES_A_FILE = 1000
_BOARDS_AT_ONCE = 50
_CORRECTED_ELSEWHERE = (
    select(Note.board_id)
    .join(TopicNote, TopicNote.id == Note.id)
    .where(TopicNote.ended_at.is_not(None), boards.ACTIVE)
)


def mark_older_than(
    txn: Transaction, board_id: UUID, commit: str, paths: Sequence[str], author: UUID
) -> None:
    """Mark the notes that name a path which `commit` changed, but for its author's, who knew of it."""
    policy = boards.policy_of(txn, board_id)
    if not (policy.is_rolling and paths):
        return
    scopes = [board_id, policy.topic.scope] if policy.topic else [board_id]
    names = {path_term(path.rpartition("/")[2]) for path in paths}
    having = term_index.look_up(
        txn.connection, scopes, names, _NOTES_A_FILE, set(NoteType) - {NoteType.CLAIM}
    )
    note_ids = {note_id for found in having.values() for note_id in found}
    notes = boards.live_among(txn, board_id, note_ids) + topics.load(txn, policy.topic, note_ids)
    if older := [note.id for note in naming_a_path(notes, paths) if note.writer_id != author]:
        marked = any_(literal(older, ARRAY(BigInteger)))
        txn.connection.execute(
            update(Note).where(Note.board_id == board_id, Note.id == marked).values(older_than=commit)
        )
        txn.connection.execute(update(TopicNote).where(TopicNote.id == marked).values(older_than=commit))


def boards_corrected_elsewhere(connection: Connection) -> list[UUID]:
    return list(connection.scalars(_CORRECTED_ELSEWHERE.distinct().limit(_BOARDS_AT_ONCE)))


def apply_corrections(txn: Transaction, board_id: UUID) -> None:
    """Withdraw the notes that a member of another board of the topic has corrected."""
    asked = _CORRECTED_ELSEWHERE.with_only_columns(Note.id, TopicNote.corrected_by).where(
        Note.board_id == board_id
    )
    corrected_by = dict(txn.connection.execute(asked).all())
    notes = boards.live_among(txn, board_id, corrected_by)
    for note in notes:
        note.corrected_by = corrected_by[note.id]
    boards.withdraw(txn, board_id, notes, NoteStatus.SUPERSEDED)
