"""Pages of `read_board`."""

from collections.abc import Iterable
from datetime import datetime

from fanboard_domain.board.board import StoredNote
from fanboard_domain.board.render import PRIORITY, window
from fanboard_domain.board.selection import matches
from fanboard_domain.board.sharing import BoardPage, ReadBoard


def read_page(notes: Iterable[StoredNote], request: ReadBoard, now: datetime, tokens: int) -> BoardPage:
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
    return BoardPage(render=view.text, next="-".join(map(str, below.values())) if view.left_out else None)
