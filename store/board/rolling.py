"""A rolling board's snapshots and deltas, each chosen for its reader."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from uuid import UUID

from sqlalchemy import any_, bindparam, func, select, text

from fanboard_domain.board import choosing, windows
from fanboard_domain.board.board import StoredNote
from fanboard_domain.board.notes import ChangeKind, NoteStatus, NoteType
from fanboard_domain.board.policy import Policy
from fanboard_domain.board.relevance import Interest, Scorer, terms_to_follow
from fanboard_domain.board.render import NumberedChange, Window
from fanboard_domain.board.terms import is_file
from fanboard_domain.sessions.sessions import COORDINATOR_LABEL
from store.board import boards, shown, topics
from store.board.search import Searchable
from store.db.tables import Change, Note, fixed
from store.db.transaction import Transaction

# These bound the cost of an update: the newest notes weighed for each term, the best matches that are read,
# and the latest changes that are all considered. Before those, only what matters to the reader is looked for.
_WEIGHED_A_TERM = 200
_MATCHES = 60
_LATEST_CHANGES = 200
_NEWEST_OF_TOPIC = 40

_BY_COORDINATOR = Note.writer_label == fixed(COORDINATOR_LABEL)
_COORDINATORS_NOTES = (
    select(*boards.NOTE)
    .where(Note.board_id == bindparam("board"), boards.ACTIVE, _BY_COORDINATOR)
    .order_by(Note.id.desc())
    .limit(10)
)
_SINCE = (Change.board_id == bindparam("board")) & (Change.number > bindparam("cursor"))
_CHANGES = select(Change.number, Change.kind, *boards.NOTE).join(Note).where(_SINCE)
_LATEST = text(f"""
    SELECT r.board_id, c.number, c.kind, {", ".join(f"n.{column.name}" for column in boards.NOTE)}
    FROM unnest(CAST(:boards AS uuid[]), CAST(:cursors AS bigint[])) AS r(board_id, cursor),
         LATERAL (SELECT number, kind, note_id FROM changes
                  WHERE board_id = r.board_id AND number > r.cursor ORDER BY number DESC LIMIT :most) c
    JOIN notes n ON n.id = c.note_id
    ORDER BY c.number DESC
""")
_IS_NEW = (Change.kind == fixed(ChangeKind.ADDED)) & boards.ACTIVE
_IS_ENDING = Change.kind.not_in([ChangeKind.ADDED, ChangeKind.RENEWED])
_IS_FOR_READER = (
    _BY_COORDINATOR | (Note.id == any_(bindparam("matches"))) | Note.corrects.in_(shown.TO_READER)
)
_MATTERS = (_IS_NEW & _IS_FOR_READER) | (_IS_ENDING & Note.id.in_(shown.TO_READER))
_EARLIER = (
    _CHANGES.where(Change.number < bindparam("before"), _MATTERS)
    .order_by(Change.number.desc())
    .limit(_LATEST_CHANGES)
)
_COUNT_NEW = select(func.count()).join_from(Change, Note).where(_SINCE, _IS_NEW)


def latest_changes(txn: Transaction, cursors: Iterable[tuple[UUID, int]]) -> dict[UUID, list[NumberedChange]]:
    """By board, newest first. What is read for the reader furthest behind serves the others too."""
    earliest = dict(sorted(cursors, key=lambda cursor: -cursor[1]))
    return boards.changes_by_board(txn, _LATEST, earliest.items(), _LATEST_CHANGES)


class Chooser:
    """For one board in one transaction, whose readers share what is the same for them all."""

    def __init__(
        self, txn: Transaction, board_id: UUID, policy: Policy, interests: Mapping[UUID, Interest]
    ) -> None:
        self._txn, self._board_id, self._policy, self._interests = txn, board_id, policy, interests

    def first_update(self, reader_id: UUID) -> Window:
        """A snapshot. The reader may have met notes already, in its prompt or in a search."""
        return self.snapshot(reader_id, shown.withdrawn_here(self._txn.connection, reader_id, self._board_id))

    def for_a_jobs_prompt(
        self, reader_id: UUID, lessons: Collection[int], before: Collection[UUID]
    ) -> Window:
        """Thousands of prompts are paid for, so each has only the notes that bear on its task.

        So do those of the sessions `before` it. The prompt has the `lessons` in a place of their own.
        """
        notes, scorer = self._candidates(reader_id)
        others = (note for note in notes if note.id not in lessons)
        ranked = choosing.for_snapshot(others, scorer, reader_id, rest_only_from=before)
        tokens = self._txn.settings.board.snapshot_window_tokens
        return windows.snapshot(ranked, self._searchable.size, self._txn.now, tokens)

    def snapshot(self, reader_id: UUID, withdrawn: Sequence[NumberedChange] = ()) -> Window:
        corrections = boards.live_among(self._txn, self._board_id, _corrections_of(withdrawn))
        ranked = choosing.for_snapshot(*self._candidates(reader_id), reader_id)
        corrected = {note.id for note in corrections}
        ranked = corrections + [note for note in ranked if note.id not in corrected]
        tokens = self._txn.settings.board.snapshot_window_tokens
        return windows.snapshot(ranked, self._searchable.size, self._txn.now, tokens, withdrawn)

    def delta(self, reader_id: UUID, cursor: int, latest: Sequence[NumberedChange]) -> Window | None:
        """It brings the reader up to date. None if nothing is worth telling."""
        connection, interest = self._txn.connection, self._interests[reader_id]
        changes = [change for change in latest if change.number > cursor]
        since = {"board": self._board_id, "cursor": cursor, "reader": reader_id}
        if len(changes) < _LATEST_CHANGES:
            new_notes = _count_new(changes)
        else:
            files = {term: weight for term, weight in interest.items() if is_file(term)}
            _, matches = self._searchable.likeliest(interest, _WEIGHED_A_TERM, _MATCHES)
            matches += self._searchable.likeliest(files, _MATCHES, _MATCHES, [NoteType.FAIL])[1]
            earlier = connection.execute(_EARLIER, since | {"before": changes[-1].number, "matches": matches})
            changes = changes + [boards.numbered_change(row) for row in earlier]
            new_notes = connection.execute(_COUNT_NEW, since).scalar_one()

        from_elsewhere = self._news_from_other_boards(reader_id, changes)
        changes, new_notes = from_elsewhere + changes, new_notes + _count_new(from_elsewhere)
        in_question = [c.note.corrects if c.kind is ChangeKind.ADDED else c.note.id for c in changes]
        known = shown.among(connection, reader_id, [note_id for note_id in in_question if note_id])
        known |= {change.note.id for change in from_elsewhere if change.kind is not ChangeKind.ADDED}
        ranked = choosing.for_delta(changes, interest, known, reader_id)
        limit = self._txn.settings.board.delta_max_chars
        return windows.delta(ranked, new_notes, self._txn.now, limit) if ranked or new_notes else None

    def _candidates(self, reader_id: UUID) -> tuple[Iterable[StoredNote], Scorer]:
        found = self._searchable.find(self._interests[reader_id], _WEIGHED_A_TERM, _MATCHES)
        leads = terms_to_follow(found.scorer, found.scorer.best_first(found.notes))
        followed = self._searchable.find(leads, _WEIGHED_A_TERM, _MATCHES // 2)
        notes = {note.id: note for note in (*self._for_everyone, *found.notes, *followed.notes)}
        return notes.values(), Scorer({**followed.scorer.weights, **found.scorer.weights})

    def _news_from_other_boards(self, reader_id: UUID, changes: list[NumberedChange]) -> list[NumberedChange]:
        """The endings of the topic's notes that the reader was shown, and corrections from other runs."""
        txn, topic = self._txn, self._policy.topic
        if topic is None:
            return []
        withdrawn = shown.take_withdrawn_elsewhere(txn.connection, reader_id, self._board_id)
        corrections = _corrections_of(withdrawn + changes) - {change.note.id for change in changes}
        unseen = corrections - shown.among(txn.connection, reader_id, corrections)
        return withdrawn + [
            NumberedChange(0, ChangeKind.ADDED, note) for note in topics.load(txn, topic, unseen)
        ]

    @cached_property
    def _searchable(self) -> Searchable:
        return Searchable.of(self._txn, self._board_id, self._policy)

    @cached_property
    def _for_everyone(self) -> list[StoredNote]:
        txn, topic = self._txn, self._policy.topic
        theirs = txn.connection.execute(_COORDINATORS_NOTES, {"board": self._board_id})
        coordinators = map(boards.stored_note, theirs)
        remembered = topics.newest(txn, topic, self._board_id, _NEWEST_OF_TOPIC) if topic else []
        live = (note for note in coordinators if not note.has_lapsed(txn.now))
        return [*remembered, *live, *boards.live_notes(txn, self._board_id)]


def _corrections_of(changes: Iterable[NumberedChange]) -> set[int]:
    return {change.note.corrected_by for change in changes if change.note.corrected_by}


def _count_new(changes: Iterable[NumberedChange]) -> int:
    return sum(c.kind is ChangeKind.ADDED and c.note.status is NoteStatus.ACTIVE for c in changes)
