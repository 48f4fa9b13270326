"""Which of a note's figures and quotations its source lacks. Small models overlook a number that differs."""

import re
from decimal import Decimal

from fanboard_llm.gate.figures import NUMBER, is_rounded_from, readings

_FREE_STANDING = re.compile(rf"(?<![\w.,]){NUMBER.pattern}")
_QUOTATION = re.compile(r"""(?<!\w)(?:'(.{8,}?)'|"(.{8,}?)"|`(.{8,}?)`)(?!\w)""")
_WORD = re.compile(r"\w+")


def lacks_details(source: str, claim: str) -> bool:
    """A fair note may still do so, by adding figures up for instance. It then has to be more convincing."""
    known = {value for spelling in NUMBER.findall(source) for value in readings(spelling)}
    words = set(_WORD.findall(source.casefold()))
    quoted = " ".join("".join(groups) for groups in _QUOTATION.findall(claim))
    return not words.issuperset(_WORD.findall(quoted.casefold())) or not all(
        _is_among(spelling, known) for spelling in _FREE_STANDING.findall(claim)
    )


def _is_among(spelling: str, known: set[Decimal]) -> bool:
    """Zero needs no source: a log that names no failure supports "0 failed"."""
    return 0 in readings(spelling) or is_rounded_from(spelling, known)
