"""Arithmetic on a note's and a source's numbers. Models overlook a digit, and cannot divide."""

import re
from collections.abc import Collection, Iterable, Iterator
from decimal import Decimal
from itertools import combinations, permutations

from fanboard_llm.gate.terms import COUNTS

NUMBER = re.compile(r"\d+(?:[.,]\d+)*")

_SCALES = [Decimal(10) ** power for power in (0, 2, 3, -3, -6, -9)]
"""A share may be given as a percentage, and a quantity in larger or smaller units."""
_ODD_SCALES = [1 / Decimal(size) for size in (60, 3600, 1024, 1024**2, 1024**3)]
_HEDGE = re.compile(
    r"(?:(?P<less>under|below|less than|nearly|almost|short of|<)|(?P<more>over|above|more than|>)"
    r"|about|around|roughly|approx\w*|some|close to|~) ?(?:an? )?$",
    re.IGNORECASE,
)
_PARTS = {"half": 2, "halve": 2, "halved": 2, "third": 3, "quarter": 4, "fifth": 5, "sixth": 6, "tenth": 10}
_MULTIPLES = {"twice": 2, "double": 2, "doubled": 2, "triple": 3, "tripled": 3}
_AMOUNT = rf"[0-9]{{1,9}}(?:\.[0-9]{{1,9}})?|{'|'.join(COUNTS)}"
_SHARE = re.compile(
    rf"\b(?:(?:(?P<parts>{_AMOUNT})[ -])?(?<!the )(?P<part>{'|'.join(_PARTS)})s?\b"
    rf"|(?P<multiple>{'|'.join(_MULTIPLES)})s?\b|(?P<percent>{_AMOUNT}) ?(?:%|per ?cent)"
    rf"|(?P<times>{_AMOUNT})(?:x\b|×|-?fold| times (?:as|\w+er|more|less|the)\b))",
    re.IGNORECASE | re.ASCII,
)


def readings(spelling: str) -> set[Decimal]:
    """1,234.5 or 1.234,5. A version also counts as its first two parts."""
    forms = [spelling.replace(",", ""), spelling.replace(".", "").replace(",", ".")]
    if spelling.count(".") > 1:
        forms.append(".".join(spelling.split(".")[:2]))
    return {Decimal(form) for form in forms if form.count(".") <= 1 and "," not in form}


def is_rounded_from(spelling: str, known: Iterable[Decimal]) -> bool:
    return any(_rounds_to(value, stated) for value in known for stated in readings(spelling))


def is_hedged_from(before: str, stated: Decimal, known: Iterable[Decimal]) -> bool:
    """As "just under 500" is from 493. `before` is the text up to the number."""
    if not (hedge := _HEDGE.search(before[-20:])):
        return False
    low, high = (0.85, 1) if hedge["less"] else (1, 1.2) if hedge["more"] else (0.92, 1.08)
    least, most = stated * Decimal(low), stated * Decimal(high)
    return any(least <= value * scale <= most for value in known for scale in (1, _SCALES[3]))


def sums_and_differences(values: Collection[Decimal]) -> set[Decimal]:
    return {made for a, b in combinations(values, 2) for made in (a + b, abs(a - b))}


def shares_in(text: str) -> Iterator[tuple[range, Decimal]]:
    """Such as "two thirds", "13%" and "3x", each with its value."""

    def amount(word: str | None) -> Decimal:
        return Decimal(COUNTS.get(word.lower(), word) if word else 1)

    for found in _SHARE.finditer(text):
        if found["part"]:
            value = amount(found["parts"]) / _PARTS[found["part"].lower()]
        elif found["multiple"]:
            value = Decimal(_MULTIPLES[found["multiple"].lower()])
        else:
            value = amount(found["percent"]) / 100 if found["percent"] else amount(found["times"])
        yield range(*found.span()), value


def is_share_of(before: str, share: Decimal, values: Collection[Decimal]) -> bool:
    """One value over another, over the two together, or their difference over one."""
    ratios = {
        ratio for a, b in permutations(values, 2) if a and b for ratio in (a / b, a / (a + b), abs(a - b) / b)
    }
    return is_near_any(before, share, ratios)


def is_near_any(before: str, share: Decimal, ratios: Collection[Decimal]) -> bool:
    return any(abs(ratio - share) <= share / 30 for ratio in ratios) or is_hedged_from(before, share, ratios)


def _rounds_to(value: Decimal, stated: Decimal) -> bool:
    half_step = Decimal(5).scaleb(int(stated.as_tuple().exponent) - 1)
    scales = _SCALES if stated < 1 else _SCALES + _ODD_SCALES
    return any(abs(value * scale - stated) <= half_step for scale in scales)
