"""A board with what its members do not see: notes that have ended, and the count of rejections."""

from collections import Counter
from uuid import UUID

from sqlalchemy import ColumnElement, and_, func, select, true

from fanboard_domain import operations
from fanboard_domain.board.board import StoredNote
from fanboard_domain.board.notes import NoteType
from fanboard_domain.dashboard.board import NOTES_A_PAGE, DashboardBoard, DashboardRejections, ShowBoard
from fanboard_domain.dashboard.search import holding_part_of_a_word, note_id_in, ranked, ranked_together
from fanboard_domain.sessions.sessions import COORDINATOR_LABEL
from store.board import boards
from store.board.search import MAX_MATCHES, Searchable
from store.dashboard import fanouts, notes, rejections
from store.dashboard.patterns import pattern_of
from store.db.tables import Note
from store.db.transaction import Call, Transaction

# Notes that have ended are in no index. A search ranks this many: those with its words, then the latest.
_PAST_NOTES_WEIGHED = 1000
_LAST_CHANGED = func.coalesce(Note.ended_at, Note.created_at)


def show_board(call: Call, request: ShowBoard) -> DashboardBoard:
    txn, board_id, query = call.txn, call.session.board_id, request.query.strip()
    is_cut = False
    if query and not _is_a_writer(txn, board_id, query):
        found, is_cut = _found(txn, board_id, query, with_past=request.past)
        counts = dict(Counter(note.type for note in found))
        listed = [note for note in found if request.type in (None, note.type)][request.offset :]
    else:
        which = (true() if request.past else notes.is_live(txn)) & (
            Note.writer_label == query if query else true()
        )
        listed, counts = _listed(txn, board_id, which, request)
    return DashboardBoard(
        now=txn.now,
        fanout=fanouts.describe(txn, board_id),
        notes=notes.shown(txn, board_id, listed[:NOTES_A_PAGE]),
        counts=counts,
        is_cut=is_cut,
        next_offset=request.offset + NOTES_A_PAGE if len(listed) > NOTES_A_PAGE else None,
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


def _is_a_writer(txn: Transaction, board_id: UUID, label: str) -> bool:
    return label == COORDINATOR_LABEL or bool(notes.tasks_of_writers(txn, board_id, [label]))


def _listed(
    txn: Transaction, board_id: UUID, which: ColumnElement[bool], request: ShowBoard
) -> tuple[list[StoredNote], dict[NoteType, int]]:
    """The claims that hold come first, and then whatever was posted or has ended most lately."""
    listed = boards.AS_READ.where(which, Note.type == request.type if request.type else true())
    in_order = listed.order_by(boards.ACTIVE_CLAIM.desc(), _LAST_CHANGED.desc(), Note.id.desc())
    counted = select(Note.type, func.count()).where(Note.board_id == board_id, which).group_by(Note.type)
    return (
        notes.read(txn, board_id, in_order.offset(request.offset).limit(NOTES_A_PAGE + 1)),
        {NoteType(kind): count for kind, count in txn.connection.execute(counted, {"board": board_id})},
    )


def _found(txn: Transaction, board_id: UUID, query: str, *, with_past: bool) -> tuple[list[StoredNote], bool]:
    """Best first, and whether there were more. An id finds its note, whatever has become of it."""
    policy = boards.policy_of(txn, board_id)
    if note_id := note_id_in(query):
        own = notes.newest(txn, board_id, Note.id == note_id, 1)
        return own or (notes.of_topic(txn, policy.topic, note_id) if policy.topic else []), False
    live, past = boards.live_notes(txn, board_id)[::-1], _past(txn, board_id, query) if with_past else []
    # A fixed board has no index, and is small enough to need none.
    best = _search(Searchable.of(txn, board_id, policy), query) if policy.is_rolling else ranked(live, query)
    ended = ranked(past, query)
    most_of_a_type = max(Counter(note.type for note in best).values(), default=0)
    is_cut = (policy.is_rolling and most_of_a_type >= MAX_MATCHES) or len(ended) == _PAST_NOTES_WEIGHED
    return ranked_together(best, ended, query) or holding_part_of_a_word(live + past, query), is_cut


def _search(searchable: Searchable, query: str) -> list[StoredNote]:
    """The matches of one type must not crowd out another's."""
    best = searchable.search(query)
    by_type = [searchable.search(query, [kind]) for kind in NoteType] if len(best) == MAX_MATCHES else []
    return list({note.id: note for found in (best, *by_type) for note in found}.values())


def _past(txn: Transaction, board_id: UUID, query: str) -> list[StoredNote]:
    has_words = and_(*(Note.content.regexp_match(pattern_of(word), "i") for word in query.split()))
    ended = boards.AS_READ.where(~notes.is_live(txn)).order_by(has_words.desc(), _LAST_CHANGED.desc())
    return notes.read(txn, board_id, ended.limit(_PAST_NOTES_WEIGHED))
