"""A board with what its members do not see: notes that have ended, and the count of rejections."""

import re
from collections.abc import Iterable
from uuid import UUID

from sqlalchemy import func, select, true

from fanboard_domain import operations
from fanboard_domain.board.board import StoredNote
from fanboard_domain.board.notes import NoteType
from fanboard_domain.dashboard.board import (
    MAX_PAST_NOTES,
    DashboardBoard,
    DashboardRejections,
    ShowBoard,
)
from fanboard_domain.dashboard.search import holding_part_of_a_word, ranked
from fanboard_domain.sessions.sessions import COORDINATOR_LABEL
from store.board import boards
from store.board.search import MAX_MATCHES, Searchable
from store.dashboard import fanouts, notes, rejections
from store.db.tables import Note
from store.db.transaction import Call, Transaction

_NOTE_ID = re.compile(r"n([0-9]{1,18})")


def show_board(call: Call, request: ShowBoard) -> DashboardBoard:
    txn, board_id = call.txn, call.session.board_id
    live = boards.live_notes(txn, board_id)[::-1]
    past = notes.newest(txn, board_id, ~notes.is_live(txn), MAX_PAST_NOTES) if request.past else []
    listed = sorted(live + past, key=lambda note: -note.id)
    if query := request.query.strip():
        listed = (
            _named(txn, board_id, query, with_past=request.past)
            or _search(txn, board_id, query, live) + ranked(past, query)
            or holding_part_of_a_word(listed, query)
        )
    return DashboardBoard(
        now=txn.now,
        fanout=fanouts.describe(txn, board_id),
        notes=notes.shown(txn, board_id, listed),
        older=_count_older(txn, board_id, live),
        rejections=rejections.by_reason(txn, board_id),
    )


def show_rejections(call: Call, _: operations.Nothing) -> DashboardRejections:
    txn, board_id = call.txn, call.session.board_id
    return DashboardRejections(
        now=txn.now,
        fanout=fanouts.describe(txn, board_id),
        rejections=rejections.by_reason(txn, board_id),
        writers=rejections.by_writer(txn, board_id),
        outages=rejections.outages(txn, board_id),
    )


def _named(txn: Transaction, board_id: UUID, query: str, *, with_past: bool) -> list[StoredNote]:
    """The note of that id, whatever has become of it, or the notes of the writer with that label."""
    if note_id := _NOTE_ID.fullmatch(query.lower()):
        return notes.newest(txn, board_id, Note.id == int(note_id[1]), 1)
    if query != COORDINATOR_LABEL and not notes.tasks_of_writers(txn, board_id, [query]):
        return []
    which = (Note.writer_label == query) & (true() if with_past else notes.is_live(txn))
    return notes.newest(txn, board_id, which, MAX_MATCHES)


def _search(txn: Transaction, board_id: UUID, query: str, live: list[StoredNote]) -> list[StoredNote]:
    """A fixed board has no index, and is small enough to need none."""
    policy = boards.policy_of(txn, board_id)
    return Searchable.of(txn, board_id, policy).search(query) if policy.is_rolling else ranked(live, query)


def _count_older(txn: Transaction, board_id: UUID, live: Iterable[StoredNote]) -> int:
    """The board's size counts every claim that has not been ended, lapsed or not."""
    claims = select(func.count()).where(Note.board_id == board_id, boards.ACTIVE_CLAIM)
    in_working_set = sum(note.type is not NoteType.CLAIM for note in live)
    return boards.size(txn, board_id) - txn.connection.execute(claims).scalar_one() - in_working_set
