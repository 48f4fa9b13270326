"""Searching notes that no index holds: a fixed board's, and those that have ended."""

import re
from collections.abc import Sequence

from fanboard_domain.board.board import StoredNote
from fanboard_domain.board.relevance import Scorer, interest_in
from fanboard_domain.board.selection import matches

_NOTE_ID = re.compile(r"n([0-9]{1,18})")


def note_id_in(query: str) -> int | None:
    return int(found[1]) if (found := _NOTE_ID.fullmatch(query.lower())) else None


def ranked(notes: Sequence[StoredNote], query: str) -> list[StoredNote]:
    """Best first, by the terms and weights of a rolling board's search."""
    scorer = Scorer.among(interest_in([query]), notes)
    return scorer.best_first(filter(scorer, notes))


def ranked_together(live: Sequence[StoredNote], past: Sequence[StoredNote], query: str) -> list[StoredNote]:
    """Two rankings as one. A past note that has the query just as it was typed goes before looser matches."""
    if not past:
        return list(live)
    return sorted([*live, *past], key=lambda note: query.casefold() not in note.content.casefold())


def holding_part_of_a_word(notes: Sequence[StoredNote], query: str) -> list[StoredNote]:
    """For a word that is half typed. A number is never half typed: `svc2` is not on its way to `svc20`."""
    if query[-1].isdigit():
        return []
    return [note for note in notes if matches(note.type, note.content, None, query)]
