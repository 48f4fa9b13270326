"""Notes written with choices, so that one line gives many sound and faulty notes that differ in one thing.

In `FACT {{two|a couple|!three}} tests fail`, a choice that starts with ! is one that the log does not show.
"""

import re
from collections.abc import Iterator
from random import Random

from pydantic import BaseModel

from fanboard_domain.board.notes import NoteType
from fanboard_domain.board.reasons import Reason
from training.examples import DATA, Note

_CHOICES = re.compile(r"\{\{(.*?)\}\}(?!\})")
_NEXT_CLAUSE = re.compile(r"[,;.] | \| | (?:and|but|while|whereas) ")


class Cited(BaseModel, frozen=True):
    source: str
    notes: tuple[str, ...]

    def drawn(self, random: Random) -> list[Note]:
        return [note for line in self.notes for note in self._pair(line, random)]

    def _pair(self, line: str, random: Random) -> Iterator[Note]:
        """Up to two clauses get a false choice, each in either note. Two in one clause might cancel out.

        So one clause says nothing of the other. The weights even out sound notes and those with one fault.
        """
        kind, text = line.split(" ", 1)
        parts = _CHOICES.split(text + " | risk=none" * (kind == NoteType.RESULT))
        clauses = [list[tuple[int, str]]()]
        for at in range(1, len(parts), 2):
            choices = parts[at].split("|")
            if _NEXT_CLAUSE.search(parts[at - 1]):
                clauses.append([])
            clauses[-1] += [(at, choice[1:]) for choice in choices if choice.startswith("!")]
            parts[at] = random.choice([choice for choice in choices if not choice.startswith("!")])
        false = [random.choice(clause) for clause in clauses if clause]
        false = random.sample(false, min(len(false), 2))
        split = random.randrange(len(false))
        for own in dict(false[:split]), dict(false[split:]):
            content, spans = "", []
            for at, part in enumerate(parts):
                start, content = len(content), re.sub(" +", " ", content + own.get(at, part)).lstrip()
                if at in dict(false):
                    spans.append((start, len(content), at in own))
            note = Note(
                type=NoteType(kind), content=content.rstrip(), source=self.source, chosen=tuple(spans)
            )
            weight = [len(false), 1, 0][len(own)]
            yield (note.with_fault(Reason.UNSUPPORTED) if own else note).model_copy(update={"weight": weight})


def with_choices() -> list[Cited]:
    files = sorted((DATA / "choices").glob("*.jsonl"))
    return [Cited.model_validate_json(line) for file in files for line in file.read_bytes().splitlines()]
