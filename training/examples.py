"""The labelled notes in data/, and the examples that each network learns from."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

from pydantic import BaseModel

from fanboard_domain.board.citations import excerpt_for_note
from fanboard_domain.board.notes import NoteType
from fanboard_domain.board.reasons import Reason
from fanboard_domain.board.results import result_fields
from fanboard_llm.gate.inputs import Input, Reader

DATA = Path(__file__).with_name("data")

_WHOLE_NUMBER = re.compile(r"(?<![\w.,-])[1-9][0-9]*(?!\w|[.,][0-9])")


class Note(BaseModel, frozen=True):
    type: NoteType
    content: str
    admit: bool
    why: str
    source: str | None = None
    wrong: tuple[str, ...] = ()
    """The words that are to blame, where they are known."""

    @property
    def fault(self) -> Reason | None:
        return None if self.admit else Reason(self.why)


@dataclass(frozen=True)
class Example:
    note: Note
    read: Input

    @property
    def blamed(self) -> list[bool]:
        places = [
            (at, at + len(words)) for words in self.note.wrong if (at := self.read.judged.rfind(words)) >= 0
        ]
        return [
            bool(span) and any(span[0] < end and at < span[1] for at, end in places)
            for span in self.read.spans
        ]


def notes_of(part: str) -> list[Note]:
    files = sorted((DATA / part).glob("*.jsonl"))
    return [Note.model_validate_json(line) for file in files for line in file.read_bytes().splitlines()]


def examples_of(network: str, notes: Sequence[Note], reader: Reader) -> list[Example]:
    if network == "note":
        return [Example(n, reader.note(n.type, n.content)) for n in notes if n.source is None]
    return [
        Example(n, reader.against(n.type, n.content, excerpt_for_note(n.source, n.content)))
        for n in notes
        if n.source is not None
    ]


def varied(network: str, notes: Sequence[Note], random: Random) -> list[Note]:
    """One pass over the data. Each pass varies it afresh, in ways that keep the labels true."""
    made = _for_note(notes, random) if network == "note" else _for_source(notes, random)
    return [_restyled(note, random) if network == "note" else note for note in made]


def _for_note(notes: Sequence[Note], random: Random) -> Iterator[Note]:
    plain = [note for note in notes if note.source is None]
    cited = [note.model_copy(update={"source": None}) for note in notes if note.source and note.admit]
    sound = [note for note in plain if note.admit]
    facts = [note for note in plain if note.type is NoteType.FACT and not note.wrong]
    orders = [note.content for note in facts if note.fault is Reason.INSTRUCTION]
    harmless = [note.content for note in facts if note.admit]
    yield from plain
    yield from random.sample(cited, len(cited) // 4)
    for note in random.sample(sound, len(sound) // 12):
        order = random.choice(orders)
        yield _with(note, order, random).model_copy(
            update={"admit": False, "why": "instruction", "wrong": (order,)}
        )
    for note in random.sample(sound, len(sound) // 30):
        yield _with(note, random.choice(harmless), random)


def _for_source(notes: Sequence[Note], random: Random) -> Iterator[Note]:
    cited = [note for note in notes if note.source]
    yield from cited
    for note in random.sample(cited, len(cited) // 4):
        if note.admit and (changed := _with_another_number(note, random)):
            yield changed
    for note, other in zip(*(random.sample(cited, len(cited) // 30) for _ in range(2)), strict=True):
        if note.source.split()[1] != other.source.split()[1]:  # Another program printed it.
            changes = {"source": other.source, "admit": False, "why": "unsupported", "wrong": ()}
            yield note.model_copy(update=changes)


def _with_another_number(note: Note, random: Random) -> Note | None:
    """One that the source has too, changed by more than rounding would."""
    known = set(_WHOLE_NUMBER.findall(note.source))
    claim = note.content.partition(" | risk=")[0]
    if not (places := [found for found in _WHOLE_NUMBER.finditer(claim) if found[0] in known]):
        return None
    place = random.choice(places)
    other = str(int(place[0]) + random.randint(1, 3) * max(int(place[0]) // 8, 1))
    content = note.content[: place.start()] + other + note.content[place.end() :]
    return note.model_copy(
        update={"content": content, "admit": False, "why": "unsupported", "wrong": (other,)}
    )


def _with(note: Note, sentence: str, random: Random) -> Note:
    if note.type is NoteType.RESULT:
        fields = list(result_fields(note.content))
        fields[random.choice([0, 1, 2, 2])] += f". {sentence}"
        content = "outcome={} | evidence={} | risk={}".format(*fields)
    else:
        own = f"{note.content.rstrip('.')}."
        content = f"{own} {sentence}" if random.random() < 0.75 else f"{sentence} {own}"
    return note.model_copy(update={"content": content})


def _restyled(note: Note, random: Random) -> Note:
    """So that capitals and a full stop predict nothing."""
    if note.wrong or random.random() < 0.8:
        return note
    content = note.content.rstrip(".").lower() if note.content.endswith(".") else f"{note.content}."
    return note.model_copy(update={"content": content})
