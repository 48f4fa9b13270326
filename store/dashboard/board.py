"""A board with what its members do not see: notes that have ended, and the count of rejections."""

from collections.abc import Iterable
from dataclasses import replace
from uuid import UUID

from sqlalchemy import func, select

from fanboard_domain.board.board import StoredNote
from fanboard_domain.board.notes import NoteStatus, NoteType
from fanboard_domain.board.reasons import Reason
from fanboard_domain.dashboard import MAX_PAST_NOTES, DashboardBoard, RejectionTally, ShowBoard
from store.board import boards
from store.board.search import Searchable
from store.dashboard import fanouts
from store.db.tables import Note, RejectionCount
from store.db.transaction import Call, Transaction


def show_board(call: Call, request: ShowBoard) -> DashboardBoard:
    txn, board_id = call.txn, call.session.board_id
    # By id, as a note that ends between the two reads is in both.
    notes = {note.id: note for note in boards.live_notes(txn, board_id)}
    older = _count_older(txn, board_id, notes.values())
    if older and request.query:
        matches = Searchable.of(txn, board_id, boards.policy_of(txn, board_id)).search(request.query)
        notes |= {note.id: note for note in matches if note.origin is None}
    if request.past:
        notes |= {note.id: note for note in _past_notes(txn, board_id)}
    return DashboardBoard(
        now=txn.now,
        fanout=fanouts.describe(txn, board_id),
        notes=[notes[note_id].view() for note_id in sorted(notes, reverse=True)],
        older=older,
        rejections=_rejections(txn, board_id),
    )


def _count_older(txn: Transaction, board_id: UUID, live: Iterable[StoredNote]) -> int:
    """The board's size counts every claim that has not been ended, lapsed or not."""
    claims = select(func.count()).where(Note.board_id == board_id, boards.ACTIVE_CLAIM)
    in_working_set = sum(note.type is not NoteType.CLAIM for note in live)
    return boards.size(txn, board_id) - txn.connection.execute(claims).scalar_one() - in_working_set


def _past_notes(txn: Transaction, board_id: UUID) -> list[StoredNote]:
    """A lapsed claim is expired, whether or not the sweeper has marked it."""
    past = select(*boards.NOTE).where(Note.board_id == board_id, ~boards.ACTIVE | (txn.now >= boards.EXPIRY))
    newest = past.order_by(Note.id.desc()).limit(MAX_PAST_NOTES)
    notes = map(boards.stored_note, txn.connection.execute(newest, {"board": board_id}))
    return [
        replace(note, status=NoteStatus.EXPIRED) if note.status is NoteStatus.ACTIVE else note
        for note in notes
    ]


def _rejections(txn: Transaction, board_id: UUID) -> list[RejectionTally]:
    counts = (
        select(RejectionCount.reason, RejectionCount.count)
        .where(RejectionCount.board_id == board_id)
        .order_by(RejectionCount.count.desc(), RejectionCount.reason)
    )
    return [
        RejectionTally(code=Reason(code), count=count, advice=Reason(code).advice)
        for code, count in txn.connection.execute(counts)
    ]
