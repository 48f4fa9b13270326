"""Comparing each claim of a note, in code, with the lines of its source that bear on it."""

import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property

from fanboard_llm.gate import figures
from fanboard_llm.gate.logs import Log, Outcome
from fanboard_llm.gate.marks import Mark, Marked
from fanboard_llm.gate.tables import Column, columns_of
from fanboard_llm.gate.terms import COUNTS, Term, claims_of, labels_of, terms_of

_OF_OUTCOME = {Outcome.PASSED: Mark.PASSED, Outcome.FAILED: Mark.FAILED, Outcome.SKIPPED: Mark.SKIPPED}
_FEW = 6
_MOST_VALUES = 4
"""Among more numbers than these, some sum or ratio would fit by chance."""
_LINES_A_CLAIM = 3


class Support:
    def __init__(self, text: str, log: Log) -> None:
        self._text, self._log, self._terms = text, log, terms_of(text)
        self._places = {term: log.lines_with(term) for term in self._terms if term.keys}
        self._claims = {
            claim: [term for term in self._places if term.start in claim] for claim in claims_of(text)
        }
        self.bearing = {claim: list(self._best_lines(terms)) for claim, terms in self._claims.items()}
        """The lines that bear on each claim, best first."""

    def marks(self) -> list[Marked]:
        shares = {
            span: figures.is_share_of(self._text[: span.start], share, self._values_for(span.start))
            for span, share in figures.shares_in(self._text)
        }
        marked = [
            Marked(span.start, span.stop, frozenset({Mark.SHARE_FITS if fits else Mark.SHARE_MISSING}))
            for span, fits in shares.items()
            if fits or not any(self._places.get(term) for term in self._terms if term.start in span)
        ]
        for claim, terms in self._claims.items():
            marked += self._row_marks(claim, terms)
            for term in terms:
                others = [other for other in terms if other is not term and self._places[other]]
                is_share = any(fits and term.start in span for span, fits in shares.items())
                marks = {self._presence(term, is_share=is_share), *self._place_marks(term, others)}
                if term.is_number:
                    marks |= {*self._label_marks(term), *self._count_marks(term, others)}
                marked.append(Marked(term.start, term.end, frozenset(marks)))
        return marked

    @cached_property
    def _columns(self) -> list[Column]:
        return list(columns_of(self._log))

    def _row_marks(self, claim: range, terms: list[Term]) -> Iterator[Marked]:
        """How the rows that a claim names stand among the others."""
        shares = [(span, share) for span, share in figures.shares_in(self._text) if span.start in claim]
        for column in self._columns:
            rows = {term: self._places[term] & column.values.keys() for term in terms if not term.is_number}
            named = {term: min(lines) for term, lines in rows.items() if len(lines) == 1}
            ends = {min(column.values.values()): Mark.BOTTOM_ROW, max(column.values.values()): Mark.TOP_ROW}
            for term, line in named.items():
                yield Marked(
                    term.start, term.end, frozenset({ends.get(column.values[line], Mark.MIDDLE_ROW)})
                )
            own = [column.share_of(line) for line in set(named.values())]
            for span, share in shares if named else ():
                before = self._text[: span.start]
                if figures.is_near_any(before, share, [*own, sum(own, Decimal())]):
                    yield Marked(span.start, span.stop, frozenset({Mark.ITS_ROWS_SHARE}))
                elif figures.is_near_any(before, share, list(map(column.share_of, column.values))):
                    yield Marked(span.start, span.stop, frozenset({Mark.OTHER_ROWS_SHARE}))

    def _fits(self, terms: list[Term]) -> dict[int, float]:
        """How well each line fits. A rare term counts for more, and so does a name."""
        fits = dict[int, float]()
        for term in terms:
            for line in (places := self._places[term]):
                fits[line] = fits.get(line, 0) + (1 + term.is_name / 2) / len(places) ** 0.5
        return fits

    def _best_lines(self, terms: list[Term]) -> Iterator[int]:
        """Each has the most of the terms that those before it lack. Of equals, the later line wins."""
        for _ in range(_LINES_A_CLAIM):
            if fits := self._fits(terms):
                yield (best := max(fits, key=lambda line: (fits[line], line)))
                terms = [term for term in terms if best not in self._places[term]]

    def _presence(self, term: Term, *, is_share: bool) -> Mark:
        is_found = bool(self._places[term])
        if term.is_number:
            if is_found or is_share or self._could_derive(term):
                return Mark.NUMBER_FOUND if is_found else Mark.NUMBER_DERIVED
            return Mark.COUNT_MISSING if term.text.lower() in COUNTS else Mark.NUMBER_MISSING
        if term.is_name:
            return Mark.NAME_FOUND if is_found else Mark.NAME_MISSING
        if is_found:
            return Mark.WORD_FOUND
        return Mark.ACRONYM_MISSING if term.text.isupper() and len(term.text) > 2 else Mark.WORD_MISSING

    def _place_marks(self, term: Term, others: list[Term]) -> Iterator[Mark]:
        log, places = self._log, self._places[term]
        if not places:
            return
        if fits := self._fits(others):
            own = max(fits.get(line, 0) for line in places)
            yield Mark.SAME_LINE if own >= max(fits.values()) else Mark.RIVAL_LINE if own else Mark.OTHER_LINE
        if not (printed := places - log.commands):
            yield Mark.ONLY_IN_COMMAND
        elif len(log.runs) > 1 and (last := printed & set(log.runs[-1])) in (printed, set()):
            yield Mark.ONLY_AFTER if last else Mark.ONLY_BEFORE
        if not term.is_number:
            yield from (_OF_OUTCOME[outcome] for line in places for outcome in log.outcomes[line])

    def _label_marks(self, number: Term) -> Iterator[Mark]:
        labels = labels_of(self._text, self._terms, self._terms.index(number))
        if numbers := {found for label in labels for found in self._log.beside.get(label, ())}:
            (plain,) = number.keys
            values = [Decimal(found) for found in numbers if found.count(".") <= 1]
            is_same = any(f"{found}.".startswith(f"{plain}.") for found in numbers)
            yield Mark.SAME_LABEL if is_same or figures.is_rounded_from(plain, values) else Mark.OTHER_NUMBER

    def _count_marks(self, number: Term, others: list[Term]) -> Iterator[Mark]:
        log, (plain,) = self._log, number.keys
        said = [self._places[other] for other in others if not other.is_number]
        said += [{n for n, seen in enumerate(log.outcomes) if seen == {outcome}} for outcome in Outcome]
        for run in log.runs:
            output = {line for line in log.output(run) if not log.lines[line].startswith("exit=")}
            if any(str(len(output & lines)) == plain for lines in said):
                yield Mark.COUNTS_MATCHES
            shapes = Counter(len(log.lines[line].split()) for line in output)
            if plain in map(str, [len(output), len(output) - 1, max(shapes.values(), default=0)]):
                yield Mark.COUNTS_LINES

    def _values_for(self, position: int) -> set[Decimal]:
        """What a figure here may be worked out from. Its own claim's lines come first."""
        log = self._log
        claims = sorted(self.bearing, key=lambda claim: position not in claim)
        lines = [
            *(line for claim in claims for line in self.bearing[claim]),
            *reversed(range(len(log.lines))),
        ]
        values = [value for line in lines if self._is_tally(line) for value in sorted(log.values[line])]
        column = [max(log.values[line]) for line in log.output(log.runs[-1]) if log.values[line]]
        return {*list(dict.fromkeys(values))[:_MOST_VALUES], sum(column, Decimal())}

    def _could_derive(self, number: Term) -> bool:
        log, (plain,) = self._log, number.keys
        if plain == "0":  # A log that names no failure supports "0 failed".
            return True
        if plain.count(".") > 1:
            return False
        stated, values = Decimal(plain), {value for line in log.values for value in line}
        tallies = [line for n, line in enumerate(log.values) if self._is_tally(n) and len(line) <= _FEW]
        if any(stated in {sum(line), *figures.sums_and_differences(line)} for line in tallies):
            return True
        totals = {column.total for column in self._columns}
        if stated in totals or figures.is_hedged_from(self._text[: number.start], stated, values | totals):
            return True
        if len(plain.strip("0.")) > 1:
            near = self._values_for(number.start)
            values |= near
            if stated in figures.sums_and_differences(near):
                return True
        elif len(values) > _FEW and stated not in map(Decimal.to_integral, values):
            return plain.endswith("0") and any(abs(value - stated) <= stated / 25 for value in values)
        return figures.is_rounded_from(plain, values)

    def _is_tally(self, line: int) -> bool:
        return not re.search(r"\w:\d|^\$ ", self._log.lines[line])


def missing_words(text: str, source: str) -> list[str]:
    """The names and numbers that the source lacks, and that do not follow from it."""
    counted = {Mark.COUNTS_MATCHES, Mark.COUNTS_LINES}
    return [
        text[term.start : term.end]
        for term in Support(text, Log(source, text)).marks()
        if term.marks & {Mark.NAME_MISSING, Mark.NUMBER_MISSING} and not term.marks & counted
    ]
