"""Texts are cut in the database, as each may be 100 KB."""

from typing import Any

from sqlalchemy import Label, case, func
from sqlalchemy.orm import InstrumentedAttribute

from fanboard_domain.dashboard import TRUNCATED_CHARS


def truncated(text: InstrumentedAttribute[Any]) -> Label[str]:
    """The column under its own name. An ellipsis marks a cut."""
    is_long = func.substr(text, TRUNCATED_CHARS + 1, 1) != ""
    return case((is_long, func.substr(text, 1, TRUNCATED_CHARS - 1).concat("…")), else_=text).label(text.key)
