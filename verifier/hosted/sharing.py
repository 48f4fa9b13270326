"""Which notes may share a prompt.

The model is told to hold each note to its own source. But no model is sure to obey, so a note never shares a
prompt with a source that could stand in for its own.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache

from fanboard_domain.board.passages import shows_failure
from fanboard_domain.board.verdicts import Candidate

MAX_NOTES = 24
MAX_CHARS = 24_000

# A word's first four letters do for its stem.
_WORD = re.compile(r"\d+|([^\W\d_]{3,4})[^\W\d_]*")


@dataclass
class SharedPrompt:
    notes: list[Candidate] = field(default_factory=list)
    _chars: int = 0

    def add(self, note: Candidate) -> bool:
        """If it has room for the note, and no source in it could be taken for another's."""
        if self.notes and (len(self.notes) >= MAX_NOTES or self._chars + size_of(note) > MAX_CHARS):
            return False
        if any(_could_lend(other, note) or _could_lend(note, other) for other in self.notes):
            return False
        self.notes.append(note)
        self._chars += size_of(note)
        return True


def in_prompts(notes: Iterable[Candidate]) -> list[list[Candidate]]:
    prompts: list[SharedPrompt] = []
    for note in notes:
        if not any(prompt.add(note) for prompt in prompts):
            prompts.append(SharedPrompt())
            prompts[-1].add(note)
    return [prompt.notes for prompt in prompts]


def size_of(note: Candidate) -> int:
    return len(note.content) + len(note.evidence or "")


def _could_lend(lender: Candidate, note: Candidate) -> bool:
    """Its source has more of the note's words than the note's own, or as many and no failure."""
    if lender.evidence is None or note.evidence is None or lender.evidence == note.evidence:
        return False
    wanted = _words(note.content)
    own, lent = (len(wanted & _words(source)) for source in (note.evidence, lender.evidence))
    if 2 * lent <= len(wanted) or lent < own:
        return False
    return lent > own or (_fails(note.evidence) and not _fails(lender.evidence))


@lru_cache(512)
def _words(text: str) -> frozenset[str]:
    return frozenset(found[1] or found[0] for found in _WORD.finditer(text.lower()))


_fails = lru_cache(256)(shows_failure)
