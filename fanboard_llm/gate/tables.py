"""Lines of one shape in a program's output, read as rows whose numbers stand in columns."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import groupby

from fanboard_llm.gate.logs import Log
from fanboard_llm.gate.terms import Term


@dataclass(frozen=True, slots=True)
class Column:
    """Its numbers by their lines, less any row of totals."""

    values: dict[int, Decimal]

    @property
    def total(self) -> Decimal:
        return sum(self.values.values(), Decimal())

    def share_of(self, line: int) -> Decimal:
        return self.values[line] / self.total


def columns_of(log: Log) -> Iterator[Column]:
    """Only those whose numbers differ."""
    for run in log.runs:
        alike = defaultdict[object, dict[int, list[Decimal]]](dict)
        for line in sorted(log.output(run)):
            terms = log.terms[line]
            if not any(term.text.lower() in ("total", "exit", "sum") for term in terms):
                words_as_one = tuple(is_number for is_number, _ in groupby(t.is_number for t in terms))
                numbers = _numbers(terms)
                alike[len(numbers), words_as_one][line] = numbers
        for rows in alike.values():
            for values in zip(*rows.values(), strict=True):
                if len(set(values)) > 1:
                    yield Column(dict(zip(rows, values, strict=True)))


def _numbers(terms: list[Term]) -> list[Decimal]:
    return [Decimal(key) for term in terms if term.is_number for key in term.keys if key.count(".") <= 1]
