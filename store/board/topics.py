"""What a topic remembers. A board writes here under its own lock, and never takes another board's."""

from collections.abc import Collection, Mapping, Sequence
from datetime import timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import (
    ARRAY,
    BigInteger,
    ColumnElement,
    Connection,
    Row,
    any_,
    bindparam,
    delete,
    literal,
    select,
    update,
)

from fanboard_domain.board.board import StoredNote
from fanboard_domain.board.notes import NoteStatus, NoteType, read_ref
from fanboard_domain.board.policy import Topic
from fanboard_domain.board.render import origin_of
from store.board import evidence, term_index
from store.board.tables import TopicNote
from store.db.bulk import BulkInsert
from store.db.tables import Session
from store.db.transaction import Transaction

_COPIED = ["id", "writer_id", "writer_label", "type", "content", "digest", "ref", "corrects", "created_at"]
_add = BulkInsert(TopicNote, [*_COPIED, "tenant_id", "topic", "board_id", "origin", "evidence"])
_END = update(TopicNote).where(TopicNote.id == bindparam("note_id"), TopicNote.ended_at.is_(None))
WITHOUT_EVIDENCE = select(*(column for column in TopicNote.__table__.c if column.name != "evidence"))


def standing_in_tenant(txn: Transaction, tenant_id: UUID) -> ColumnElement[bool]:
    """Retention applies when a note is read, whether or not the sweeper has been."""
    oldest = txn.now - timedelta(days=txn.settings.board.topic_retention_days)
    return (TopicNote.tenant_id == tenant_id) & TopicNote.ended_at.is_(None) & (TopicNote.created_at > oldest)


def standing(txn: Transaction, topic: Topic) -> ColumnElement[bool]:
    return standing_in_tenant(txn, topic.tenant_id) & (TopicNote.topic == topic.name)


def load(txn: Transaction, topic: Topic | None, note_ids: Collection[int]) -> list[StoredNote]:
    if not (topic and note_ids):
        return []
    found = WITHOUT_EVIDENCE.where(
        standing(txn, topic), TopicNote.id == any_(literal(list(note_ids), ARRAY(BigInteger)))
    )
    return [as_note(row) for row in txn.connection.execute(found)]


def newest(txn: Transaction, topic: Topic, other_than_board: UUID, most: int) -> list[StoredNote]:
    found = WITHOUT_EVIDENCE.where(standing(txn, topic), TopicNote.board_id != other_than_board)
    return [as_note(row) for row in txn.connection.execute(found.order_by(TopicNote.id.desc()).limit(most))]


def evidence_of(txn: Transaction, topic: Topic, note_id: int) -> str | None:
    return txn.connection.scalar(
        select(TopicNote.evidence).where(standing(txn, topic), TopicNote.id == note_id)
    )


def remember(txn: Transaction, topic: Topic, board_id: UUID, notes: Sequence[StoredNote]) -> None:
    """A text that an earlier run posted too is kept once, with the later date and the latest evidence."""
    if not notes:
        return
    connection = txn.connection
    repeated = standing(txn, topic) & TopicNote.digest.in_([note.digest for note in notes])
    replacing = delete(TopicNote).where(repeated)
    earlier = connection.execute(
        replacing.returning(TopicNote.id, TopicNote.digest, TopicNote.ref, TopicNote.evidence)
    ).all()
    term_index.leave_topic(connection, [row.id for row in earlier])
    inherited = {row.digest: {"ref": row.ref, "evidence": row.evidence} for row in earlier}
    excerpts = evidence.expansions(connection, topic.tenant_id, board_id, notes)
    origin = origin_of(board_id, connection.scalar(select(Session.title).where(Session.id == board_id)))
    common = {"tenant_id": topic.tenant_id, "topic": topic.name, "board_id": board_id, "origin": origin}
    rows = [
        {
            **common,
            **{name: getattr(note, name) for name in _COPIED},
            **({"evidence": excerpts.get(note.id)} if note.ref else inherited.get(note.digest, {})),
        }
        for note in notes
    ]
    _add(connection, rows)


def end(txn: Transaction, corrected_by: Mapping[int, int | None]) -> None:
    """By note: its correction, or None if it was retracted. Most are in no topic, and nothing happens."""
    if corrected_by:
        endings = [
            {"note_id": old, "corrected_by": new, "ended_at": txn.now}
            for old, new in sorted(corrected_by.items())
        ]
        txn.connection.execute(_END, endings)


def end_twins(txn: Transaction, topic: Topic, wrong: StoredNote) -> None:
    """The topic keeps one note of a text, which may be another run's."""
    twins = update(TopicNote).where(standing(txn, topic), TopicNote.digest == wrong.digest)
    ending = twins.values(ended_at=txn.now, corrected_by=wrong.corrected_by).returning(TopicNote.id)
    term_index.leave_topic(txn.connection, txn.connection.scalars(ending).all())


def forget(connection: Connection, which: ColumnElement[bool]) -> int:
    """Gives how many of them stood."""
    gone = connection.execute(
        delete(TopicNote).where(which).returning(TopicNote.id, TopicNote.ended_at)
    ).all()
    term_index.remove(connection, [note.id for note in gone])
    return sum(note.ended_at is None for note in gone)


def as_note(row: Row[*tuple[Any, ...]]) -> StoredNote:
    ending = NoteStatus.SUPERSEDED if row.corrected_by else NoteStatus.RETRACTED
    plain = {*_COPIED, "corrected_by", "older_than", "origin", "ended_at"} - {"type", "ref"}
    return StoredNote(
        **{name: getattr(row, name) for name in plain},
        type=NoteType(row.type),
        ref=read_ref(row.ref),
        status=ending if row.ended_at else NoteStatus.ACTIVE,
        key=None,
        posted_at=row.created_at,
        expires_at=None,
    )
