"""The numbers of a program's output: their lines, their columns, and what they were in an earlier run."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from fanboard_llm.gate.logs import Log, is_csv
from fanboard_llm.gate.terms import Term, plain_number

_MOST_DIGITS = 24


@dataclass(frozen=True, slots=True)
class Cell:
    line: int
    key: str
    """As its term has it."""

    @property
    def value(self) -> float:
        return float(self.key)


Column = list[Cell]


def cells_of(log: Log, line: int) -> list[Cell]:
    text = log.lines[line]
    return [
        Cell(line, key)
        for term in log.terms[line]
        if _is_amount(term, text)
        for key in map(plain_number, term.text.split(",") if is_csv(text) else [term.text])
        if key.count(".") <= 1 and len(key) <= _MOST_DIGITS
    ]


def columns_of(log: Log) -> Iterator[Column]:
    """Lines of one shape are rows, less any of totals. A column of equal numbers is left out."""
    for run in log.runs:
        alike = defaultdict[object, list[list[Cell]]](list)
        for line in sorted(log.output(run)):
            terms = log.terms[line]
            if not any(term.text.lower() in ("total", "exit", "sum") for term in terms):
                words_as_one = tuple(is_number for is_number, _ in groupby(t.is_number for t in terms))
                cells = cells_of(log, line)
                alike[len(cells), words_as_one].append(cells)
        for rows in alike.values():
            yield from (list(cells) for cells in zip(*rows, strict=True) if len({c.key for c in cells}) > 1)


def changes_of(log: Log) -> Iterator[tuple[Cell, Cell]]:
    """Before and after: numbers of two runs that stand between the same words, on lines that begin alike."""
    earlier = dict[object, Cell]()
    for run in log.runs:
        own = dict[object, Cell]()
        for line in sorted(log.output(run)):
            words = ["", *("" if term.is_number else term.text for term in log.terms[line]), ""]
            cells = cells_of(log, line)
            first = next(filter(None, words), "")
            for at, term in enumerate(log.terms[line]):
                if _is_amount(term, log.lines[line]) and Cell(line, min(term.keys)) in cells:
                    place = first, words[at], words[at + 2], at * (not words[at + 2])
                    own[place] = Cell(line, min(term.keys))
        yield from ((earlier[place], cell) for place, cell in own.items() if place in earlier)
        earlier |= own


def _is_amount(term: Term, line: str) -> bool:
    """Not a time of day, a place in a file or a command's status."""
    before, after = line[max(term.start - 12, 0) : term.start], line[term.end :]
    return (
        term.is_number
        and not re.search(r"(?:\b\d+|\.[a-z]\w*):$|^exit=$", before)
        and not re.match(r":\d", after)
    )
