"""Comparing each claim of a note, in code, with the lines of its source that bear on it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property

from fanboard_llm.gate import figures
from fanboard_llm.gate.logs import Log, Outcome
from fanboard_llm.gate.marks import Mark, Marked
from fanboard_llm.gate.tables import Cell, Column, cells_of, columns_of
from fanboard_llm.gate.terms import COUNTS, Term, claims_of, labels_of, terms_of
from fanboard_llm.gate.workings import AMOUNTS, Working, of_pairs, of_part, workings_of

_OF_OUTCOME = {Outcome.PASSED: Mark.PASSED, Outcome.FAILED: Mark.FAILED, Outcome.SKIPPED: Mark.SKIPPED}
_COUNTS_OUTCOME = {
    Outcome.PASSED: Mark.COUNTS_PASSED,
    Outcome.FAILED: Mark.COUNTS_FAILED,
    Outcome.SKIPPED: Mark.COUNTS_MATCHES,
}
_BY_ANCHOR = (
    (Mark.WITH_LAST, Mark.RUN_OF_LAST, Mark.FAR_FROM_LAST),
    (Mark.WITH_NEXT, Mark.RUN_OF_NEXT, Mark.FAR_FROM_NEXT),
)
_LINES_A_CLAIM = 3
_RARE = 3
"""A term that is on no more lines than these tells where its claim belongs."""


class Support:
    def __init__(self, text: str, log: Log) -> None:
        self._text, self._log, self._terms = text, log, terms_of(text)
        self.places = {term: log.lines_with(term) for term in self._terms if term.keys}
        """The lines that have each term, in the note's order. Small words are left out."""
        self._claims = {
            claim: [term for term in self.places if term.start in claim] for claim in claims_of(text)
        }
        self.bearing = {claim: list(self._best_lines(terms)) for claim, terms in self._claims.items()}
        """The lines that bear on each claim, best first."""

    def marks(self) -> list[Marked]:
        return [marked for claim in self._claims for marked in self._of_claim(claim)]

    def anchors(self, term: Term) -> tuple[set[int], set[int]]:
        """The lines of the nearest rare term before this one, and of the nearest after it."""
        rare = [other for other, lines in self.places.items() if 0 < len(lines) <= _RARE]
        before = [self.places[other] for other in rare if other.start < term.start]
        after = [self.places[other] for other in rare if other.start > term.start]
        return before[-1] if before else set(), after[0] if after else set()

    def _of_claim(self, claim: range) -> Iterator[Marked]:
        terms = self._claims[claim]
        shares = {
            span: self._worked_out(span, claim, share, amounts=False)
            for span, share in self._shares
            if span.start in claim
        }
        for span, worked in shares.items():
            if worked.marks or not any(self.places[term] for term in terms if term.start in span):
                yield worked.adding({Mark.SHARE_FITS if worked.marks else Mark.SHARE_MISSING})
        yield from self._row_marks(terms)
        for term in terms:
            others = [other for other in terms if other is not term and self.places[other]]
            marked = Marked(term.start, term.end, frozenset())
            if term.is_number:
                stated = figures.stated_amount(self._text, term)
                marked = self._worked_out(range(term.start, term.end), claim, stated, amounts=True)
                marked = marked.adding({*self._label_marks(term, stated), *self._count_marks(term, others)})
            is_share = any(worked.marks and term.start in span for span, worked in shares.items())
            presence = self._presence(term, is_derived=is_share or bool(marked.cells))
            yield marked.adding({presence, *self._place_marks(term, others), *self._wording_marks(term)})

    @cached_property
    def _columns(self) -> list[Column]:
        return list(columns_of(self._log))

    @cached_property
    def _cells(self) -> list[Cell]:
        return [cell for line in range(len(self._log.lines)) for cell in cells_of(self._log, line)]

    @cached_property
    def _shares(self) -> list[tuple[range, figures.Stated]]:
        return list(figures.shares_in(self._text))

    @cached_property
    def _quoted(self) -> set[str]:
        return {key for term in self.places if term.is_number for key in term.keys}

    @cached_property
    def _roundings(self) -> list[Working]:
        cells = [Cell(line, key) for line, keys in enumerate(self._log.numbers) for key in keys]
        return [Working(Mark.ROUNDING, cell.value, [cell]) for cell in cells]

    @cached_property
    def _workings(self) -> list[Working]:
        """Besides the source's own: from the numbers that the note quotes, and the rows that it names."""
        of_quotes = {cell.key: cell for cell in self._cells if cell.key in self._quoted}
        workings = [*workings_of(self._log, self._columns), *of_pairs(of_quotes.values())]
        for claim, lines in self.bearing.items():
            workings += of_pairs([cell for cell in self._cells if cell.line in lines])
            words = [self.places[term] for term in self._claims[claim] if not term.is_number]
            for rows in [*words, self._named(claim)]:
                for column in self._columns:
                    workings += of_part([cell for cell in column if cell.line in rows], column)
            for output in map(self._log.output, self._log.runs):
                shares = {len(rows & output) / _rows_in(self._log, output) for rows in words if rows & output}
                workings += [Working(Mark.SHARE_OF_LINES, each, ()) for each in shares if each < 1]
        return workings

    def _named(self, claim: range) -> set[int]:
        terms = [term for term in self._claims[claim] if not term.is_number]
        return {line for term in terms if len(self.places[term]) <= _RARE for line in self.places[term]}

    def _worked_out(self, span: range, claim: range, stated: figures.Stated, *, amounts: bool) -> Marked:
        """The ways to come by a figure. If some use only what the note speaks of, the others are dropped."""
        own = {key for term in self.places if term.start in span for key in term.keys}
        quoted, lines, plain = self._quoted - own, self._named(claim), self._roundings
        if not amounts:
            plain = [each for each in plain if self._may_be_share(each.cells[0])]
            plain += [Working(each.mark, each.value / 100, each.cells) for each in plain]
        fitting = [
            each
            for each in [*plain, *(each for each in self._workings if (each.mark in AMOUNTS) == amounts)]
            if stated.fits(each.value) and own.isdisjoint(cell.key for cell in each.cells)
        ]
        close = [each for each in fitting if all(c.line in lines or c.key in quoted for c in each.cells)]
        marks = {each.mark for each in close or fitting}
        if close:
            marks.add(Mark.FROM_ITS_LINES)
        elif any(cell.line in lines or cell.key in quoted for each in fitting for cell in each.cells):
            marks.add(Mark.PARTLY_FROM_ITS_LINES)
        cells = frozenset(cell for each in close or fitting for cell in each.cells)
        return Marked(span.start, span.stop, frozenset(marks), cells)

    def _may_be_share(self, cell: Cell) -> bool:
        return "." in cell.key or "%" in self._log.lines[cell.line]

    def _row_marks(self, terms: list[Term]) -> Iterator[Marked]:
        """How the rows that a claim names stand among the others, and against the next that it names."""
        for column in self._columns:
            values = {cell.line: cell.value for cell in column}
            rows = {term: self.places[term] & values.keys() for term in terms if not term.is_number}
            named = {term: values[min(lines)] for term, lines in rows.items() if len(lines) == 1}
            ends = {min(values.values()): Mark.BOTTOM_ROW, max(values.values()): Mark.TOP_ROW}
            for term, value in named.items():
                later = [each for other, each in named.items() if other.start > term.start and each != value]
                marks = [Mark.OVER_NEXT_ROW if value > each else Mark.UNDER_NEXT_ROW for each in later[:1]]
                yield Marked(term.start, term.end, frozenset({ends.get(value, Mark.MIDDLE_ROW), *marks}))

    def _fits(self, terms: list[Term]) -> dict[int, float]:
        """How well each line fits. A rare term counts for more, and so does a name."""
        fits = dict[int, float]()
        for term in terms:
            for line in (places := self.places[term]):
                fits[line] = fits.get(line, 0) + (1 + term.is_name / 2) / len(places) ** 0.5
        return fits

    def _best_lines(self, terms: list[Term]) -> Iterator[int]:
        """Each has the most of the terms that those before it lack. Of equals, the later line wins."""
        for _ in range(_LINES_A_CLAIM):
            if fits := self._fits(terms):
                yield (best := max(fits, key=lambda line: (fits[line], line)))
                terms = [term for term in terms if best not in self.places[term]]

    def _presence(self, term: Term, *, is_derived: bool) -> Mark:
        is_found = bool(self.places[term])
        if term.is_number:
            if is_found or is_derived or "0" in term.keys:  # A log that names no failure supports "0 failed".
                return Mark.NUMBER_FOUND if is_found else Mark.NUMBER_DERIVED
            return Mark.COUNT_MISSING if term.text.lower() in COUNTS else Mark.NUMBER_MISSING
        if term.is_name:
            return Mark.NAME_FOUND if is_found else Mark.NAME_MISSING
        if is_found:
            return Mark.WORD_FOUND
        return Mark.ACRONYM_MISSING if term.text.isupper() and len(term.text) > 2 else Mark.WORD_MISSING

    def _wording_marks(self, term: Term) -> Iterator[Mark]:
        """Terms are matched loosely, so these tell 3.10 from 3.1, -4 from 4, and fr-FR from its parts."""
        log, text = self._log, self._text
        start = term.start - len(re.split(r"[^\w.:=+-]", text[: term.start])[-1])
        whole = re.split(r"[^\w.:=+-]", text[start:].removeprefix("outcome=").removeprefix("evidence="))[0]
        if log.spells(whole := whole.rstrip(".:")):
            yield Mark.SAME_SPELLING
        elif len(whole) > len(term.text) or (term.is_number and self.places[term]):
            yield Mark.OTHER_SPELLING
        at = self._terms.index(term)
        for near, mark in (at - 1, Mark.PHRASE_WITH_LAST), (at + 1, Mark.PHRASE_WITH_NEXT):
            if 0 <= near < len(self._terms) and log.has_side_by_side(term, self._terms[near]):
                yield mark

    def _place_marks(self, term: Term, others: list[Term]) -> Iterator[Mark]:
        log, places = self._log, self.places[term]
        if not places:
            return
        if fits := self._fits(others):
            own = max(fits.get(line, 0) for line in places)
            yield Mark.SAME_LINE if own >= max(fits.values()) else Mark.RIVAL_LINE if own else Mark.OTHER_LINE
        for lines, (same_line, same_run, apart) in zip(self.anchors(term), _BY_ANCHOR, strict=True):
            if lines:
                is_same_run = not set(map(log.run_of, lines)).isdisjoint(map(log.run_of, places))
                yield same_line if lines & places else same_run if is_same_run else apart
        if not (printed := places - log.commands):
            yield Mark.ONLY_IN_COMMAND
        elif len(log.runs) > 1 and (last := printed & set(log.runs[-1])) in (printed, set()):
            yield Mark.ONLY_AFTER if last else Mark.ONLY_BEFORE
        if not term.is_number:
            yield from (_OF_OUTCOME[outcome] for line in places for outcome in log.outcomes[line])

    def _label_marks(self, number: Term, stated: figures.Stated) -> Iterator[Mark]:
        labels = labels_of(self._text, self._terms, self._terms.index(number))
        if numbers := {found for label in labels for found in self._log.beside.get(label, ())}:
            (plain,) = number.keys
            values = [float(found) for found in numbers if found.count(".") <= 1]
            is_same = any(f"{found}.".startswith(f"{plain}.") for found in numbers)
            yield Mark.SAME_LABEL if is_same or any(map(stated.fits, values)) else Mark.OTHER_NUMBER

    def _count_marks(self, number: Term, others: list[Term]) -> Iterator[Mark]:
        (plain,) = number.keys
        said = [self.places[other] for other in others if not other.is_number]
        for run in self._log.runs:
            yield from (mark for mark, count in _counts(self._log, run, said) if str(count) == plain)


def _counts(log: Log, run: range, said: list[set[int]]) -> Iterator[tuple[Mark, int]]:
    """What a writer may have counted in a command's output. `said` has the lines of each word of a claim."""
    output = {line for line in log.output(run) if not log.lines[line].startswith("exit=")}
    most_alike = _rows_in(log, output)
    yield from ((Mark.COUNTS_LINES, count) for count in (len(output), len(output) - 1, most_alike))
    for lines in filter(None, (output & lines for lines in said)):
        yield Mark.COUNTS_MATCHES, len(lines)
        yield Mark.COUNTS_OTHERS, most_alike - len(lines)
        if len(lines) == 1:
            yield Mark.COUNTS_ITEMS, log.lines[min(lines)].count(",") + 1
    for outcome, mark in _COUNTS_OUTCOME.items():
        yield mark, sum(log.outcomes[line] == {outcome} for line in output)
    names = defaultdict[str, set[str]](set)
    for line in output:
        for found in re.finditer(r"\btest_\w+\b(?!\.)|(?<![\w-])[\w-]+(\.[a-z]{1,4})\b", log.lines[line]):
            names[found[1]].add(found[0])
    yield from ((Mark.COUNTS_NAMES, len(alike)) for alike in names.values())


def _rows_in(log: Log, output: set[int]) -> int:
    """The most lines that have as many words as each other."""
    return max(Counter(len(log.lines[line].split()) for line in output).values(), default=0)


def missing_words(text: str, source: str) -> list[str]:
    """The names and numbers that the source lacks, and that do not follow from it."""
    counted = {Mark.COUNTS_MATCHES, Mark.COUNTS_LINES, *_COUNTS_OUTCOME.values()}
    return [
        text[term.start : term.end]
        for term in Support(text, Log(source, text)).marks()
        if term.marks & {Mark.NAME_MISSING, Mark.NUMBER_MISSING} and not term.marks & counted
    ]
