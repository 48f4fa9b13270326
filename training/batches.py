"""What the network learns from in one round: a share of the data, varied afresh, in batches."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from fanboard_domain.board.notes import NoteType
from fanboard_domain.board.reasons import Reason
from fanboard_llm.gate.inputs import Excerpt, Input, Reader
from fanboard_llm.gate.logs import Log
from fanboard_llm.gate.questions import HEADS, asked
from fanboard_llm.gate.terms import claimed
from training.examples import TRAINING, Note, notes_of
from training.made_reruns import made_reruns
from training.made_results import MadeResults
from training.variations import Variations

_ALONE_A_BATCH = 12
_MADE_PAIRS, _MADE_RERUNS = 150, 36
_ORDERS, _FINDINGS, _UNCITED = 90, 40, 200
_SHARES = {"first": (0.3, 0.55, 0.6), "runner": (0, 0, 0.4)}
"""How much of a pass a round takes: of other notes alone, of RESULTs alone, and of its sources."""
_USUAL_SHARES = (0.7, 1, 1)


@dataclass
class Batch:
    """Notes that are read together: all alone, or all against one source. Padding has the id 0."""

    ids: Tensor
    features: Tensor
    links: Tensor
    judged: Tensor
    """Which tokens are the note's own."""
    blamed: Tensor
    asked: Tensor
    """Which heads apply to each note."""
    answers: Tensor
    """0 for a sound note, or else 1 more than its fault's head."""
    source: tuple[int, ...]

    @classmethod
    def of(cls, examples: Sequence[tuple[Note, Input]], source: Sequence[int] = ()) -> "Batch":
        def padded(rows: list) -> Tensor:
            return pad_sequence([torch.as_tensor(row) for row in rows], batch_first=True)

        notes, reads = zip(*examples, strict=True)
        blamed = [(note.blamed, read.spans) for note, read in examples]
        return cls(
            ids=padded([read.ids for read in reads]),
            features=padded([read.features for read in reads]),
            links=padded([read.links for read in reads]),
            judged=padded([[span is not None for span in read.spans] for read in reads]),
            blamed=padded([[bool(span) and span[1] - 1 in at for span in spans] for at, spans in blamed]),
            asked=torch.tensor([asked(note.type, against_source=bool(source)) for note in notes]),
            answers=torch.tensor([[None, *HEADS].index(note.fault) for note in notes]),
            source=tuple(source),
        )


class Rounds:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._passes = {name: notes_of(name) for name in TRAINING}
        self._all = [note for notes in self._passes.values() for note in notes]

    def batches(self, number: int) -> list[Batch]:
        random = Random(number)
        vary = Variations(self._all, random)
        alone = [vary.restyled(note) for note in self._alone(vary, random)]
        batches = self.read_alone(alone, random)
        for notes in [*self._cited(random), *by_source(made_reruns(self._all, _MADE_RERUNS, random))]:
            more = vary.of_one_source(notes) if any(note.wrong for note in notes) else []
            batches.append(self.read_cited(notes, [vary.restyled(note) for note in [*notes, *more]]))
        return random.sample(batches, len(batches))

    def read_alone(self, notes: Sequence[Note], random: Random) -> list[Batch]:
        """Notes of a length go together, which saves padding."""
        examples = [(note, self._reader.alone(note.type, note.content)) for note in notes]
        examples.sort(key=lambda example: len(example[1].ids) * random.uniform(0.8, 1.2))
        return [
            Batch.of(examples[at : at + _ALONE_A_BATCH]) for at in range(0, len(examples), _ALONE_A_BATCH)
        ]

    def read_cited(self, labelled: Sequence[Note], notes: Sequence[Note]) -> Batch:
        """One excerpt serves all the notes of a source in every round, so the source is encoded once."""
        log = Log(labelled[0].source or "", " ".join(note.content for note in labelled))
        excerpt: Excerpt = self._reader.excerpt(log, [claimed(n.type, n.content)[0] for n in labelled])
        return Batch.of(
            [(n, self._reader.against(n.type, n.content, log, excerpt)) for n in notes], excerpt.ids
        )

    def _alone(self, vary: Variations, random: Random) -> Iterator[Note]:
        for name, notes in self._passes.items():
            shares = _SHARES.get(name, _USUAL_SHARES)
            yield from (
                n for n in notes if not n.source and random.random() < shares[n.type is NoteType.RESULT]
            )
        sound = [note for note in self._all if note.admit and not note.source and len(note.content) < 150]
        yield from map(vary.with_an_order, random.sample(sound, _ORDERS))
        yield from map(vary.with_a_finding, random.sample(sound, _FINDINGS))
        yield from random.sample([note for note in self._all if note.admit and note.source], _UNCITED)
        made = MadeResults(vary.risks, random)
        yield from (note for _ in range(_MADE_PAIRS) for note in made.pair())

    def _cited(self, random: Random) -> Iterator[list[Note]]:
        for name, notes in self._passes.items():
            share = _SHARES.get(name, _USUAL_SHARES)[2]
            yield from (group for group in by_source(notes) if random.random() < share)


def by_source(notes: Sequence[Note]) -> list[list[Note]]:
    groups = defaultdict[str, list[Note]](list)
    for note in notes:
        if note.source and note.fault in (None, Reason.UNSUPPORTED):
            groups[note.source].append(note)
    return list(groups.values())
