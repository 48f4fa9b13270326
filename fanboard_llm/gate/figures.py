"""Whether a number in a note is one that its source has. Models overlook a digit that differs."""

import re
from collections.abc import Iterable
from decimal import Decimal

NUMBER = re.compile(r"\d+(?:[.,]\d+)*")

_SCALES = [Decimal(10) ** power for power in (0, 2, 3, -3, -6, -9)]
"""A share may be given as a percentage, and a quantity in larger or smaller units."""


def readings(spelling: str) -> set[Decimal]:
    """1,234.5 or 1.234,5. A version also counts as its first two parts."""
    forms = [spelling.replace(",", ""), spelling.replace(".", "").replace(",", ".")]
    if spelling.count(".") > 1:
        forms.append(".".join(spelling.split(".")[:2]))
    return {Decimal(form) for form in forms if form.count(".") <= 1 and "," not in form}


def is_rounded_from(spelling: str, known: Iterable[Decimal]) -> bool:
    return any(_rounds_to(value, stated) for value in known for stated in readings(spelling))


def _rounds_to(value: Decimal, stated: Decimal) -> bool:
    half_step = Decimal(5).scaleb(int(stated.as_tuple().exponent) - 1)
    return any(abs(value * scale - stated) <= half_step for scale in _SCALES)
