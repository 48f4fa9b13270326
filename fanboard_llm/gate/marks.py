"""What code finds out about the words of a note. The network reads these marks with the words."""

from dataclasses import dataclass
from enum import IntEnum, auto


class Mark(IntEnum):
    # Against a source, from support.py.
    WORD_FOUND = 0
    WORD_MISSING = auto()
    NAME_FOUND = auto()
    NAME_MISSING = auto()
    ACRONYM_MISSING = auto()
    NUMBER_FOUND = auto()
    NUMBER_DERIVED = auto()
    """It is a rounding, sum, difference or ratio of the source's numbers."""
    NUMBER_MISSING = auto()
    COUNT_MISSING = auto()
    """A number in words, which the writer may have counted."""
    COUNTS_MATCHES = auto()
    """So many lines of one command's output have a word of the claim."""
    COUNTS_LINES = auto()
    SHARE_FITS = auto()
    SHARE_MISSING = auto()
    SAME_LABEL = auto()
    """The source has this number beside the same word, as in "3 passed"."""
    OTHER_NUMBER = auto()
    """The source has that word beside other numbers only."""
    SAME_LINE = auto()
    """It is on the line that fits the rest of its claim best."""
    RIVAL_LINE = auto()
    """A line without it fits the rest of its claim better."""
    OTHER_LINE = auto()
    """It shares no line with anything else in its claim."""
    TOP_ROW = auto()
    """It names a row of a table, which has the highest number of some column."""
    BOTTOM_ROW = auto()
    MIDDLE_ROW = auto()
    ITS_ROWS_SHARE = auto()
    """Its claim gives a share, which is that of the row that the claim names."""
    OTHER_ROWS_SHARE = auto()
    ONLY_IN_COMMAND = auto()
    ONLY_BEFORE = auto()
    """The last command's output lacks it, and an earlier one's has it."""
    ONLY_AFTER = auto()
    PASSED = auto()
    FAILED = auto()
    SKIPPED = auto()
    # Within the note, from targets.py.
    SAYS_PASSED = auto()
    SAYS_FAILED = auto()
    SAYS_SKIPPED = auto()
    ZERO = auto()
    WHOLE = auto()
    """As in "20 of 20"."""
    PART = auto()
    EARLIER = auto()
    """The note gives it as how things were, so it need not meet the target."""
    ON_TARGET = auto()
    NEAR_TARGET = auto()
    OVER_TARGET = auto()
    UNDER_TARGET = auto()
    KEEPS_BOUND = auto()
    BREAKS_BOUND = auto()
    SAME_AS_LAST = auto()
    """The last figure before it that has its unit."""
    NEAR_LAST = auto()
    OVER_LAST = auto()
    UNDER_LAST = auto()


@dataclass(frozen=True, slots=True)
class Marked:
    start: int
    end: int
    marks: frozenset[Mark]
