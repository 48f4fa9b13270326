"""The gate, loaded: from a note to the chance of each of its faults."""

import math
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file

from fanboard_domain.board.notes import NoteType
from fanboard_domain.board.reasons import Reason
from fanboard_domain.board.verdicts import Candidate
from fanboard_llm.gate.encoder import Array, Encoder, Pretrained, normalised
from fanboard_llm.gate.inputs import Input, Reader
from fanboard_llm.gate.questions import HEADS, applies
from fanboard_llm.gate.wire import Doubts

TRAINED = Path(__file__).with_name("trained")

_EMBEDDINGS = "deberta.embeddings"
_NORM = [f"{_EMBEDDINGS}.LayerNorm.{part}" for part in ("weight", "bias")]


class Gate:
    """Safe to share between threads."""

    def __init__(self, folder: Path, trained: Path = TRAINED) -> None:
        self._reader = Reader(folder / "tokenizer.json")
        with safe_open(folder / "model.safetensors", "numpy") as weights:
            self._networks = {name: _Network(name, weights.get_tensor, trained) for name in HEADS}
            self._words = weights.get_tensor(f"{_EMBEDDINGS}.word_embeddings.weight")
            self._norm = {name: weights.get_tensor(name) for name in _NORM}

    def doubts(self, note: Candidate) -> Doubts:
        reads = {"note": self._reader.note(note.type, note.content)}
        if note.evidence is not None:
            reads["source"] = self._reader.against(note.type, note.content, note.evidence)
        chances = dict[Reason, float]()
        for name, read in reads.items():
            embedded = normalised(self._words[read.ids], self._norm.__getitem__, _EMBEDDINGS)
            chances |= self._networks[name].chances(note.type, read, embedded)
        return Doubts(chances=chances, tokens=sum(len(read.ids) for read in reads.values()))


class _Network:
    def __init__(self, name: str, pretrained: Pretrained, trained: Path) -> None:
        self._heads = HEADS[name]
        self._own = {
            key: value.astype(np.float32) for key, value in load_file(trained / f"{name}.safetensors").items()
        }
        self._encoder = Encoder(pretrained, self._own)
        self._own |= {f"pooler.{part}": pretrained(f"pooler.dense.{part}") for part in ("weight", "bias")}

    def chances(self, kind: NoteType, read: Input, embedded: Array) -> dict[Reason, float]:
        """With the chance that the note is sound, they add up to 1."""
        x = self._encoder(embedded + np.einsum("tm,mw->tw", read.mark_table(), self._own["marks"]))
        pooled = np.array(
            [v * (1 + math.erf(v / math.sqrt(2))) / 2 for v in self._linear("pooler", x[0]).tolist()]
        )
        by_token = self._linear("token", x[[span is not None for span in read.spans]])
        odds = (
            self._linear("whole", pooled)
            + np.logaddexp.reduce(by_token)
            + self._own["signals"] @ read.signals
        )
        asked = {head: value for head, value in zip(self._heads, odds, strict=True) if applies(head, kind)}
        total = np.logaddexp.reduce([0, *asked.values()])
        return {head: math.exp(value - total) for head, value in asked.items()}

    def _linear(self, name: str, x: Array) -> Array:
        """Not `@`, which would wake a thread on every core for so little."""
        return np.asarray(
            np.einsum("...i,oi->...o", x, self._own[f"{name}.weight"]) + self._own[f"{name}.bias"]
        )
