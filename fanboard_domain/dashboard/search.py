"""Searching notes that no index holds: a fixed board's, and those that have ended."""

from collections.abc import Sequence

from fanboard_domain.board.board import StoredNote
from fanboard_domain.board.relevance import Scorer, interest_in
from fanboard_domain.board.selection import matches


def ranked(notes: Sequence[StoredNote], query: str) -> list[StoredNote]:
    """Best first, by the terms and weights of a rolling board's search."""
    scorer = Scorer.among(interest_in([query]), notes)
    return scorer.best_first(filter(scorer, notes))


def holding_part_of_a_word(notes: Sequence[StoredNote], query: str) -> list[StoredNote]:
    """For a word that is half typed. A number is never half typed: `svc2` is not on its way to `svc20`."""
    if query[-1].isdigit():
        return []
    return [note for note in notes if matches(note.type, note.content, None, query)]
