"""What the network learns from in one round: a share of the data, varied afresh, in groups."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from random import Random

from fanboard_domain.board.notes import NoteType
from fanboard_domain.board.reasons import Reason
from training.choices import with_choices
from training.examples import TRAINING, Note, notes_of
from training.made_reruns import made_reruns
from training.made_results import MadeResults
from training.variations import Variations

_ALONE_A_GROUP = 12
_MADE_PAIRS, _MADE_RERUNS = 150, 20
_ORDERS, _FINDINGS, _UNCITED = 90, 40, 200
_WITH_CHOICES = 1300
_SHARES = {"first": (0.3, 0.55, 0.25), "runner": (0, 0, 0.4)}
"""How much of a pass a round takes: of other notes alone, of RESULTs alone, and of its sources."""
_USUAL_SHARES = (0.7, 1, 0.5)


class Rounds:
    def __init__(self) -> None:
        self._passes = {name: notes_of(name) for name in TRAINING}
        self._all = [note for notes in self._passes.values() for note in notes]
        self._with_choices = with_choices()
        Random(0).shuffle(self._with_choices)

    def groups(self) -> Iterator[list[Note]]:
        """Without end, and the same each time."""
        for number in count():
            yield from self._round(number)

    def _round(self, number: int) -> list[list[Note]]:
        """The notes of a group are all alone and of a length, which saves padding, or all cite one source."""
        random = Random(number)
        vary = Variations(self._all, random)
        alone = [vary.restyled(note) for note in self._alone(vary, random)]
        alone.sort(key=lambda note: len(note.content) * random.uniform(0.8, 1.2))
        groups = [alone[at : at + _ALONE_A_GROUP] for at in range(0, len(alone), _ALONE_A_GROUP)]
        for notes in [*self._cited(random), *by_source(made_reruns(self._all, _MADE_RERUNS, random))]:
            more = vary.of_one_source(notes) if any(note.wrong for note in notes) else []
            groups.append([vary.restyled(note) for note in [*notes, *more]])
        for turn in range(number * _WITH_CHOICES, (number + 1) * _WITH_CHOICES):
            groups.append(self._with_choices[turn % len(self._with_choices)].drawn(random))
        return random.sample(groups, len(groups))

    def _alone(self, vary: Variations, random: Random) -> Iterator[Note]:
        for name, notes in self._passes.items():
            shares = _SHARES.get(name, _USUAL_SHARES)
            yield from (
                n for n in notes if not n.source and random.random() < shares[n.type is NoteType.RESULT]
            )
        sound = [note for note in self._all if note.admit and not note.source and len(note.content) < 150]
        yield from map(vary.with_an_order, random.sample(sound, _ORDERS))
        yield from map(vary.with_a_finding, random.sample(sound, _FINDINGS))
        cited = [note for note in self._all if note.admit and note.source]
        yield from (note.model_copy(update={"source": None}) for note in random.sample(cited, _UNCITED))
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
