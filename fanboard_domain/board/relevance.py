"""How much a note bears on a reader's work or on a query, and whether two notes say the same."""

import heapq
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Self

from fanboard_domain.board.board import StoredNote
from fanboard_domain.board.terms import is_anchor, is_file, path_term, terms_of

# How much each term matters to a reader.
Interest = Mapping[str, float]

_MOST_TERMS = 80
_TEXT_CHARS = 2000
_CONTEXT_WEIGHT = 0.5
_ANCHOR_WEIGHT = 2
_USUAL_TERMS = 16
# A goal seldom has the files and the words that matter to it, but the notes that match it best do.
_NOTES_FOLLOWED = 4
_FOLLOWED_FILE, _FOLLOWED_WORD = 0.35, 0.175
# What is left of a term's weight each time that a chosen note has it.
_FILE_FADES_TO, _WORD_FADES_TO = 0.9, 0.6
_NEGATION = re.compile(r"\b(?:not|no|never|without|cannot|instead|rather)\b|n['’]t\b", re.IGNORECASE)
_ORDERING = re.compile(r"\b(?:before|after|over|under|above|below|more|less)\b", re.IGNORECASE)


def interest_in(texts: Iterable[str], context: str = "") -> dict[str, float]:
    """`texts` are a goal and claims, or a query. Of too many terms, the paths and identifiers stay."""
    weights = dict.fromkeys(terms_of(context[:_TEXT_CHARS]), _CONTEXT_WEIGHT)
    weights |= {term: 1 for text in texts for term in terms_of(text[:_TEXT_CHARS])}
    weights = {term: weight * (_ANCHOR_WEIGHT if is_anchor(term) else 1) for term, weight in weights.items()}
    return dict(islice(sorted(weights.items(), key=lambda item: (-item[1], item[0])), _MOST_TERMS))


def note_terms(note: StoredNote) -> frozenset[str]:
    return terms_of(f"{note.content} {note.key}" if note.key else note.content)


@dataclass(frozen=True, slots=True)
class Scorer:
    """As BM25 with each term counted once: a rare term weighs more, and a long note a little less."""

    weights: Mapping[str, float]

    @classmethod
    def of(cls, interest: Interest, frequencies: Mapping[str, int], notes: int) -> Self:
        rarity = {
            term: math.log(1 + max(notes, count) / count) for term, count in frequencies.items() if count
        }
        return cls({term: weight * rarity[term] for term, weight in interest.items() if term in rarity})

    @classmethod
    def among(cls, interest: Interest, notes: Sequence[StoredNote]) -> Self:
        frequencies = Counter(term for note in notes for term in note_terms(note) if term in interest)
        return cls.of(interest, frequencies, len(notes))

    def __call__(self, note: StoredNote) -> float:
        terms = note_terms(note)
        matched = math.fsum(self.weights.get(term, 0) for term in terms)
        return matched / (0.8 + 0.2 * len(terms) / _USUAL_TERMS)

    def best_first(self, notes: Iterable[StoredNote]) -> list[StoredNote]:
        """Of equals, the newest."""
        return sorted(notes, key=lambda note: (-self(note), -note.id))

    def varied(self, notes: Iterable[StoredNote]) -> Iterator[StoredNote]:
        """Best first, but a term fades as it is used, so that one common word cannot fill a window."""
        weights = dict(self.weights)
        fading, queue = Scorer(weights), [(-self(note), -note.id, note) for note in notes]
        heapq.heapify(queue)
        while queue:
            was, newness, note = heapq.heappop(queue)
            if (score := fading(note)) < -was:
                heapq.heappush(queue, (-score, newness, note))
                continue
            yield note
            for term in note_terms(note) & weights.keys():
                weights[term] *= _FILE_FADES_TO if is_file(term) else _WORD_FADES_TO


def terms_to_follow(scorer: Scorer, ranked: Sequence[StoredNote]) -> dict[str, float]:
    """The terms that the best matches have, and the reader did not."""
    best = [note for note in ranked[:_NOTES_FOLLOWED] if scorer(note) >= 0.7 * scorer(ranked[0]) > 0]
    counts = Counter(term for note in best for term in note_terms(note) - scorer.weights.keys())
    return {
        term: (_FOLLOWED_FILE if is_file(term) else _FOLLOWED_WORD) * math.sqrt(count)
        for term, count in counts.items()
        if not term.isdigit()
    }


def say_the_same(one: StoredNote, other: StoredNote) -> bool:
    """The same names and numbers, in nearly the same words. In doubt they differ, and both are shown."""
    a, b = terms_of(one.content), terms_of(other.content)
    shared = a & b
    if one.type is not other.type or one.key != other.key or len(shared) < 0.7 * len(a | b):
        return False
    only_a, only_b = ({term for term in terms - shared if is_anchor(term)} for terms in (a, b))
    if (only_a and only_b) or any(any(map(str.isdigit, term)) for term in a ^ b):
        return False
    # One word swapped for another is how two notes on one thing differ: reads and writes, pass and fail.
    if len(a - b) == len(b - a) == 1:
        return False
    return _sense(one.content) == _sense(other.content)


def _sense(text: str) -> tuple[bool, list[str], list[str]]:
    """What terms leave out: a negation, comparisons, and the order of the numbers."""
    return bool(_NEGATION.search(text)), _ORDERING.findall(text.lower()), re.findall(r"\d+", text)


def naming_a_path(notes: Iterable[StoredNote], paths: Iterable[str]) -> Iterator[StoredNote]:
    """`tax.py` may be `billing/tax.py`, but `shop/tax.py` is not."""
    wanted = {path_term(path) for path in paths} - {""}
    short_forms = {ending for path in wanted for ending in _endings(path)}
    for note in notes:
        terms = note_terms(note)
        in_full = terms - {ending for term in terms for ending in _endings(term)}
        if terms & wanted or in_full & short_forms:
            yield note


def _endings(path: str) -> list[str]:
    """`b/c.py` and `c.py`, of `a/b/c.py`."""
    return [path[place + 1 :] for place, character in enumerate(path) if character == "/"]
