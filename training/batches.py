"""A group of notes as tensors."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from fanboard_llm.gate.excerpts import Excerpt
from fanboard_llm.gate.inputs import Reader
from fanboard_llm.gate.logs import Log
from fanboard_llm.gate.questions import HEADS, asked
from fanboard_llm.gate.terms import claimed
from training.examples import Note

_PARTS = 2


@dataclass
class Batch:
    """Notes that are read together: all alone, or all against one source. Padding has the id 0."""

    ids: Tensor
    features: Tensor
    links: Tensor
    judged: Tensor
    """Which tokens are the note's own."""
    parts: Tensor
    """For each token, which of its note's labelled parts it is in."""
    wrong: Tensor
    """Which of those parts are wrong."""
    weights: Tensor
    asked: Tensor
    """Which heads apply to each note."""
    answers: Tensor
    """0 for a sound note, or else 1 more than its fault's head."""
    source: Excerpt | None

    @classmethod
    def of(cls, notes: Sequence[Note], reader: Reader) -> "Batch":
        """One excerpt serves all the notes of a source, so that it is encoded once."""

        def padded(rows: list) -> Tensor:
            return pad_sequence([torch.as_tensor(row) for row in rows], batch_first=True)

        if notes[0].source:
            log = Log(notes[0].source, " ".join(note.content for note in notes))
            source = reader.excerpt(log, [claimed(note.type, note.content)[0] for note in notes])
            reads = [reader.against(note.type, note.content, log, source) for note in notes]
        else:
            source, reads = None, [reader.alone(note.type, note.content) for note in notes]
        parts = [[*note.parts, ((), False)][:_PARTS] for note in notes]
        within = [
            [[bool(span) and span[1] - 1 in at for at, _ in own] for span in read.spans]
            for own, read in zip(parts, reads, strict=True)
        ]
        return cls(
            ids=padded([read.ids for read in reads]),
            features=padded([read.features for read in reads]),
            links=padded([read.links for read in reads]),
            judged=padded([[span is not None for span in read.spans] for read in reads]),
            parts=padded(within),
            wrong=torch.tensor([[is_wrong for _, is_wrong in own] for own in parts]),
            weights=torch.tensor([note.weight for note in notes]),
            asked=torch.tensor([asked(note.type, against_source=bool(source)) for note in notes]),
            answers=torch.tensor([[None, *HEADS].index(note.fault) for note in notes]),
            source=source,
        )
