"""Counting rejections, under the board's lock. Who, why and when are kept, and never the text."""

from collections import Counter
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import delete
from sqlalchemy.dialects.postgresql import insert

from store.db.tables import WriterRejections
from store.db.transaction import Transaction

_NEW = insert(WriterRejections)
_ADD = _NEW.on_conflict_do_update(
    index_elements=["board_id", "writer_label", "reason"],
    set_={"count": WriterRejections.count + _NEW.excluded["count"], "last_at": _NEW.excluded.last_at},
)


class Rejection(NamedTuple):
    board_id: UUID
    writer_label: str
    reason: str


def count(txn: Transaction, rejections: Counter[Rejection]) -> None:
    if rows := [{**each._asdict(), "count": n, "last_at": txn.now} for each, n in rejections.items()]:
        txn.connection.execute(_ADD, rows)


def purge(txn: Transaction, board_id: UUID) -> None:
    txn.connection.execute(delete(WriterRejections).where(WriterRejections.board_id == board_id))
