"""Filling a rolling board's windows, which are as large as a fixed one's, from notes that are in order."""

from collections.abc import Sequence
from datetime import datetime

from fanboard_domain.board.board import StoredNote
from fanboard_domain.board.notes import ChangeKind, NoteType
from fanboard_domain.board.relevance import say_the_same
from fanboard_domain.board.render import (
    BOARD_HEADING,
    CHARS_PER_TOKEN,
    DELTA_HEADING,
    FAIL_SHARE,
    FOOTER_CHARS,
    NO_NOTES,
    PRIORITY,
    NumberedChange,
    Window,
    change_line,
    note_line,
)

# The first note that does not fit ends a window, unless it leaves this much empty.
_SHORT_LINE_CHARS = 80


class _Filling:
    """It always takes one line, however long, and never one fact twice."""

    def __init__(self, chars: int) -> None:
        self.chars_left = chars
        self.notes: list[StoredNote] = []
        self._is_empty = True

    def take(self, line: str, note: StoredNote | None, *, leaving: int = 0) -> bool:
        if len(line) + 1 > self.chars_left - leaving and not self._is_empty:
            return False
        if note and any(note is shown or say_the_same(note, shown) for shown in self.notes):
            return False
        self.chars_left -= len(line) + 1
        self.notes += [note] if note else []
        self._is_empty = False
        return True


def snapshot(
    ranked: Sequence[StoredNote],
    in_all: int,
    now: datetime,
    tokens: int,
    withdrawn: Sequence[NumberedChange] = (),
) -> Window:
    """FAILs have their share first. The lines are then grouped by type, each type's best first.

    `withdrawn` are the endings of notes that the reader met before it. They open the window.
    """
    budget = tokens * CHARS_PER_TOKEN
    filling = _Filling(budget - len(BOARD_HEADING) - FOOTER_CHARS)
    endings = [line for line in (change_line(each, now) for each in withdrawn) if filling.take(line, None)]
    fails = [note for note in ranked if note.type is NoteType.FAIL]
    for notes, leaving in (fails, max(filling.chars_left - int(budget * FAIL_SHARE), 0)), (ranked, 0):
        for note in notes:
            if filling.notes and filling.chars_left - leaving < _SHORT_LINE_CHARS:
                break
            filling.take(note_line(note, now), note, leaving=leaving)
    if not (filling.notes or endings):
        return Window(NO_NOTES, [], 0)
    shown = sorted(filling.notes, key=lambda note: PRIORITY.index(note.type))
    left_out = max(in_all, len(ranked)) - len(shown)
    lines = endings + [note_line(note, now) for note in shown]
    return Window("\n".join([BOARD_HEADING, *lines, *_left_to_search(left_out)]), shown, left_out)


def delta(ranked: Sequence[NumberedChange], new_notes: int, now: datetime, max_chars: int) -> Window:
    """`new_notes` came since the reader last looked. Those that do not fit are only counted."""
    filling, lines = _Filling(max_chars - len(DELTA_HEADING) - FOOTER_CHARS), []
    for change in ranked:
        line = change_line(change, now)
        if filling.take(line, change.note if change.kind is ChangeKind.ADDED else None):
            lines.append(line)
    left_out = new_notes - len(filling.notes)
    return Window("\n".join([DELTA_HEADING, *lines, *_left_to_search(left_out)]), filling.notes, left_out)


def matches(ranked: Sequence[StoredNote], now: datetime, tokens: int) -> Window:
    """A page of a search. Nothing is passed over, so the next page starts where this one ends."""
    chars_left, lines = tokens * CHARS_PER_TOKEN - len(BOARD_HEADING) - FOOTER_CHARS, list[str]()
    for line in (note_line(note, now) for note in ranked):
        if (chars_left := chars_left - len(line) - 1) < 0 and lines:
            break
        lines.append(line)
    if not lines:
        return Window("No note matches.", [], 0)
    left_out = len(ranked) - len(lines)
    footer = [f"+{left_out} more, which match less well; use the cursor, or more words"] if left_out else []
    return Window("\n".join([BOARD_HEADING, *lines, *footer]), list(ranked[: len(lines)]), left_out)


def _left_to_search(count: int) -> list[str]:
    return [f"+{count} more notes; search them with read_board(query=...)"] if count > 0 else []
