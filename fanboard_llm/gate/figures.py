"""The numbers and shares that a note states, each with the values that it may stand for."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

from fanboard_llm.gate.terms import COUNTS, Term

NUMBER = re.compile(r"\d+(?:[.,]\d+)*")

_SCALES = (1, 100, 1e3, 1e-3, 1e-6, 1e-9, 1 / 60, 1 / 3600, 2**-10, 2**-20, 2**-30)
"""A share may be given as a percentage, and a quantity in larger or smaller units."""
_UNIT = re.compile(r" ?(?:[kmgt]i?b?|ms|s|secs?|seconds?|min\w*|h|hours?|million|thousand)\b", re.IGNORECASE)
_HEDGE = re.compile(
    r"(?:(?P<less>under|below|less than|nearly|almost|short of|shy of|<)|(?P<more>over|above|more than|>)"
    r"|about|around|roughly|approx\w*\.?|some|close to|near|like|~) ?(?:an? )?[$€£]?$",
    re.IGNORECASE,
)
_PARTS = {"half": 2, "halve": 2, "halved": 2, "third": 3, "quarter": 4, "fifth": 5, "sixth": 6, "tenth": 10}
_MULTIPLES = {"twice": 2, "double": 2, "doubled": 2, "triple": 3, "tripled": 3}
_AMOUNT = rf"[0-9]{{1,9}}(?:\.[0-9]{{1,9}})?|{'|'.join(COUNTS)}"
_SHARE = re.compile(
    rf"\b(?:(?:(?P<parts>{_AMOUNT})[ -])?(?<!the )(?P<part>{'|'.join(_PARTS)})s?\b"
    rf"|(?P<multiple>{'|'.join(_MULTIPLES)})s?\b|(?P<percent>{_AMOUNT}) ?(?:%|per ?cent)"
    rf"|(?P<times>{_AMOUNT})(?:x\b|×|-?fold| times (?:as|\w+er|more|less|the)\b)"
    rf"|(?P<some>{_AMOUNT}) in (?P<every>{_AMOUNT})\b)",
    re.IGNORECASE | re.ASCII,
)


@dataclass(frozen=True, slots=True)
class Stated:
    least: float
    most: float
    scales: tuple[float, ...] = (1,)

    def fits(self, value: float) -> bool:
        return any(self.least <= value * scale <= self.most for scale in self.scales)


def stated_amount(text: str, number: Term) -> Stated:
    """What rounds to it. "730 kB" may be 732, but a bare 400 is not 404, and a bare 2 is not 2,048."""
    (plain,), has_unit = number.keys, _UNIT.match(text, number.end)
    value = float(plain) if plain.count(".") <= 1 else math.nan
    decimals = re.split("[.,]", number.text)[-1] if "." in number.text + plain else ""
    slack = 10.0 ** -len(decimals) / 2
    if has_unit and value > 10 and plain.endswith("0"):
        slack = value / 25
    scales = _SCALES if has_unit or len(plain.strip("0.")) > 1 else (1,)
    return Stated(*_hedged(text[: number.start], value, slack), scales)


def shares_in(text: str) -> Iterator[tuple[range, Stated]]:
    """Such as "two thirds", "13%", "3x" and "one in five"."""

    def amount(word: str | None) -> float:
        return float(COUNTS.get(word.lower(), word) if word else 1)

    for found in _SHARE.finditer(text):
        if found["part"]:
            value = amount(found["parts"]) / _PARTS[found["part"].lower()]
        elif found["multiple"]:
            value = _MULTIPLES[found["multiple"].lower()]
        elif found["some"]:
            value = amount(found["some"]) / max(amount(found["every"]), 1)
        else:
            value = amount(found["percent"]) / 100 if found["percent"] else amount(found["times"])
        yield range(*found.span()), Stated(*_hedged(text[: found.start()], value, value / 25))


def _hedged(before: str, value: float, slack: float) -> tuple[float, float]:
    """493 is "just under 500", and 502 is not. `before` is the text up to the figure."""
    if not (hedge := _HEDGE.search(before[-20:])):
        return value - slack, value + slack
    slack = max(slack, value * 0.08)
    if hedge["less"] or hedge["more"]:
        return (value * 0.8, value) if hedge["less"] else (value, value * 1.3)
    return value - slack, value + slack
