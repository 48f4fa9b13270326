"""Counting rejections, under the board's lock. Who, why and when are kept, and never the text."""

from collections import Counter
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import delete
from sqlalchemy.dialects.postgresql import insert

from store.db.tables import RejectionCount, WriterRejections
from store.db.transaction import Transaction

_TOTAL, _OWN = insert(RejectionCount), insert(WriterRejections)
_ADD_TO_TOTAL = _TOTAL.on_conflict_do_update(
    index_elements=["board_id", "reason"], set_={"count": RejectionCount.count + _TOTAL.excluded["count"]}
)
_ADD_TO_OWN = _OWN.on_conflict_do_update(
    index_elements=["board_id", "writer_label", "reason"],
    set_={"count": WriterRejections.count + _OWN.excluded["count"], "last_at": _OWN.excluded.last_at},
)


class Rejection(NamedTuple):
    board_id: UUID
    writer_label: str
    reason: str


def count(txn: Transaction, rejections: Counter[Rejection]) -> None:
    if not rejections:
        return
    totals = Counter((each.board_id, each.reason) for each in rejections.elements())
    rows = [{"board_id": board_id, "reason": reason, "count": n} for (board_id, reason), n in totals.items()]
    txn.connection.execute(_ADD_TO_TOTAL, rows)
    own = [{**each._asdict(), "count": n, "last_at": txn.now} for each, n in rejections.items()]
    txn.connection.execute(_ADD_TO_OWN, own)


def purge(txn: Transaction, board_id: UUID) -> None:
    for table in (RejectionCount, WriterRejections):
        txn.connection.execute(delete(table).where(table.board_id == board_id))
