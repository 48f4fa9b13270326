"""What can be worked out from a source's numbers, each with the numbers that it came from."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from fanboard_llm.gate.logs import Log
from fanboard_llm.gate.marks import Mark
from fanboard_llm.gate.tables import Cell, Column, cells_of, changes_of

AMOUNTS = {Mark.SUM, Mark.DIFFERENCE, Mark.TOTAL}
"""The others are shares."""

_FEW = 8
"""Among more numbers than these, some sum or ratio would fit by chance."""


@dataclass(frozen=True, slots=True)
class Working:
    mark: Mark
    value: float
    cells: Sequence[Cell]


def workings_of(log: Log, columns: Sequence[Column]) -> Iterator[Working]:
    """From numbers that belong together: of a line, a column, a before and an after, or a short log."""
    lines = [cells_of(log, line) for line in range(len(log.lines)) if line not in log.commands]
    for cells in [
        *lines,
        *columns,
        *changes_of(log),
        {cell.key: cell for line in lines for cell in line}.values(),
    ]:
        yield from of_pairs(cells)
    for cells in [*lines, *columns]:
        yield from of_part(cells, cells)
    for column in columns:
        for cell in column:
            yield from of_part([cell], column)


def of_pairs(cells: Collection[Cell]) -> Iterator[Working]:
    for pair in combinations(cells if len(cells) <= _FEW else (), 2):
        low, high = sorted(cell.value for cell in pair)
        if low:
            yield Working(Mark.SUM, high + low, pair)
            yield Working(Mark.DIFFERENCE, high - low, pair)
            for one, other in (low, high), (high, low):
                yield Working(Mark.RATIO, one / other, pair)
                yield Working(Mark.PORTION, one / (one + other), pair)
                yield Working(Mark.CHANGE, (high - low) / one, pair)


def of_part(part: Sequence[Cell], whole: Sequence[Cell]) -> Iterator[Working]:
    """The sum of some cells, and their share of all."""
    amount = sum(cell.value for cell in part)
    if len(part) > 1:
        yield Working(Mark.TOTAL, amount, part)
    if amount and len(part) < len(whole):
        yield Working(Mark.PORTION, amount / sum(cell.value for cell in whole), part)
