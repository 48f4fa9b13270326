"""The board as a model reads it: one line a note, inside a budget of characters."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from fanboard_domain.board.board import StoredNote
from fanboard_domain.board.markers import with_inert_markers
from fanboard_domain.board.notes import ChangeKind, NoteType

CHARS_PER_TOKEN = 4
FAIL_SHARE = 0.35
PRIORITY = (NoteType.RESULT, NoteType.FACT, NoteType.FAIL, NoteType.CLAIM)

BOARD_HEADING = "Board (verified notes from this fan-out):"
DELTA_HEADING = "Board update:"
NO_NOTES = "The board has no notes to show."
FOOTER_CHARS = 100

_ORIGIN_CHARS = 30
_NOTE_ID = re.compile(r"^\[n(\d+) ", re.MULTILINE)
_LOOKS_LIKE_A_HEADING = re.compile(
    r"board\W{1,4}(verified\W{1,4}notes\W{1,4}from[^:\n]{0,30}|update)\s*[:：]", re.IGNORECASE
)
_LOOKS_LIKE_A_HEADER = re.compile(
    r"[\[［](?=\W{0,8}([nｎ]\W{0,3}\d[^\]］]{0,40}[/／]|operator\b))", re.IGNORECASE
)


def duration(seconds: float) -> str:
    for unit, size in (("d", 86_400), ("h", 3600), ("m", 60)):
        if seconds >= size:
            return f"{int(seconds // size)}{unit}"
    return f"{max(0, int(seconds))}s"


def defused(text: str) -> str:
    """Nothing in it can then pass for the board's heading, a note or the operator's message."""
    return _LOOKS_LIKE_A_HEADER.sub("(", _LOOKS_LIKE_A_HEADING.sub("(a quoted heading)", text))


def origin_of(board_id: UUID, title: str | None) -> str:
    """How a topic's note names the run that it comes from. Nothing in it can close a note's header."""
    words = re.findall(r"[\w.-]+", title or "")
    return f"{' '.join(words)[:_ORIGIN_CHARS].strip() or 'run'} {board_id.hex[:6]}"


def note_line(note: StoredNote, now: datetime) -> str:
    """Content has no line breaks, and a header quoted in it loses its bracket: it cannot pass for a note."""
    age = duration((now - note.created_at).total_seconds())
    ttl = f" ttl {duration(note.seconds_left(now))}" if note.expires_at else ""
    marks = [
        note.ref and ", grounded",
        note.origin and f", from {note.origin}",
        note.corrects and f", corrects n{note.corrects}",
        note.older_than and f", older than commit {note.older_than[:7]}",
    ]
    marked = "".join(mark for mark in marks if mark)
    content = with_inert_markers(defused(note.content))
    return f"[n{note.id} {note.writer_label}/{note.type} +{age}{ttl}{marked}] {content}"


def note_ids_in(rendered: str) -> list[int]:
    return [int(note_id) for note_id in _NOTE_ID.findall(rendered)]


@dataclass(frozen=True, slots=True)
class Window:
    text: str
    shown: list[StoredNote]
    left_out: int


def window(notes: Iterable[StoredNote], now: datetime, tokens: int) -> Window:
    """Fill the budget by priority after FAILs have had their share. Of each type, the newest are shown."""
    waiting: dict[NoteType, list[StoredNote]] = {note_type: [] for note_type in PRIORITY}
    for note in sorted(notes, key=lambda note: note.id):
        waiting[note.type].append(note)
    lines: dict[NoteType, list[str]] = {note_type: [] for note_type in PRIORITY}
    shown: list[StoredNote] = []

    def take(note_type: NoteType, chars_left: int, *, at_least_one: bool) -> int:
        used, queue = 0, waiting[note_type]
        while queue:
            line = note_line(queue[-1], now)
            if used + len(line) + 1 > chars_left and not (at_least_one and not shown):
                break
            used += len(line) + 1
            lines[note_type].append(line)
            shown.append(queue.pop())
        return used

    budget = tokens * CHARS_PER_TOKEN
    chars_left = budget - len(BOARD_HEADING) - FOOTER_CHARS
    chars_left -= take(NoteType.FAIL, min(chars_left, int(budget * FAIL_SHARE)), at_least_one=True)
    for note_type in PRIORITY:
        chars_left -= take(note_type, chars_left, at_least_one=True)

    if not shown:
        return Window(NO_NOTES, [], 0)
    left = Counter({note_type: len(queue) for note_type, queue in waiting.items() if queue})
    text = [BOARD_HEADING, *(line for note_type in PRIORITY for line in lines[note_type])]
    if left:
        by_type = ", ".join(f"{count} {note_type}" for note_type, count in left.items())
        text.append(f"+{left.total()} more ({by_type}); use read_board")
    return Window("\n".join(text), shown, left.total())


@dataclass(frozen=True, slots=True)
class NumberedChange:
    number: int
    kind: ChangeKind
    note: StoredNote


@dataclass(frozen=True, slots=True)
class Delta:
    text: str
    # The number of the last change that it gives, and so the reader's next cursor.
    through: int


def delta(changes: Sequence[NumberedChange], due: int, now: datetime, max_chars: int) -> Delta:
    """As many of `changes` as fit, in order and never none. They are the first of `due` in all."""
    lines, chars_left = list[str](), max_chars - len(DELTA_HEADING) - len(_more(due)) - 1
    for change in changes:
        line = change_line(change, now)
        chars_left -= len(line) + 1
        if chars_left < 0 and lines:
            break
        lines.append(line)
    footer = [_more(due - len(lines))] if len(lines) < due else []
    return Delta("\n".join([DELTA_HEADING, *lines, *footer]), changes[len(lines) - 1].number)


def change_line(change: NumberedChange, now: datetime) -> str:
    note = change.note
    if change.kind is ChangeKind.ADDED:
        return note_line(note, now)
    if note.corrected_by and change.kind is ChangeKind.SUPERSEDED:
        return f"n{note.id} corrected by n{note.corrected_by} ({note.writer_label}/{note.type})"
    ttl = f", ttl {duration(note.seconds_left(now))}" if change.kind is ChangeKind.RENEWED else ""
    return f"n{note.id} {change.kind} ({note.writer_label}/{note.type}{ttl})"


def _more(count: int) -> str:
    return f"+{count} more in the next update"
