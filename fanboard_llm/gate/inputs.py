"""A note and its source as the network reads them. Training and serving both come through here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from fanboard_domain.board.notes import NoteType
from fanboard_llm.gate import base
from fanboard_llm.gate.excerpts import Cue, Excerpt, excerpt_of, sharing
from fanboard_llm.gate.logs import Log
from fanboard_llm.gate.marks import Mark, Marked
from fanboard_llm.gate.signals import SIGNAL_COUNT, signals_of
from fanboard_llm.gate.support import Support
from fanboard_llm.gate.tables import Cell
from fanboard_llm.gate.targets import mark_figures
from fanboard_llm.gate.terms import claimed

FEATURES = len(Mark) + SIGNAL_COUNT + 2 * len(Cue)
"""A token also has the cues of the same term in the source, and of its claim's best line."""


class Link(IntEnum):
    """From a token of the note to some of the source."""

    SAME_TERM = 0
    ITS_LINES = auto()
    BEST_LINE = auto()
    CLAIMS_LINES = auto()
    LAST_TERMS_LINES = auto()
    NEXT_TERMS_LINES = auto()
    IN_ITS_PLACE = auto()
    """What the source has just after the word before it, or just before the word after it."""
    WORKED_FROM = auto()
    LAST_RUN = auto()


_NEARBY = 4
_KINDS = {NoteType.FACT: "Fact:", NoteType.FAIL: "Failed:", NoteType.CLAIM: "Task:"}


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
        return Input(ids, spans, features, np.zeros((len(ids), 0, len(Link)), bool))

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

        links = _links(spans, support, marked, log, excerpt)
        shares = links[..., [Link.SAME_TERM, Link.BEST_LINE]].astype(np.float32)
        cues = np.einsum("tsl,sc->tlc", shares / shares.sum(1, keepdims=True).clip(1), excerpt.cues[1:])
        features[:, -2 * len(Cue) :] = cues.reshape(len(ids), -1)
        return Input(ids, spans, features, links)

    def excerpt(self, log: Log, claims: Sequence[str]) -> Excerpt:
        return excerpt_of(log, claims, self._tokenizer)

    def _tokens(
        self, content: str, parts: Sequence[tuple[str, range]], *, closing_each: bool
    ) -> tuple[list[int], list[tuple[int, int] | None]]:
        ids, spans = [base.START], list[tuple[int, int] | None]([None])
        for part in parts:
            label, at = part
            ids += self._tokenizer.encode(label, add_special_tokens=False).ids
            spans += [None] * (len(ids) - len(spans))
            tokens = self._tokenizer.encode(content[at.start : at.stop], add_special_tokens=False)
            read = list(zip(tokens.offsets, tokens.ids, strict=True))
            # A ligature may stand for whole words. One token of each bounds the cost.
            if len(read) > len(at) + 1:
                read = list(dict(read).items())
            ids += [token for _, token in read]
            spans += [(at.start + start, at.start + end) for (start, end), _ in read]
            if closing_each or part is parts[-1]:
                ids.append(base.END)
                spans.append(None)
        return ids, spans


def _outcome_and_evidence(said: str, evidence_at: int) -> tuple[range, range]:
    return range(len("outcome="), evidence_at - len(" | evidence=")), range(evidence_at, len(said))


def _links(
    spans: Sequence[tuple[int, int] | None],
    support: Support,
    marked: Sequence[Marked],
    log: Log,
    excerpt: Excerpt,
) -> NDArray[np.bool_]:
    terms, lines, keys = list(support.places), excerpt.lines[1:], excerpt.keys[1:]
    links = np.zeros((len(spans), len(lines), len(Link)), bool)
    starts, ends = np.array([span or (-1, -1) for span in spans]).T

    def link(start: int, end: int, kind: Link, to: NDArray[np.bool_]) -> None:
        links[(starts < end) & (start < ends), :, kind] |= to

    def on(some: Iterable[int]) -> NDArray[np.bool_]:
        return np.isin(lines, list(some))

    links[..., Link.LAST_RUN] = (lines >= log.runs[-1].start) & (len(log.runs) > 1)
    for claim, best in support.bearing.items():
        link(claim.start, claim.stop, Link.BEST_LINE, on(best[:1]))
        link(claim.start, claim.stop, Link.CLAIMS_LINES, on(best))
    ahead = -np.subtract.outer(*[np.arange(len(lines))] * 2)
    just_after = (ahead > 0) & (ahead <= _NEARBY) & np.equal.outer(lines, lines)
    same = sharing([frozenset(), *(term.keys for term in terms), frozenset()], keys)
    for term, last, own, following in zip(terms, same, same[1:], same[2:], strict=False):
        before, after = support.anchors(term)
        in_its_place = (just_after[last].any(0) & ~last) | (just_after[:, following].any(1) & ~following)
        for kind, to in {
            Link.SAME_TERM: own,
            Link.ITS_LINES: on(support.places[term]),
            Link.LAST_TERMS_LINES: on(before),
            Link.NEXT_TERMS_LINES: on(after),
            Link.IN_ITS_PLACE: in_its_place,
        }.items():
            link(term.start, term.end, kind, to)
    for figure in (each for each in marked if each.cells):
        cells = [
            any(Cell(line, key) in figure.cells for key in some)
            for line, some in zip(lines, keys, strict=True)
        ]
        link(figure.start, figure.end, Link.WORKED_FROM, np.array(cells))
    return links


def _features(
    spans: Sequence[tuple[int, int] | None], marked: Sequence[Marked], signals: Sequence[float]
) -> NDArray[np.float32]:
    table = np.zeros((len(spans), FEATURES), np.float32)
    table[:, len(Mark) : len(Mark) + SIGNAL_COUNT] = signals
    for row, span in zip(table, spans, strict=True):
        if span:
            row[[m for term in marked if term.start < span[1] and span[0] < term.end for m in term.marks]] = 1
    return table
