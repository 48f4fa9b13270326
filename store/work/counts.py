"""How many subtasks a fan-out has of each status. Reading that costs the same however many there are."""

from collections import Counter, defaultdict
from collections.abc import Collection
from uuid import UUID

from sqlalchemy import select

from fanboard_domain.work.subtasks import SubtaskStatus
from store.db.transaction import Transaction
from store.work.tables import SubtaskCount


def by_status(txn: Transaction, board_ids: Collection[UUID]) -> dict[UUID, Counter[SubtaskStatus]]:
    counted = select(SubtaskCount).where(SubtaskCount.board_id.in_(board_ids), SubtaskCount.tasks > 0)
    counts: dict[UUID, Counter[SubtaskStatus]] = defaultdict(Counter)
    for row in txn.connection.execute(counted):
        counts[row.board_id][SubtaskStatus(row.status)] += row.tasks
    return counts
