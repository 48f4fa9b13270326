"""A note and its source as the network reads them. Training and serving both come through here."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from fanboard_domain.board.notes import NoteType
from fanboard_llm.gate.logs import Log, Outcome
from fanboard_llm.gate.marks import Mark, Marked
from fanboard_llm.gate.signals import SIGNAL_COUNT, signals_of
from fanboard_llm.gate.support import Support
from fanboard_llm.gate.targets import mark_figures
from fanboard_llm.gate.terms import Term, claimed, terms_of

FEATURES = len(Mark) + SIGNAL_COUNT
LINKS = 3
"""Between a token of the note and one of the source: the same term, a line for its claim, the last run."""

_START, _END = 1, 2
_NEEDED_TOKENS, _CONTEXT_TOKENS = 360, 170
"""The lines that bear on a claim are read up to the first limit, and others up to the second."""
_LINE_TOKENS = 120
_ALIKE = 10
"""Over so many lines that differ only in their numbers are a listing, of which one is context enough."""
_KINDS = {NoteType.FACT: "Fact:", NoteType.FAIL: "Failed:", NoteType.CLAIM: "Task:"}


@dataclass(slots=True)
class Excerpt:
    """What is read of a source. Each list has a member for each token. The first is not shown to the note."""

    ids: list[int] = field(default_factory=lambda: [_START])
    lines: list[int] = field(default_factory=lambda: [-1])
    keys: list[frozenset[str]] = field(default_factory=lambda: [frozenset()])


@dataclass(frozen=True, slots=True)
class Input:
    """Each has a row for each token of the note."""

    ids: list[int]
    spans: list[tuple[int, int] | None]
    """Where in the note the token is. None for a token that was added."""
    features: NDArray[np.float32]
    links: NDArray[np.bool_]


class Reader:
    def __init__(self, tokenizer: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.encode_special_tokens = True  # A note that spells [SEP] cannot end its part.
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()

    def alone(self, kind: NoteType, content: str) -> Input:
        """A RESULT has its evidence first, where the base model expects a premise."""
        said, evidence_at = claimed(kind, content)
        if kind is NoteType.RESULT:
            risk = range(len(said) + len(" | risk="), len(content))
            outcome, evidence = _outcome_and_evidence(said, evidence_at)
            parts = [("Evidence:", evidence), ("Outcome:", outcome), ("Risk:", risk)]
        else:
            parts = [(_KINDS[kind], range(len(content)))]
        ids, spans = self._tokens(content, parts, closing_each=True)
        features = _features(spans, mark_figures(said, evidence_at), [0] * SIGNAL_COUNT)
        return Input(ids, spans, features, np.zeros((len(ids), 0, LINKS), bool))

    def against(self, kind: NoteType, content: str, log: Log, excerpt: Excerpt) -> Input:
        said, evidence_at = claimed(kind, content)
        parts = [("", range(len(said)))]
        if kind is NoteType.RESULT:
            parts = list(zip(("", ". Evidence:"), _outcome_and_evidence(said, evidence_at), strict=True))
        ids, spans = self._tokens(content, parts, closing_each=False)
        support = Support(said, log)
        marked = support.marks()
        signals = signals_of(said, evidence_at, marked, log).values()
        features = _features(spans, [*marked, *mark_figures(said, evidence_at)], signals)

        terms, lines = terms_of(said), np.array(excerpt.lines[1:])
        links = np.zeros((len(ids), len(lines), LINKS), bool)
        links[..., 2] = (lines >= log.runs[-1].start) & (len(log.runs) > 1)
        for row, span in zip(links, spans, strict=True):
            if span:
                keys = _keys_at(span, terms)
                row[:, 0] = [not keys.isdisjoint(other) for other in excerpt.keys[1:]]
                for claim, best in support.bearing.items():
                    row[:, 1] |= span[1] - 1 in claim and np.isin(lines, best)
        return Input(ids, spans, features, links)

    def excerpt(self, log: Log, claims: Sequence[str]) -> Excerpt:
        """Whole lines, in order. Each claim gets its best line before any gets its second."""
        told = [_told(log, number) for number in range(len(log.lines))]
        encoded = [self._tokenizer.encode(line, add_special_tokens=False) for line in told]
        bearing = [lines for text in claims for lines in Support(text, log).bearing.values()]
        ranked = [line for rank in zip_longest(*bearing) for line in rank if line is not None]
        failures = [number for number, seen in enumerate(log.outcomes) if Outcome.FAILED in seen]
        ends = [line for run in reversed(log.runs) for line in (*run[:1], *run[-2:])]
        needed = [*ends[:3], *failures[-1:], *ranked, *ends]
        context = sorted(
            range(len(told)),
            key=lambda line: (line not in failures, min((abs(line - n) for n in ranked), default=0), -line),
        )
        shapes = [re.sub(r"\d+", "0", line) for line in told]
        chosen, size = set[int](), 0
        for lines, limit in (needed, _NEEDED_TOKENS), (context, _CONTEXT_TOKENS):
            for line in lines:
                cost = min(len(encoded[line]), _LINE_TOKENS)
                is_listed = lines is context and shapes.count(shapes[line]) > _ALIKE
                is_stale = is_listed and any(shapes[other] == shapes[line] for other in chosen)
                if line not in chosen and size + cost <= limit and not is_stale:
                    chosen.add(line)
                    size += cost
        excerpt = Excerpt()
        for line in sorted(chosen):
            terms, tokens = terms_of(told[line]), encoded[line]
            excerpt.ids += tokens.ids[:_LINE_TOKENS]
            excerpt.keys += [_keys_at(span, terms) for span in tokens.offsets[:_LINE_TOKENS]]
            excerpt.lines += [line] * (len(excerpt.ids) - len(excerpt.lines))
        return Excerpt([*excerpt.ids, _END], [*excerpt.lines, -1], [*excerpt.keys, frozenset()])

    def _tokens(
        self, content: str, parts: Sequence[tuple[str, range]], *, closing_each: bool
    ) -> tuple[list[int], list[tuple[int, int] | None]]:
        ids, spans = [_START], list[tuple[int, int] | None]([None])
        for part in parts:
            label, at = part
            ids += self._tokenizer.encode(label, add_special_tokens=False).ids
            spans += [None] * (len(ids) - len(spans))
            tokens = self._tokenizer.encode(content[at.start : at.stop], add_special_tokens=False)
            ids += tokens.ids
            spans += [(at.start + start, at.start + end) for start, end in tokens.offsets]
            if closing_each or part is parts[-1]:
                ids.append(_END)
                spans.append(None)
        return ids, spans


def _outcome_and_evidence(said: str, evidence_at: int) -> tuple[range, range]:
    return range(len("outcome="), evidence_at - len(" | evidence=")), range(evidence_at, len(said))


def _told(log: Log, number: int) -> str:
    """In words that the base model knows: it was not trained on shells."""
    line = log.lines[number]
    if number in log.commands:
        is_silent = number == len(log.lines) - 1
        return f"{'Then ran' if number else 'Ran'} {line[2:]}:{' no output.' if is_silent else ''}"
    if status := re.fullmatch(r"(?:exit|rc)[ =](\d+)", line):
        return f"exit {status[1]}, {'success' if status[1] == '0' else 'failure'}."
    return f"{line};"


def _keys_at(span: tuple[int, int], terms: Sequence[Term]) -> frozenset[str]:
    return frozenset(
        key for term in terms if term.start < span[1] and span[0] < term.end for key in term.keys
    )


def _features(
    spans: Sequence[tuple[int, int] | None], marked: Sequence[Marked], signals: Sequence[float]
) -> NDArray[np.float32]:
    table = np.zeros((len(spans), FEATURES), np.float32)
    table[:, len(Mark) :] = signals
    for row, span in zip(table, spans, strict=True):
        if span:
            row[[m for term in marked if term.start < span[1] and span[0] < term.end for m in term.marks]] = 1
    return table
