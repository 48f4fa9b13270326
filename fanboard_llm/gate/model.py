"""The gate, loaded: from a note to the chance of each of its faults."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file

from fanboard_domain.board.reasons import Reason
from fanboard_domain.board.verdicts import Candidate
from fanboard_llm.gate import base
from fanboard_llm.gate.encoder import Layer, memories, normalised, states
from fanboard_llm.gate.graph import Array
from fanboard_llm.gate.inputs import Input, Reader
from fanboard_llm.gate.logs import Log
from fanboard_llm.gate.questions import EXITS, HEADS, asked
from fanboard_llm.gate.support import missing_words
from fanboard_llm.gate.terms import claimed, terms_of
from fanboard_llm.gate.wire import Doubts

TRAINED = Path(__file__).with_name("trained.safetensors")

_EMBEDDINGS = "deberta.embeddings"
_NORM = [f"{_EMBEDDINGS}.LayerNorm.{part}" for part in ("weight", "bias")]
_UNSURE = (0.08, 0.97)
"""An earlier exit's chance of a fault is final outside these. They were set on the development passes.

The upper one is what settles a note in front of another model, so that none stops just short of that.
"""
_MOST_MISSING_NUMBERS = 4
"""No sound note in the training data lacks over two in its source. The network has met none past this."""
_BLAMED = 2.0
"""A word is blamed if its log-odds are within this of the worst word's."""


@dataclass(frozen=True, slots=True)
class Answer:
    chances: dict[Reason, float]
    """With the chance that the note is sound, they add up to 1."""
    blame: list[tuple[tuple[int, int], float]]
    """For each token, where it is in the note, and the log-odds that the source does not show it."""
    tokens: int


class Gate:
    """Safe to share between threads."""

    def __init__(self, folder: Path, trained: Path = TRAINED) -> None:
        self._reader = Reader(folder / "tokenizer.json")
        self._own = {key: value.astype(np.float32) for key, value in load_file(trained).items()}
        with safe_open(folder / "model.safetensors", "numpy") as weights:

            def pretrained(name: str) -> Array:
                return np.asarray(weights.get_tensor(name), np.float32)

            self._layers = [Layer(pretrained, number, self._own) for number in range(base.LAYERS)]
            self._words = weights.get_tensor(f"{_EMBEDDINGS}.word_embeddings.weight")
            self._own |= {
                name: pretrained(name) for name in (*_NORM, "pooler.dense.weight", "pooler.dense.bias")
            }

    def doubts(self, note: Candidate) -> Doubts:
        alone = _first_sure(self.answers(Candidate(note.type, note.content)))
        if note.evidence is None:
            return Doubts(chances=alone.chances, tokens=alone.tokens)
        if missing := _far_too_much_missing(claimed(note.type, note.content)[0], note.evidence):
            return Doubts(
                chances=alone.chances | {Reason.UNSUPPORTED: 1}, unshown=missing, tokens=alone.tokens
            )
        cited = _first_sure(self.answers(note))
        return Doubts(
            chances=alone.chances | cited.chances,
            unshown=_worst_words(note.content, cited),
            tokens=alone.tokens + cited.tokens,
        )

    def answers(self, note: Candidate) -> Iterator[Answer]:
        """One for each exit: whether the evidence supports the note, or with none, what is wrong with it."""
        if note.evidence is None:
            read, source = self._reader.alone(note.type, note.content), None
        else:
            log = Log(note.evidence, note.content)
            excerpt = self._reader.excerpt(log, [claimed(note.type, note.content)[0]])
            read = self._reader.against(note.type, note.content, log, excerpt)
            cued = self._embedded(excerpt.ids) + np.einsum("tc,cw->tw", excerpt.cues, self._own["cues"])
            source = memories(self._layers, cued, excerpt.links, self._own["inner_pulls"])
        heads = asked(note.type, against_source=source is not None)
        x = self._embedded(read.ids) + np.einsum("tf,fw->tw", read.features, self._own["features"])
        for depth, state in enumerate(states(self._layers, x, source, read.links, self._own["pulls"]), 1):
            if depth in EXITS:
                yield self._answer(depth, state, read, heads)

    def _answer(self, depth: int, x: Array, read: Input, heads: list[bool]) -> Answer:
        by_token = self._linear(f"token.{depth}", x) + self._linear(f"by_feature.{depth}", read.features)
        by_token = by_token[[span is not None for span in read.spans]]
        odds = self._linear(f"whole.{depth}", x.mean(0)) + np.logaddexp.reduce(by_token)
        if depth == base.LAYERS:
            pooled = self._linear("pooler.dense", x[0]).tolist()
            odds += self._linear(
                "pooled", np.array([v * (1 + math.erf(v / math.sqrt(2))) / 2 for v in pooled])
            )
        total = np.logaddexp.reduce([0, *odds[heads]])
        return Answer(
            {head: math.exp(odds[at] - total) for at, head in enumerate(HEADS) if heads[at]},
            list(zip(filter(None, read.spans), by_token[:, -1].tolist(), strict=True)),
            sum(read.links.shape[:2]),
        )

    def _embedded(self, ids: list[int]) -> Array:
        return normalised(self._words[ids].astype(np.float32), self._own.__getitem__, _EMBEDDINGS)

    def _linear(self, name: str, x: Array) -> Array:
        """Not `@`, which would wake a thread on every core for so little."""
        return np.asarray(
            np.einsum("...i,oi->...o", x, self._own[f"{name}.weight"]) + self._own[f"{name}.bias"]
        )


def _far_too_much_missing(said: str, source: str) -> list[str]:
    """The words that the source lacks, if too many are numbers. Few notes have enough to be looked up."""

    def has_too_many(words: Iterable[str]) -> bool:
        return len({word for word in words if word[0].isdigit()}) > _MOST_MISSING_NUMBERS

    missing = missing_words(said, source) if has_too_many(term.text for term in terms_of(said)) else []
    return missing if has_too_many(missing) else []


def _first_sure(answers: Iterator[Answer]) -> Answer:
    for answer in answers:
        if not _UNSURE[0] < sum(answer.chances.values()) < _UNSURE[1]:
            break
    return answer


def _worst_words(content: str, answer: Answer) -> list[str]:
    """Runs of whole words, as the note has them."""
    least = max((odds for _, odds in answer.blame), default=0) - _BLAMED
    ends = {end for (_, end), odds in answer.blame if odds >= least}
    runs = list[tuple[int, int]]()
    for word in re.finditer(
        r"(?<=^outcome=)\S+|(?<= \| evidence=)\S+|(?!^outcome=|evidence=)(?<!\S)\S+", content
    ):
        if not ends.isdisjoint(range(word.start() + 1, word.end() + 1)):
            start = runs.pop()[0] if runs and runs[-1][1] == word.start() - 1 else word.start()
            runs.append((start, word.end()))
    return [words for start, end in runs if (words := content[start:end].rstrip(",.;:"))]
