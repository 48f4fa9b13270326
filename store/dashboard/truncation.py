"""Texts are cut in the database, as each may be 100 KB."""

from typing import Any

from sqlalchemy import Label, case, func
from sqlalchemy.orm import InstrumentedAttribute

from fanboard_domain.dashboard.fanouts import TRUNCATED_CHARS
from store.work.tables import Subtask


def truncated(text: InstrumentedAttribute[Any], *, ending: int = 0) -> Label[str]:
    """The column under its own name. An ellipsis marks a cut, which spares the last `ending` characters."""
    is_long = func.substr(text, TRUNCATED_CHARS + 1, 1) != ""
    short = func.concat(func.substr(text, 1, TRUNCATED_CHARS - 1 - ending), "…")
    if ending:
        short = func.concat(short, func.right(text, ending))
    return case((is_long, short), else_=text).label(text.key)


TASK_TITLE = func.coalesce(Subtask.name, truncated(Subtask.goal)).label("title")
# An error or a question comes last.
TASK_REASON = truncated(Subtask.reason, ending=160)
