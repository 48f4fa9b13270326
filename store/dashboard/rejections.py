"""What the gate turned away. A note that got no verdict is our outage, and is not counted against anyone."""

from collections import defaultdict
from collections.abc import Collection
from uuid import UUID

from sqlalchemy import func, select

from fanboard_domain.board.reasons import Reason
from fanboard_domain.dashboard.board import MAX_WRITERS, DatedTally, RejectedWriter, RejectionTally
from store.dashboard.notes import tasks_of_writers
from store.db.tables import Board, RejectionCount, WriterRejections
from store.db.transaction import Transaction

_OUTAGE = Reason.VERIFIER_UNAVAILABLE

COUNT_OF_BOARD = (
    select(func.coalesce(func.sum(RejectionCount.count), 0))
    .where(RejectionCount.board_id == Board.id, RejectionCount.reason != _OUTAGE)
    .scalar_subquery()
)


def by_reason(txn: Transaction, board_id: UUID) -> list[RejectionTally]:
    counts = (
        select(RejectionCount.reason, RejectionCount.count)
        .where(RejectionCount.board_id == board_id, RejectionCount.reason != _OUTAGE)
        .order_by(RejectionCount.count.desc(), RejectionCount.reason)
    )
    return [
        RejectionTally(code=Reason(code), count=count, advice=Reason(code).advice)
        for code, count in txn.connection.execute(counts)
    ]


def by_writer(txn: Transaction, board_id: UUID, only: Collection[str] | None = None) -> list[RejectedWriter]:
    """Those with the most come first."""
    table, label = WriterRejections, WriterRejections.writer_label
    counted = (table.board_id == board_id) & (table.reason != _OUTAGE)
    worst = select(label).where(counted).group_by(label).order_by(func.sum(table.count).desc(), label)
    if only is not None:
        worst = worst.where(label.in_(only))
    labels = txn.connection.scalars(worst.limit(MAX_WRITERS)).all()
    counts = select(label, table.reason, table.count, table.last_at).where(counted, label.in_(labels))
    reasons: dict[str, list[DatedTally]] = defaultdict(list)
    for writer, code, count, last_at in txn.connection.execute(
        counts.order_by(table.count.desc(), table.reason)
    ):
        reason = Reason(code)
        reasons[writer].append(DatedTally(code=reason, count=count, advice=reason.advice, last_at=last_at))
    tasks = tasks_of_writers(txn, board_id, labels)
    return [RejectedWriter(label=each, task=tasks.get(each), reasons=reasons[each]) for each in labels]


def outages(txn: Transaction, board_id: UUID) -> DatedTally | None:
    tally = select(func.sum(WriterRejections.count), func.max(WriterRejections.last_at)).where(
        WriterRejections.board_id == board_id, WriterRejections.reason == _OUTAGE
    )
    count, last_at = txn.connection.execute(tally).one()
    return DatedTally(code=_OUTAGE, count=count, advice=_OUTAGE.advice, last_at=last_at) if count else None
