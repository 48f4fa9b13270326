"""The sweeper. It tidies, announces, purges and measures. Reads and decisions apply expiry by themselves."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import timedelta
from functools import partial
from uuid import UUID

from store import sweep as steps
from store.board import boards
from store.db import engine
from store.db.engine import LockHeld
from store.db.transaction import Transaction
from store.storage import leftovers, quotas, retention
from tasks.runtime.celery_app import Task
from tasks.runtime.logs import log
from tasks.runtime.process import Runtime, current

# A long sweep goes on in a new task, so that it never keeps a worker from shutting down.
_SECONDS_A_TASK = 10


def sweep() -> None:
    runtime, stop_at = current(), time.monotonic() + _SECONDS_A_TASK
    swept: Counter[str] = Counter()
    for what, count in _batches(runtime):
        swept[what] += count
        if count and time.monotonic() > stop_at:
            runtime.notifier.enqueue(Task.SWEEP)
            break
    else:
        runtime.notifier.mark_swept()
    log.info("swept", **swept)


def _all_boards(runtime: Runtime, page_after: Callable[[Transaction, UUID], list[UUID]]) -> Iterator[UUID]:
    """Each board once, so that those that are passed over do not hide the rest."""
    page = [UUID(int=0)]
    while page := runtime.unlocked(lambda txn: page_after(txn, page[-1])):
        yield from page


def _batches(runtime: Runtime) -> Iterator[tuple[str, int]]:
    """Each item is one short transaction, and how many rows it dealt with."""
    for board_id in _all_boards(runtime, steps.boards_with_lapsed_claims):
        yield "claims", runtime.tidy_board(board_id, partial(boards.release_claims, board_id=board_id)) or 0

    for board_id in _all_boards(runtime, steps.boards_to_purge):
        while purged := runtime.tidy_board(board_id, partial(steps.purge_board, board_id=board_id)):
            yield "closed_board_rows", purged

    purges = {
        "dead_notes": steps.purge_dead_notes,
        "topic_notes": steps.purge_topic_notes,
        "requests": steps.purge_requests,
        "replies": steps.purge_replies,
    }
    for what, purge in purges.items():
        while purged := runtime.unlocked(purge):
            yield what, purged
            if purged < steps.BATCH_ROWS:
                break

    for kept in runtime.unlocked(retention.all_set):
        try:
            yield from _past_retention(runtime, kept)
        except Exception:
            runtime.require_database()
            log.exception("A tenant's retention could not be applied", tenant_id=kept.tenant_id)

    yield from _measurements(runtime)


def _past_retention(runtime: Runtime, kept: retention.Retention) -> Iterator[tuple[str, int]]:
    if kept.sessions:
        for board_id in _all_boards(
            runtime, partial(retention.boards_to_trim, kept.tenant_id, kept.sessions)
        ):
            while purged := runtime.tidy_board(
                board_id, partial(retention.trim_board, board_id, kept.sessions)
            ):
                yield "old_board_rows", purged
            yield "trimmed_boards", purged is not None
    for what, purge in leftovers.steps(kept):
        with suppress(LockHeld):
            while purged := runtime.unlocked(purge):
                yield what, purged


def _measurements(runtime: Runtime) -> Iterator[tuple[str, int]]:
    """Each tenant once an interval at most, though a long sweep goes on in several tasks."""
    recently = runtime.unlocked(lambda txn: txn.now) - timedelta(
        seconds=runtime.settings.sweep_interval_seconds / 2
    )
    while tenant_id := runtime.unlocked(lambda txn: quotas.take_due(txn.connection, recently)):
        engine.transact(runtime.engine, partial(quotas.measure, tenant_id=tenant_id), limits=quotas.LIMITS)
        yield "measured_tenants", 1
