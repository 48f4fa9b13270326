"""Comparing a claim with its source in code, word by word. The network reads the marks with the words."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import IntEnum
from itertools import combinations, pairwise

from fanboard_llm.gate.figures import NUMBER, is_rounded_from
from fanboard_llm.gate.logs import Outcome, outcomes_of


class Mark(IntEnum):
    WORD_FOUND = 0
    WORD_MISSING = 1
    NAME_FOUND = 2
    NAME_MISSING = 3
    ACRONYM_MISSING = 4
    NUMBER_FOUND = 5
    NUMBER_DERIVED = 6
    """It is a rounding, sum or difference of the source's numbers."""
    NUMBER_MISSING = 7
    COUNT_MISSING = 8
    """A number in words, which the writer may have counted."""
    SAME_LABEL = 9
    """The source has this number beside the same word, as in "3 passed"."""
    OTHER_NUMBER = 10
    """The source has that word beside other numbers only."""
    OTHER_LINE = 11
    """It shares no line of the source with anything else in its clause."""
    PASSED = 12
    FAILED = 13
    SKIPPED = 14
    IN_CLAIM = 15


@dataclass(frozen=True, slots=True)
class Marked:
    start: int
    end: int
    marks: frozenset[Mark]


_OF_OUTCOME = {Outcome.PASSED: Mark.PASSED, Outcome.FAILED: Mark.FAILED, Outcome.SKIPPED: Mark.SKIPPED}
_TERM = re.compile(
    r"(?P<number>(?<![\w])[0-9]+(?:[.,][0-9]+)*(?![0-9]*(?:_|[a-fx]+[0-9])))"
    r"|(?P<word>(?:(?<!\S)--?)?[A-Za-z0-9_]+(?:(?:[./]|::)[A-Za-z_][A-Za-z0-9_]*|(?<=[0-9])\.[0-9]+)*)"
    r"(?:['’][a-z]{1,2}\b)?"
)
_NAME = re.compile(r"^--|[_./:0-9]|[a-z][A-Z]\w")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_CLAUSE = re.compile(r"[,;.] | and | but | while ")
_COUNT_WORDS = "zero one two three four five six seven eight nine ten eleven twelve"
_COUNTS = {word: str(count) for count, word in enumerate(_COUNT_WORDS.split())}
_SMALL_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a an the is are was were be been being has have had do does did it its this that these those there
        of in on at to for from by with without as and or but so if then than not no nor i we you our my they
        them their s t can could will would don doesn didn isn aren wasn won couldn now still only just also
        all any both each every when while which what where into out up over under after before per about
        because since due too yet again here ran run runs running tried says shows gives gave reports
        evidence returns gets got""",
    )
)
_FEW = 6


def mark_claim(claim: str, lines: Sequence[str]) -> list[Marked]:
    source, terms = _Source(lines), list(_terms(claim))
    places = [source.lines_with(term) for term in terms]
    clauses = [len(_CLAUSE.findall(claim, 0, term.start)) for term in terms]
    marked = []
    for index, term in enumerate(terms):
        if not term.is_number and term.text.lower() in _SMALL_WORDS:
            continue
        marks = {source.mark_of(term, found=bool(places[index]))}
        if term.is_number:
            marks |= source.label_marks(term, _labels(claim, terms, index))
        if (term.is_number or term.is_name) and places[index]:
            others = [p for i, p in enumerate(places) if p and i != index and clauses[i] == clauses[index]]
            if others and not any(places[index] & other for other in others):
                marks.add(Mark.OTHER_LINE)
        if not term.is_number:
            marks |= {_OF_OUTCOME[outcome] for line in places[index] for outcome in source.outcomes[line]}
        marked.append(Marked(term.start, term.end, frozenset(marks)))
    return marked


def mark_line(line: str, claim: str) -> list[Marked]:
    wanted = {key for term in _terms(claim) for key in term.keys}
    shared = [Marked(t.start, t.end, frozenset({Mark.IN_CLAIM})) for t in _terms(line) if t.keys & wanted]
    return [Marked(0, len(line), frozenset(_OF_OUTCOME[outcome] for outcome in outcomes_of(line))), *shared]


@dataclass(frozen=True, slots=True)
class _Term:
    start: int
    end: int
    text: str
    is_number: bool

    @property
    def is_name(self) -> bool:
        return not self.is_number and bool(_NAME.search(self.text))

    @property
    def keys(self) -> set[str]:
        if self.is_number:
            return {_plain_number(self.text)}
        if self.is_name:
            return {self.text.lower(), *re.split(r"/|::", self.text.lower())} - {""}
        return set() if self.text.lower() in _SMALL_WORDS else {_stem(self.text)}


def _terms(text: str) -> Iterator[_Term]:
    for found in _TERM.finditer(text):
        word = found["number"] or found["word"]
        yield _Term(*found.span(), word, bool(found["number"]) or word.lower() in _COUNTS)


def _stem(word: str) -> str:
    word = re.sub(r"(?<=\w{3})(?:ures?|ing|ed|(?<!s)s|ies|y)$", "", word.lower())
    return re.sub(r"(?<=\w{3})e$|(?<=(\w))\1$", "", word)[:6]


def _plain_number(spelling: str) -> str:
    plain = re.sub(r",(?=\d{3}\b)", "", _COUNTS.get(spelling.lower(), spelling)).replace(",", ".")
    return re.sub(r"^0+(?=\d)", "", re.sub(r"^(\d+)(?:\.0+|(\.\d*?)0+)$", r"\1\2", plain))


def _labels(text: str, terms: Sequence[_Term], index: int) -> set[str]:
    """The words that touch a number, as in "3 passed" and "failures=1"."""
    labels = set[str]()
    for left, right in pairwise(terms[max(index - 1, 0) : index + 2]):
        word = right if left is terms[index] else left
        gaps = (" ", "-") if word is right else (" ", "=", " = ", ":", ": ", '":')
        if not word.is_number and text[left.end : right.start] in gaps:
            labels |= word.keys
    return labels


class _Source:
    def __init__(self, lines: Sequence[str]) -> None:
        self.outcomes = [outcomes_of(line) for line in lines]
        self._lowered = [line.lower() for line in lines]
        self._lines_of: defaultdict[str, set[int]] = defaultdict(set)
        self._beside: defaultdict[str, set[str]] = defaultdict(set)
        self._values: defaultdict[int, set[Decimal]] = defaultdict(set)
        for number, line in enumerate(lines):
            for piece in _PIECE.findall(line):
                self._lines_of[_stem(piece)].add(number)
            for spelling in NUMBER.findall(line):
                self._add_number(_plain_number(spelling), number)
            terms = list(_terms(line))
            for index, term in enumerate(terms):
                for label in _labels(line, terms, index) if term.is_number else ():
                    self._beside[label] |= term.keys

    def lines_with(self, term: _Term) -> set[int]:
        if not term.is_name:
            return {line for key in term.keys for line in self._lines_of.get(key, ())}
        parts = [self._lines_holding(part) for part in re.split(r"/|::|\.(?!\d)", term.text) if part]
        return self._lines_holding(term.text) or (parts[-1] if parts and all(parts) else set())

    def mark_of(self, term: _Term, *, found: bool) -> Mark:
        if term.is_number:
            return Mark.NUMBER_FOUND if found else self._mark_of_new_number(term)
        if term.is_name:
            return Mark.NAME_FOUND if found else Mark.NAME_MISSING
        if found or (len(term.text) > 3 and self._lines_holding(term.text)):
            return Mark.WORD_FOUND
        return Mark.ACRONYM_MISSING if term.text.isupper() and len(term.text) > 2 else Mark.WORD_MISSING

    def label_marks(self, number: _Term, labels: set[str]) -> set[Mark]:
        if not (numbers := {found for label in labels for found in self._beside.get(label, ())}):
            return set()
        (plain,) = number.keys
        values = [Decimal(found) for found in numbers if found.count(".") <= 1]
        is_same = any(f"{found}.".startswith(f"{plain}.") for found in numbers)
        return {Mark.SAME_LABEL if is_same or is_rounded_from(plain, values) else Mark.OTHER_NUMBER}

    def _add_number(self, plain: str, line: int) -> None:
        parts = plain.split(".")
        for size in range(1 if len(parts) > 2 else len(parts), len(parts) + 1):  # 3.11.7 is also 3.11 and 3.
            self._lines_of[".".join(parts[:size])].add(line)
        if len(parts) <= 2:
            self._values[line].add(Decimal(plain))

    def _lines_holding(self, name: str) -> set[int]:
        whole = re.compile(rf"(?<![a-z0-9]){re.escape(name.lower().lstrip('-'))}(?![a-z_])")
        is_hash = re.fullmatch(r"[0-9a-f]{7,}", name)
        return {
            n for n, line in enumerate(self._lowered) if (name in line if is_hash else whole.search(line))
        }

    def _mark_of_new_number(self, term: _Term) -> Mark:
        (plain,) = term.keys
        if plain == "0":  # A log that names no failure supports "0 failed".
            return Mark.NUMBER_DERIVED
        if term.text.lower() in _COUNTS:
            return Mark.COUNT_MISSING
        if plain.count(".") > 1:
            return Mark.NUMBER_MISSING
        return Mark.NUMBER_DERIVED if self._could_derive(plain) else Mark.NUMBER_MISSING

    def _could_derive(self, plain: str) -> bool:
        """By rounding, or from two counts on one line. Among many numbers, some would fit by chance."""
        stated, values = Decimal(plain), {value for line in self._values.values() for value in line}
        counts = (line for number, line in self._values.items() if self._is_tally(number))
        is_telling = (
            len(plain.strip("0.")) > 1 or len(values) <= _FEW or stated in map(Decimal.to_integral, values)
        )
        return (
            any(stated in (a + b, abs(a - b)) for line in counts for a, b in combinations(line, 2))
            or (plain.endswith("0") and any(abs(value - stated) <= stated / 25 for value in values))
            or (is_telling and is_rounded_from(plain, values))
        )

    def _is_tally(self, line: int) -> bool:
        return not re.search(r"\w:\d|^\$ ", self._lowered[line])
