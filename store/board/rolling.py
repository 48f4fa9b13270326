"""A rolling board's snapshots and deltas, each chosen for its reader."""

from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from uuid import UUID

from sqlalchemy import any_, bindparam, delete, func, select, text

from fanboard_domain.board import choosing, windows
from fanboard_domain.board.board import StoredNote
from fanboard_domain.board.notes import ChangeKind, NoteStatus, NoteType
from fanboard_domain.board.policy import Policy
from fanboard_domain.board.relevance import Interest, Scorer, interest_in, terms_to_follow
from fanboard_domain.board.render import NumberedChange, Window
from fanboard_domain.board.terms import is_file
from fanboard_domain.sessions.sessions import COORDINATOR_LABEL
from store.board import boards, topics
from store.board.search import Searchable
from store.board.tables import ShownNote, TopicNote
from store.db.bulk import BulkInsert
from store.db.tables import Change, Note, fixed
from store.db.transaction import Transaction

# These bound the cost of an update: the newest notes weighed for each term, the best matches that are read,
# and the latest changes that are all considered. Before those, only what matters to the reader is looked for.
_WEIGHED_A_TERM = 200
_MATCHES = 60
_LATEST_CHANGES = 200
_NEWEST_OF_TOPIC = 40

_WORK = text("""
    SELECT s.id,
           left(coalesce(t.goal, (SELECT goal FROM missions WHERE board_id = s.id AND ended_at IS NULL),
                         s.title, ''), 2000),
           t.name, t.vars, left(t.context, 2000)
    FROM sessions s LEFT JOIN subtasks t ON t.id = s.subtask_id WHERE s.id = ANY(:readers)
""")
_CLAIMS = select(Note.writer_id, Note.content, Note.key).where(
    Note.board_id == bindparam("board"), boards.ACTIVE_CLAIM, Note.writer_id == any_(bindparam("readers"))
)
_BY_COORDINATOR = Note.writer_label == fixed(COORDINATOR_LABEL)
_COORDINATORS_NOTES = (
    select(*boards.NOTE)
    .where(Note.board_id == bindparam("board"), boards.ACTIVE, _BY_COORDINATOR)
    .order_by(Note.id.desc())
    .limit(10)
)
_SINCE = (Change.board_id == bindparam("board")) & (Change.number > bindparam("cursor"))
_CHANGES = select(Change.number, Change.kind, *boards.NOTE).join(Note).where(_SINCE)
_LATEST = _CHANGES.order_by(Change.number.desc()).limit(_LATEST_CHANGES)
_IS_NEW = (Change.kind == fixed(ChangeKind.ADDED)) & boards.ACTIVE
_SHOWN_TO_READER = select(ShownNote.note_id).where(ShownNote.session_id == bindparam("reader"))
_MATTERS = (
    _IS_NEW
    & (_BY_COORDINATOR | (Note.id == any_(bindparam("matches"))) | Note.corrects.in_(_SHOWN_TO_READER))
) | (Change.kind.not_in([ChangeKind.ADDED, ChangeKind.RENEWED]) & Note.id.in_(_SHOWN_TO_READER))
_EARLIER = _LATEST.where(Change.number < bindparam("before"), _MATTERS)
_COUNT_NEW = select(func.count()).join_from(Change, Note).where(_SINCE, _IS_NEW)
_SHOWN_AMONG = _SHOWN_TO_READER.where(ShownNote.note_id == any_(bindparam("notes")))
_show = BulkInsert(ShownNote, ["session_id", "note_id"])


class Chooser:
    """For one transaction, whose readers share what is the same for them all."""

    def __init__(self, txn: Transaction, board_id: UUID, policy: Policy, readers: Collection[UUID]) -> None:
        self._txn, self._board_id, self._policy = txn, board_id, policy
        self._here = {"board": board_id, "readers": list(readers)}
        self._latest: dict[int, list[NumberedChange]] = {}

    def snapshot(self, reader_id: UUID) -> Window:
        found = self._searchable.find(self._interests[reader_id], _WEIGHED_A_TERM, _MATCHES)
        leads = terms_to_follow(found.scorer, found.scorer.best_first(found.notes))
        followed = self._searchable.find(leads, _WEIGHED_A_TERM, _MATCHES // 2)
        notes = {note.id: note for note in (*self._for_everyone, *found.notes, *followed.notes)}
        scorer = Scorer({**followed.scorer.weights, **found.scorer.weights})
        ranked = choosing.for_snapshot(notes.values(), scorer, reader_id)
        tokens = self._txn.settings.board.snapshot_window_tokens
        return windows.snapshot(ranked, self._searchable.size, self._txn.now, tokens)

    def delta(self, reader_id: UUID, cursor: int) -> Window | None:
        """It brings the reader up to date. None if nothing is worth telling."""
        connection, interest = self._txn.connection, self._interests[reader_id]
        changes = self._latest_after(cursor)
        since = {"board": self._board_id, "cursor": cursor, "reader": reader_id}
        if len(changes) < _LATEST_CHANGES:
            new_notes = sum(
                c.kind is ChangeKind.ADDED and c.note.status is NoteStatus.ACTIVE for c in changes
            )
        else:
            files = {term: weight for term, weight in interest.items() if is_file(term)}
            _, matches = self._searchable.likeliest(interest, _WEIGHED_A_TERM, _MATCHES)
            matches += self._searchable.likeliest(files, _MATCHES, _MATCHES, [NoteType.FAIL])[1]
            earlier = connection.execute(_EARLIER, since | {"before": changes[-1].number, "matches": matches})
            changes = changes + [boards.numbered_change(row) for row in earlier]
            new_notes = connection.execute(_COUNT_NEW, since).scalar_one()

        withdrawn = self._withdrawn_elsewhere(reader_id)
        in_question = [c.note.corrects if c.kind is ChangeKind.ADDED else c.note.id for c in changes]
        shown = {change.note.id for change in withdrawn}
        if asked := [note_id for note_id in in_question if note_id]:
            shown.update(connection.scalars(_SHOWN_AMONG, {"reader": reader_id, "notes": asked}))
        ranked = choosing.for_delta(withdrawn + changes, interest, shown, reader_id)
        limit = self._txn.settings.board.delta_max_chars
        return windows.delta(ranked, new_notes, self._txn.now, limit) if ranked or new_notes else None

    def note_shown(self, shown: dict[UUID, list[StoredNote]]) -> None:
        rows = [
            {"session_id": reader, "note_id": note.id} for reader, notes in shown.items() for note in notes
        ]
        _show(self._txn.connection, rows)

    def _latest_after(self, cursor: int) -> list[NumberedChange]:
        """Newest first. What was read for one reader serves all who are no further behind."""
        known = next((changes for start, changes in self._latest.items() if start <= cursor), None)
        if known is None:
            rows = self._txn.connection.execute(_LATEST, {"board": self._board_id, "cursor": cursor})
            known = self._latest[cursor] = [boards.numbered_change(row) for row in rows]
        return [change for change in known if change.number > cursor]

    def _withdrawn_elsewhere(self, reader_id: UUID) -> list[NumberedChange]:
        """Notes of the topic's other boards that the reader was shown, and that have since ended."""
        if self._policy.topic is None:
            return []
        ended = TopicNote.ended_at.is_not(None) & (TopicNote.board_id != self._board_id)
        told = delete(ShownNote).where(
            ShownNote.session_id == reader_id, ShownNote.note_id == TopicNote.id, ended
        )
        rows = self._txn.connection.execute(told.returning(*topics.WITHOUT_EVIDENCE.selected_columns))
        return [NumberedChange(0, ChangeKind(note.status), note) for note in map(topics.as_note, rows)]

    @cached_property
    def _searchable(self) -> Searchable:
        return Searchable.of(self._txn, self._board_id, self._policy)

    @cached_property
    def _for_everyone(self) -> list[StoredNote]:
        txn, topic = self._txn, self._policy.topic
        coordinators = map(boards.stored_note, txn.connection.execute(_COORDINATORS_NOTES, self._here))
        remembered = topics.newest(txn, topic, self._board_id, _NEWEST_OF_TOPIC) if topic else []
        live = (note for note in coordinators if not note.has_lapsed(txn.now))
        return [*remembered, *live, *boards.live_notes(txn, self._board_id)]

    @cached_property
    def _interests(self) -> dict[UUID, Interest]:
        """From each reader's goal, name, variables, context and claims."""
        claims: dict[UUID, list[str]] = defaultdict(list)
        for writer_id, content, key in self._txn.connection.execute(_CLAIMS, self._here):
            claims[writer_id] += [content, key or ""]
        return {
            reader: interest_in(
                [goal, name or "", *(variables or {}).values(), *claims[reader]], context or ""
            )
            for reader, goal, name, variables, context in self._txn.connection.execute(_WORK, self._here)
        }
