"""Sending only the parts of a long list that the page does not hold already."""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from typing import Protocol, TypeVar
from uuid import UUID

from pydantic import Field

from fanboard_domain.models import BaseModel

_MEAN_ROWS = 32


class _Row(Protocol):
    id: UUID

    def model_dump_json(self) -> str: ...


R = TypeVar("R", bound=_Row)


class Stretch(BaseModel):
    """Rows that follow each other."""

    digest: str
    sent: int = Field(description="How many of the answer's rows are its own: all, or 0 if it was known.")


def leave_out_known(rows: Sequence[R], known: Collection[str]) -> tuple[list[R], list[Stretch]]:
    """The rows to send, and every stretch of the whole list."""
    sent: list[R] = []
    stretches = []
    for own in _split(rows):
        digest = hashlib.sha256("".join(row.model_dump_json() for row in own).encode()).hexdigest()[:12]
        news = () if digest in known else own
        sent += news
        stretches.append(Stretch(digest=digest, sent=len(news)))
    return sent, stretches


def _split(rows: Sequence[R]) -> Iterator[Sequence[R]]:
    """Ids decide where a stretch ends, so a row that comes or goes disturbs no stretch but its own."""
    start = 0
    for end, row in enumerate(rows, 1):
        if row.id.int % _MEAN_ROWS == 0 or end == len(rows):
            yield rows[start:end]
            start = end
