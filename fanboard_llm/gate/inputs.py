"""A note as the networks read it. Training and serving both come through here."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from fanboard_domain.board.notes import NoteType
from fanboard_domain.board.passages import choose
from fanboard_domain.board.results import result_fields
from fanboard_llm.gate.logs import plain_lines
from fanboard_llm.gate.marks import Mark, Marked, mark_claim, mark_line
from fanboard_llm.gate.signals import SIGNAL_COUNT, signals_of

_START, _END = 1, 2
_SOURCE_CHARS = 520
"""The network reads this much. The marks on the claim come from the whole excerpt."""
_SOURCE_TOKENS = 200
_KINDS = {NoteType.FACT: "Fact:", NoteType.FAIL: "Failed:", NoteType.CLAIM: "Task:"}


@dataclass(slots=True)
class Input:
    """Each list has a member for each token."""

    ids: list[int] = field(default_factory=lambda: [_START])
    marks: list[set[Mark]] = field(default_factory=lambda: [set()])
    spans: list[tuple[int, int] | None] = field(default_factory=lambda: [None])
    """Where in `judged` the token is. None for a token of the source, and between parts."""
    judged: str = ""
    signals: tuple[float, ...] = (0.0,) * SIGNAL_COUNT

    def mark_table(self) -> NDArray[np.float32]:
        table = np.zeros((len(self.ids), len(Mark)), np.float32)
        for row, marks in zip(table, self.marks, strict=True):
            row[list(marks)] = 1
        return table


class Reader:
    def __init__(self, tokenizer: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.encode_special_tokens = True  # A note that spells [SEP] cannot end its part.

    def note(self, kind: NoteType, content: str) -> Input:
        """A RESULT has its evidence first, where the base model expects a premise."""
        if kind is NoteType.RESULT:
            outcome, evidence, risk = result_fields(content)
            parts = [f"Evidence: {evidence}", f"Outcome: {outcome}", f"Risk: {risk}"]
        else:
            parts = [f"{_KINDS[kind]} {content}"]
        read = Input()
        for part in parts:
            self._add(read, part, is_judged=True)
            _close(read)
        return read

    def against(self, kind: NoteType, content: str, source: str) -> Input:
        claim, evidence_at = content, 0
        if kind is NoteType.RESULT:
            outcome, evidence, _ = result_fields(content)
            claim = f"{outcome.rstrip('.')}. Evidence: {evidence}"
            evidence_at = len(claim) - len(evidence)
        lines = plain_lines(source)
        marked = mark_claim(claim, lines)
        read, text = Input(signals=signals_of(claim, evidence_at, marked, lines).values()), "\n".join(lines)
        for start, end in choose(text, claim, _SOURCE_CHARS):
            for line in filter(None, text[start:end].splitlines()):
                self._add(read, f"{line};", mark_line(line, claim))
        if (extra := len(read.ids) - _SOURCE_TOKENS) > 0:  # The command and the summary are at the ends.
            middle = slice(_SOURCE_TOKENS // 2, _SOURCE_TOKENS // 2 + extra)
            del read.ids[middle], read.marks[middle], read.spans[middle]
        _close(read)
        self._add(read, claim, marked, is_judged=True)
        _close(read)
        return read

    def _add(self, read: Input, text: str, marked: Sequence[Marked] = (), *, is_judged: bool = False) -> None:
        tokens, at = self._tokenizer.encode(text, add_special_tokens=False), len(read.judged)
        read.ids += tokens.ids
        for start, end in tokens.offsets:
            read.marks.append(
                {m for term in marked if term.start < end and start < term.end for m in term.marks}
            )
            read.spans.append((at + start, at + end) if is_judged else None)
        read.judged += text if is_judged else ""


def _close(read: Input) -> None:
    read.ids.append(_END)
    read.marks.append(set())
    read.spans.append(None)
