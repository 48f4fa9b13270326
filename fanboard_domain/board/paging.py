"""Pages of `read_board`."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from fanboard_domain.board import windows
from fanboard_domain.board.board import StoredNote
from fanboard_domain.board.render import PRIORITY, window
from fanboard_domain.board.selection import matches
from fanboard_domain.board.sharing import BoardPage, ReadBoard


def read_page(
    notes: Iterable[StoredNote], request: ReadBoard, now: datetime, tokens: int, older: int = 0
) -> BoardPage:
    """A cursor holds, per type, the id below which to go on (0 for the start), so writers cannot shift it."""
    below = dict(zip(PRIORITY, map(int, (request.cursor or "0-0-0-0").split("-")), strict=True))
    wanted = (
        note
        for note in notes
        if (not below[note.type] or note.id < below[note.type])
        and matches(note.type, note.content, request.types, request.query)
    )
    view = window(wanted, now, tokens)
    below |= {note.type: note.id for note in view.shown}
    if view.left_out:
        return BoardPage(render=view.text, next="-".join(map(str, below.values())))
    hint = f"\n+{older} older notes; search them with read_board(query=...)" if older else ""
    return BoardPage(render=view.text + hint, next=None)


def search_page(ranked: Sequence[StoredNote], cursor: str | None, now: datetime, tokens: int) -> BoardPage:
    """A cursor holds how many matches were given, and the newest note then, so writers hardly shift it."""
    given, newest, *_ = map(int, (cursor or "0-0").split("-"))
    newest = newest or max((note.id for note in ranked), default=0)
    rest = [note for note in ranked if note.id <= newest][given:]
    view = windows.matches(rest, now, tokens)
    following = f"{given + len(view.shown)}-{newest}-0-0"
    return BoardPage(render=view.text, next=following if view.left_out else None)
