"""Committing a bundle: its boards together where they are free, and one by one where they stay held."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

from fanboard_domain.bundles import B, Bundle
from store import dispatch
from store.db import locks
from store.db.engine import Connection
from store.db.transaction import Transaction
from tasks.runtime.process import Runtime

T = TypeVar("T")

# A worker commits one of a tenant's bundles at a time, and one urgent one. More would only find boards held.
_ANY_BOARDS = "boards"


def under_locks(
    runtime: Runtime, bundle: Bundle[B], work: Callable[[Transaction, list[B]], T]
) -> Iterator[T]:
    """Gives what `work` returned, after each commit. It is called with the batches whose locks it has."""

    def where_free(batches: list[B], connection: Connection) -> tuple[list[T], list[B]]:
        board_ids = [batch.board_id for batch in batches if batch.board_id]
        txn, held = locks.with_free_boards(connection, runtime.settings, board_ids)
        free = [batch for batch in batches if batch.board_id not in held]
        return [work(txn, free)] if free else [], [batch for batch in batches if batch.board_id in held]

    def alone(batch: B, connection: Connection) -> T:
        return work(dispatch.lock_for(connection, runtime.settings, batch), [batch])

    left, in_turn = bundle.batches, partial(runtime.in_turn, bundle.tenant_id, is_urgent=bundle.is_urgent)
    for pause in (0, *locks.PAUSES_FOR_HELD_BOARDS):
        if len(left) > 1:
            time.sleep(pause)
            done, left = in_turn(_ANY_BOARDS, partial(where_free, left))
            yield from done
    for batch in left:
        lock = batch.board_id or dispatch.tenant_lock(batch)
        yield in_turn(lock, partial(alone, batch))
