"""The sweeper. It only tidies and announces: reads and decisions apply expiry by themselves."""

import time
from collections import Counter
from collections.abc import Iterator
from functools import partial
from uuid import UUID

from store import sweep as steps
from store.board import boards
from tasks.runtime.celery_app import Task, enqueue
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
            enqueue(Task.SWEEP)
            break
    else:
        runtime.notifier.mark_swept()
    log.info("swept", **swept)


def _batches(runtime: Runtime) -> Iterator[tuple[str, int]]:
    """Each item is one short transaction, and how many rows it dealt with."""
    while lapsed := runtime.autocommit(steps.boards_with_lapsed_claims):
        for board_id in lapsed:
            yield "claims", runtime.with_board(board_id, partial(boards.release_claims, board_id=board_id))

    after = UUID(int=0)
    while closed := runtime.unlocked(partial(steps.boards_to_purge, after=after)):
        for board_id in closed:
            while purged := runtime.with_board(board_id, partial(steps.purge_board, board_id=board_id)):
                yield "closed_board_rows", purged
        after = closed[-1]

    purges = {
        "dead_notes": steps.purge_dead_notes,
        "requests": steps.purge_requests,
        "attempts": steps.purge_replies,
    }
    for what, purge in purges.items():
        while purged := runtime.unlocked(purge):
            yield what, purged
            if purged < steps.BATCH_ROWS:
                break
