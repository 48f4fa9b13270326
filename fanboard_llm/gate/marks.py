"""What code finds out about the words of a note. The network reads these marks with the words."""

from dataclasses import dataclass, replace
from enum import IntEnum, auto

from fanboard_llm.gate.tables import Cell


class Mark(IntEnum):
    # Against a source, from support.py.
    WORD_FOUND = 0
    WORD_MISSING = auto()
    NAME_FOUND = auto()
    NAME_MISSING = auto()
    ACRONYM_MISSING = auto()
    NUMBER_FOUND = auto()
    NUMBER_DERIVED = auto()
    """It can be worked out from the source's numbers, in one of the next ways."""
    ROUNDING = auto()
    SUM = auto()
    DIFFERENCE = auto()
    TOTAL = auto()
    RATIO = auto()
    PORTION = auto()
    CHANGE = auto()
    """A difference, as a share of one of the two."""
    SHARE_OF_LINES = auto()
    FROM_ITS_LINES = auto()
    """It comes from numbers that the note quotes, or from lines that its claim names."""
    PARTLY_FROM_ITS_LINES = auto()
    NUMBER_MISSING = auto()
    COUNT_MISSING = auto()
    """A number in words, which the writer may have counted."""
    COUNTS_MATCHES = auto()
    """So many lines of one command's output have a word of the claim."""
    COUNTS_OTHERS = auto()
    COUNTS_ITEMS = auto()
    COUNTS_NAMES = auto()
    COUNTS_PASSED = auto()
    COUNTS_FAILED = auto()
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
    OVER_NEXT_ROW = auto()
    UNDER_NEXT_ROW = auto()
    WITH_LAST = auto()
    """It shares a line with the last rare term before it. If not, then a run, or else not even that."""
    RUN_OF_LAST = auto()
    FAR_FROM_LAST = auto()
    WITH_NEXT = auto()
    RUN_OF_NEXT = auto()
    FAR_FROM_NEXT = auto()
    SAME_SPELLING = auto()
    OTHER_SPELLING = auto()
    PHRASE_WITH_LAST = auto()
    """It stands beside that word in the source too."""
    PHRASE_WITH_NEXT = auto()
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
    cells: frozenset[Cell] = frozenset()
    """The numbers that it was worked out from."""

    def adding(self, marks: set[Mark]) -> "Marked":
        return replace(self, marks=self.marks | marks)
