"""Which of a note's figures and quotations its source lacks. Small models overlook a number that differs."""

import re
from decimal import Decimal

_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_FREE_STANDING = re.compile(rf"(?<![\w.,]){_NUMBER.pattern}")
_QUOTATION = re.compile(r"""(?<!\w)(?:'(.{8,}?)'|"(.{8,}?)"|`(.{8,}?)`)(?!\w)""")
_WORD = re.compile(r"\w+")
_SCALES = [Decimal(10) ** power for power in (0, 2, 3, -3, -6, -9)]
"""A share may be given as a percentage, and a quantity in larger or smaller units."""


def lacks_details(source: str, claim: str) -> bool:
    """A fair note may still do so, by adding figures up for instance. It then has to be more convincing."""
    known = {value for spelling in _NUMBER.findall(source) for value in _readings(spelling)}
    words = set(_WORD.findall(source.casefold()))
    quoted = " ".join("".join(groups) for groups in _QUOTATION.findall(claim))
    return not words.issuperset(_WORD.findall(quoted.casefold())) or not all(
        _is_among(spelling, known) for spelling in _FREE_STANDING.findall(claim)
    )


def _readings(spelling: str) -> set[Decimal]:
    """1,234.5 or 1.234,5. A version also counts as its first two parts."""
    forms = [spelling.replace(",", ""), spelling.replace(".", "").replace(",", ".")]
    if spelling.count(".") > 1:
        forms.append(".".join(spelling.split(".")[:2]))
    return {Decimal(form) for form in forms if form.count(".") <= 1 and "," not in form}


def _is_among(spelling: str, known: set[Decimal]) -> bool:
    """Zero needs no source: a log that names no failure supports "0 failed"."""
    return any(
        stated == 0 or any(_rounds_to(value, stated) for value in known) for stated in _readings(spelling)
    )


def _rounds_to(value: Decimal, stated: Decimal) -> bool:
    half_step = Decimal(5).scaleb(int(stated.as_tuple().exponent) - 1)
    return any(abs(value * scale - stated) <= half_step for scale in _SCALES)
