"""The labelled notes in data/. Each folder is a pass, whose writer had seen no other."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from fanboard_domain.board.notes import NoteType
from fanboard_domain.board.reasons import Reason

DATA = Path(__file__).with_name("data")

TRAINING = ("first", "backend", "systems", "analysts", "operators", "testers", "students", "trades", "runner")
DEV = ("frontend", "support")
"""The design and the thresholds were chosen on these."""
HELD_OUT = ("agents", "maintainers")
"""For measuring only. Whoever reads these to improve the gate must have new ones written."""


class Note(BaseModel, frozen=True):
    type: NoteType
    content: str
    admit: bool = True
    why: str = "ok"
    source: str | None = None
    wrong: tuple[str, ...] = ()
    """The words that are to blame, where they are known."""
    chosen: tuple[tuple[int, int, bool], ...] = ()
    """Where its choices start and end, and whether each is false."""
    weight: float = 1
    voice: str | None = None

    @property
    def fault(self) -> Reason | None:
        return None if self.admit else Reason(self.why)

    @property
    def blamed(self) -> set[int]:
        """The positions of those words' characters."""
        return {
            position
            for words in self.wrong
            for found in re.finditer(rf"(?<![a-z0-9]){re.escape(words)}(?![a-z0-9])", self.content)
            for position in range(*found.span())
        }

    @property
    def parts(self) -> list[tuple[Collection[int], bool]]:
        """The positions of words that have a label of their own, and whether they are wrong."""
        return [(range(start, end), is_false) for start, end, is_false in self.chosen] or [
            (self.blamed, True)
        ]

    def saying(self, content: str) -> Self:
        return self.model_copy(update={"content": content})

    def with_fault(self, fault: Reason, *wrong: str) -> Self:
        return self.model_copy(update={"admit": False, "why": fault.value, "wrong": wrong})


def result(outcome: str, evidence: str, risk: str, source: str | None = None) -> Note:
    content = f"outcome={outcome} | evidence={evidence} | risk={risk}"
    return Note(type=NoteType.RESULT, content=content, source=source)


def notes_of(*passes: str) -> list[Note]:
    files = [file for name in passes for file in sorted((DATA / name).glob("*.jsonl"))]
    return [Note.model_validate_json(line) for file in files for line in file.read_bytes().splitlines()]
