"""What a reader of a rolling board is shown first. `render` then fills the window in that order."""

from collections.abc import Collection, Iterable, Sequence
from enum import IntEnum, auto
from itertools import islice
from uuid import UUID

from fanboard_domain.board.board import StoredNote
from fanboard_domain.board.notes import ChangeKind, NoteStatus, NoteType
from fanboard_domain.board.relevance import Interest, Scorer, note_terms
from fanboard_domain.board.render import PRIORITY, NumberedChange
from fanboard_domain.board.terms import is_file
from fanboard_domain.sessions.sessions import COORDINATOR_LABEL

# So many of the coordinator's notes go ahead of everything. More might crowd out the reader's own work.
_COORDINATORS_FIRST = 3
# In a snapshot, a note bears on the reader's work if it scores more than a word does that half of them have.
_LEAST_SCORE = 1.1
# In a delta, which has few notes to tell a rare word by, it needs this share of the best one's score.
_LEAST_SHARE = 0.1
# Far more than a window holds. Those after them keep their plain order.
_VARIED = 50


class _Urgency(IntEnum):
    COORDINATORS_LATEST = auto()
    # Something that the reader was shown is wrong, or there is a dead end in one of its files.
    WARNING = auto()
    COORDINATORS_OTHER = auto()
    BEARS_ON_ITS_WORK = auto()
    # A note that the reader knows has ended, or one that it may have heard of was wrong.
    MAY_CONCERN_IT = auto()
    OTHER_FAIL = auto()
    OTHER_NOTE = auto()
    BOOKKEEPING = auto()


def for_snapshot(
    notes: Iterable[StoredNote],
    scorer: Scorer,
    reader_id: UUID,
    *,
    rest_only_from: Collection[UUID] | None = None,
) -> list[StoredNote]:
    """The coordinator's latest, then what bears on the reader's work, then the rest as on a fixed board."""
    by_priority = sorted(notes, key=lambda note: (PRIORITY.index(note.type), -note.id))
    first = _coordinators(by_priority, reader_id)[:_COORDINATORS_FIRST]
    bearing = scorer.best_first(note for note in by_priority if scorer(note) > _LEAST_SCORE)
    rest = by_priority
    if rest_only_from is not None:
        rest = _coordinators(rest, reader_id) + [note for note in rest if note.writer_id in rest_only_from]
    return list(dict.fromkeys([*first, *islice(scorer.varied(bearing), _VARIED), *bearing, *rest]))


def for_delta(
    changes: Sequence[NumberedChange], interest: Interest, shown: Collection[int], reader_id: UUID
) -> list[NumberedChange]:
    """A note that came and went since the reader last looked is left out.

    So is its going, unless the reader met it in a search.
    """
    fleeting = {
        c.note.id for c in changes if c.kind is ChangeKind.ADDED and c.note.status is not NoteStatus.ACTIVE
    }
    changes = [
        c
        for c in changes
        if c.note.id not in fleeting or (c.kind is not ChangeKind.ADDED and c.note.id in shown)
    ]
    added = [change.note for change in changes if change.kind is ChangeKind.ADDED]
    scorer, coordinators = Scorer.among(interest, added), _coordinators(added, reader_id)
    scores = {note.id: scorer(note) for note in added if note.writer_id != reader_id}
    least = _LEAST_SHARE * max(scores.values(), default=0)
    files = set(filter(is_file, interest))

    def urgency(change: NumberedChange) -> _Urgency:
        note = change.note
        is_own = note.writer_id == reader_id
        if change.kind is ChangeKind.RENEWED or (change.kind is ChangeKind.ADDED and is_own):
            return _Urgency.BOOKKEEPING
        if change.kind is not ChangeKind.ADDED:
            was_wrong = note.type is not NoteType.CLAIM and (
                note.corrected_by or change.kind is ChangeKind.RETRACTED
            )
            is_known = note.id in shown or is_own
            if was_wrong and is_known:
                return _Urgency.WARNING
            return _Urgency.MAY_CONCERN_IT if was_wrong or is_known else _Urgency.BOOKKEEPING
        if note in coordinators[:_COORDINATORS_FIRST]:
            return _Urgency.COORDINATORS_LATEST
        if note.corrects in shown or (note.type is NoteType.FAIL and files & note_terms(note)):
            return _Urgency.WARNING
        if note in coordinators:
            return _Urgency.COORDINATORS_OTHER
        if scores[note.id] > least:
            return _Urgency.BEARS_ON_ITS_WORK
        return _Urgency.OTHER_FAIL if note.type is NoteType.FAIL else _Urgency.OTHER_NOTE

    def rank(change: NumberedChange) -> tuple[int, bool, float, int]:
        """Among warnings, the short lines that withdraw a note come first."""
        is_new = change.kind is ChangeKind.ADDED
        return urgency(change), is_new, -scores.get(change.note.id, 0), -change.number

    return sorted(changes, key=rank)


def _coordinators(notes: Iterable[StoredNote], reader_id: UUID) -> list[StoredNote]:
    """Newest first. An earlier run's coordinator has no say in this one."""
    theirs = (note for note in notes if note.writer_label == COORDINATOR_LABEL and note.origin is None)
    return sorted((note for note in theirs if note.writer_id != reader_id), key=lambda note: -note.id)
