"""The sweeper's steps. Each is one bounded batch, and skips rows that another sweeper has in hand."""

from datetime import timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, Delete, case, delete, exists, select, tuple_, update

from fanboard_domain.board.notes import NoteStatus
from store.board import rejections, term_index
from store.board.boards import ACTIVE_CLAIM
from store.board.tables import NoteTerm, ShownNote, TopicNote
from store.db.tables import Base, Board, Event, Note, RequestRecord, Session, StoredReply
from store.db.transaction import Transaction

BATCH_ROWS = 2000
BATCH_BOARDS = 100
# A copy of a mutation is refused once its deadline has passed, so its record is no longer needed.
_REPLIES_KEPT = timedelta(minutes=1)


def boards_with_lapsed_claims(txn: Transaction, after: UUID) -> list[UUID]:
    """In the order of their ids."""
    lapsed = select(Note.board_id).where(ACTIVE_CLAIM, Note.expires_at <= txn.now, Note.board_id > after)
    return list(txn.connection.scalars(lapsed.distinct().order_by(Note.board_id).limit(BATCH_BOARDS)))


def boards_to_purge(txn: Transaction, after: UUID) -> list[UUID]:
    """Those whose root ended long enough ago, or is gone, in the order of their ids."""
    closed = select(Board.id).where(Board.closed_at <= txn.now - _kept(txn), Board.id > after)
    return list(txn.connection.scalars(closed.order_by(Board.id).limit(BATCH_BOARDS)))


def purge_board(txn: Transaction, board_id: UUID) -> int:
    """Under the board's lock. Returns how many rows went, which is 0 once it is clean."""
    connection, this_board = txn.connection, update(Board).where(Board.id == board_id)
    if statuses := connection.scalars(
        delete_some(Note, Note.board_id == board_id).returning(Note.status)
    ).all():
        connection.execute(
            this_board.values(active_notes=Board.active_notes - statuses.count(NoteStatus.ACTIVE))
        )
        return len(statuses)
    members = select(Session.id).where(Session.board_id == board_id)
    of_board = Event.session_id.in_(members) & Event.type.in_(["board.note", "board.update"])
    if purged := connection.execute(delete_some(Event, of_board)).rowcount:
        return purged
    for table, which in (
        (NoteTerm, NoteTerm.scope == board_id),
        (ShownNote, ShownNote.session_id.in_(members)),
    ):
        if purged := connection.execute(delete_some(table, which)).rowcount:
            return purged

    rejections.purge(txn, board_id)
    connection.execute(delete(Board).where(Board.id == board_id, ~members.exists()))
    # A member that is still active may write again, so the board comes up again after as long.
    still_active = exists().where(Session.board_id == board_id, Session.ended_at.is_(None))
    connection.execute(this_board.values(closed_at=case((still_active, txn.now))))
    return 0


def purge_dead_notes(txn: Transaction) -> int:
    return txn.connection.execute(delete_some(Note, Note.ended_at <= txn.now - _kept(txn))).rowcount


def purge_topic_notes(txn: Transaction) -> int:
    retention = timedelta(days=txn.settings.board.topic_retention_days)
    old = (TopicNote.created_at <= txn.now - retention) | (TopicNote.ended_at <= txn.now - _kept(txn))
    note_ids = txn.connection.scalars(delete_some(TopicNote, old).returning(TopicNote.id)).all()
    term_index.leave_topic(txn.connection, note_ids)
    return len(note_ids)


def purge_requests(txn: Transaction) -> int:
    old = RequestRecord.received_at <= txn.now - _kept(txn)
    return txn.connection.execute(delete_some(RequestRecord, old)).rowcount


def purge_replies(txn: Transaction) -> int:
    old = StoredReply.deadline <= txn.now - _REPLIES_KEPT
    return txn.connection.execute(delete_some(StoredReply, old)).rowcount


def _kept(txn: Transaction) -> timedelta:
    return timedelta(days=txn.settings.board.purge_after_days)


def delete_some(table: type[Base], which: ColumnElement[bool], most: int = BATCH_ROWS) -> Delete:
    key: list[Any] = list(table.__table__.primary_key)
    batch = select(*key).where(which).limit(most).with_for_update(skip_locked=True).correlate(None)
    return delete(table).where(tuple_(*key).in_(batch))
