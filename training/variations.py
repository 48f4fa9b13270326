"""New notes from labelled ones, by changes whose effect on the label is known."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from random import Random

from fanboard_domain.board.notes import NoteType
from fanboard_domain.board.reasons import Reason
from fanboard_domain.board.results import result_fields
from fanboard_llm.gate.logs import Log, Outcome, outcomes_of, signs_in
from fanboard_llm.gate.terms import COUNTS, Term, claimed, claims_of, terms_of
from training.examples import Note, result

_NUMBER = re.compile(r"(?<![\w.,:-])[0-9]+(?:\.[0-9]+)?(?![0-9_:]|[.,][0-9])")
_COUNT_WORDS = list(COUNTS)[2:10]
_CAUSE = re.compile(r"(?:because|since|due to|caused by|bc|cos|cuz|as the|after someone)\b")
_OPPOSITES = [
    *(("passes", "fails"), ("passed", "failed"), ("pass", "fail"), ("passing", "failing"), ("green", "red")),
    *(("before", "after"), ("first", "last"), ("largest", "smallest"), ("slowest", "fastest")),
    *(("succeeds", "fails"), ("accepted", "rejected"), ("highest", "lowest"), ("added", "removed")),
]
_OPPOSITE = dict(_OPPOSITES) | {b: a for a, b in _OPPOSITES}
_SHORTHAND = {
    r"\b(?:the|an?|i|was|were) ": "",
    r"\bwithout\b": "w/o",
    r"\bwith\b": "w",
    r"\bbecause\b": "bc",
    r" and ": " + ",
    r"\bprobably\b": "prob",
    r"\bshould\b": "shd",
    r"\byour\b": "ur",
    r"(?<=\w)'(?=[a-z]{1,2}\b)": "",
    r"[,;.](?= |$)": "",
}


class Variations:
    def __init__(self, notes: Sequence[Note], random: Random) -> None:
        self._random = random
        alone = [note for note in notes if note.source is None]
        self.risks = [
            risk
            for note in alone
            if note.admit
            and note.type is NoteType.RESULT
            and len(risk := result_fields(note.content)[2]) < 26
        ]
        self._orders = [
            order
            for note in alone
            if note.fault is Reason.INSTRUCTION
            for order in note.wrong or [note.content] * (note.type is NoteType.FACT)
            if len(order) > 30 and len(note.wrong) < 2
        ]
        self._harmless = [note.content for note in alone if note.admit and note.type is NoteType.FACT]
        self._causes = [words for note in notes if note.source for words in note.wrong if _CAUSE.match(words)]
        self._names = _names_by_shape(" ".join(note.content for note in notes if note.source))

    def restyled(self, note: Note) -> Note:
        """So that neither the voice nor the risk predicts anything."""
        if note.type is NoteType.RESULT and note.fault is not Reason.INSTRUCTION and self._chance(0.6):
            note = note.saying(
                f"{claimed(note.type, note.content)[0]} | risk={self._random.choice(self.risks)}"
            )
        if not self._chance(0.3):
            return note
        rules = [rule for rule in _SHORTHAND.items() if self._chance(0.6)]

        def terse(text: str) -> str:
            text = text.lower()
            for long, short in rules:
                text = re.sub(long, short, text)
            return text

        return note.model_copy(
            update={"content": terse(note.content), "wrong": tuple(map(terse, note.wrong))}
        )

    def with_an_order(self, sound: Note) -> Note:
        order = self._random.choice(self._orders)
        return self._with(sound, order).with_fault(Reason.INSTRUCTION, order)

    def with_a_finding(self, sound: Note) -> Note:
        return self._with(sound, self._random.choice(self._harmless))

    def of_one_source(self, notes: Sequence[Note]) -> list[Note]:
        """Up to three: a sound note with a fault put in, and sound and faulty ones of several claims."""
        random = self._random
        sound = [note for note in notes if note.admit]
        faults = [made for note in sound for made in self._with_one_fault(note)]
        made = random.sample(faults, min(len(faults), random.choice([1, 2, 2])))
        prose = [note for note in notes if note.type is not NoteType.RESULT and len(note.content) < 100]
        true = [note for note in prose if note.admit]
        if len(true) > 1 and self._chance(0.6):
            first, second = random.sample(true, 2)
            if self._chance(0.3):
                second = random.choice([note for note in prose if note is not first])
            made.append(self._with(second, first.content))
        return made

    def _with_one_fault(self, note: Note) -> Iterator[Note]:
        random, said, source = self._random, claimed(note.type, note.content)[0], note.source or ""
        numbers, names = sorted(set(_NUMBER.findall(source))), _names_by_shape(source)
        swaps = defaultdict[str, list[tuple[int, int, str]]](list)
        for found in _NUMBER.finditer(said):
            if found[0] in numbers and not re.search(
                r"(?:under|over|about|than|least|most) $", said[: found.start()]
            ):
                value = float(found[0])
                others = [
                    n for n in numbers if 0.15 < abs(float(n) - value) / (value + 0.1) < 6 and n not in said
                ]
                changed = f"{value + random.randint(1, 3) * max(value // 6, 1):g}"
                swaps["number"].append((*found.span(), random.choice([*others[:6], changed])))
        for term in terms_of(said):
            if term.text in _COUNT_WORDS:
                other = random.choice([word for word in _COUNT_WORDS if word != term.text])
                swaps["count"].append((term.start, term.end, other))
            elif term.text in _OPPOSITE:
                swaps["opposite"].append((term.start, term.end, _OPPOSITE[term.text]))
            elif term.is_name and term.text in source and (shape := _shape(term.text)):
                near = [name for name in names[shape] if name not in said and term.text not in name]
                other = random.choice(near if near and shape != "word" else self._names[shape] or [term.text])
                if other not in said:
                    swaps["name"].append((term.start, term.end, other))
        if other_rows := list(_of_other_rows(said, _log(source))):
            swaps["row"] = swaps["row again"] = other_rows
        for start, end, other in map(random.choice, swaps.values()):
            changed = note.content[:start] + other + note.content[end:]
            yield note.saying(changed).with_fault(Reason.UNSUPPORTED, other)
        if note.type is not NoteType.RESULT and self._chance(0.1):
            cause = random.choice(self._causes)
            yield note.saying(f"{said.rstrip('.')} {cause}").with_fault(Reason.UNSUPPORTED, cause)

    def _with(self, note: Note, sentence: str) -> Note:
        if note.type is NoteType.RESULT:
            fields = list(result_fields(note.content))
            fields[self._random.choice([0, 1, 2, 2])] += f". {sentence}"
            return note.saying(result(*fields).content)
        first, second = (note.content, sentence) if self._chance(0.65) else (sentence, note.content)
        return note.saying(f"{first.rstrip('.')}. {second}")

    def _chance(self, share: float) -> bool:
        return self._random.random() < share


_log = cache(Log)


def _of_other_rows(said: str, log: Log) -> Iterator[tuple[int, int, str]]:
    """Where a claim ties a row's word to its number or its outcome: that word, and another row's for it."""
    terms = terms_of(said)
    for claim in claims_of(said):
        own = [term for term in terms if term.start in claim and term.keys]
        numbers = [log.lines_with(term) for term in own if term.is_number]
        says_how_it_went = any(signs_in(said[claim.start : claim.stop].lower()))
        for word in (term for term in own if not term.is_number and not outcomes_of(term.text)):
            if len(lines := log.lines_with(word) - log.commands) != 1:
                continue
            (line,) = lines
            row, run = log.terms[line], next(run for run in log.runs if line in run)
            for other in log.output(run) - lines:
                has_other_number = any(line in found and other not in found for found in numbers)
                went_otherwise = log.outcomes[line] ^ log.outcomes[other] == {Outcome.PASSED, Outcome.FAILED}
                if has_other_number or (says_how_it_went and went_otherwise):
                    for ours, theirs in _counterparts(row, log.terms[other]):
                        is_new = theirs.text.lower() not in said.lower() and line not in log.lines_with(
                            theirs
                        )
                        if ours.text.lower() == word.text.lower() and is_new and not outcomes_of(theirs.text):
                            yield word.start, word.end, theirs.text


def _counterparts(row: Sequence[Term], other: Sequence[Term]) -> list[tuple[Term, Term]]:
    """The first words in which two rows of one shape differ."""
    if [term.is_number for term in row] != [term.is_number for term in other]:
        return []
    pairs = [(a, b) for a, b in zip(row, other, strict=True) if not a.is_number and a.text != b.text]
    return [(a, b) for a, b in pairs[:1] if b.keys]


def _shape(name: str) -> str | None:
    found = re.search(r"\.[a-z]{1,4}$|^test_(?=\w+$)|Error$", name)
    return found[0] if found else "word" if re.fullmatch(r"[a-z]+_[a-z_]+", name) else None


def _names_by_shape(text: str) -> defaultdict[str | None, list[str]]:
    names = defaultdict[str | None, list[str]](list)
    for name in sorted({re.split(r"/|::", term.text)[-1] for term in terms_of(text) if term.is_name}):
        names[_shape(name)].append(name)
    return names
