"""The endless tasks that run beside an API's requests."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import Any

import structlog

log = structlog.get_logger()

_STOP_SECONDS = 0.5


@asynccontextmanager
async def running_in_background(
    *endless: Coroutine[Any, Any, None], on_failure: Callable[[], None]
) -> AsyncIterator[None]:
    """Without any one of them the process is deaf, so `on_failure` should end it."""

    def ended(task: asyncio.Task[None]) -> None:
        if not task.cancelled():
            log.error("A background task ended", exc_info=task.exception())
            on_failure()

    tasks = [asyncio.create_task(work) for work in endless]
    for task in tasks:
        task.add_done_callback(ended)
    try:
        yield
    finally:
        # Once is not enough: redis-py sends through `wait_for`, which on Python 3.11 can swallow it.
        while tasks := [task for task in tasks if task.cancel()]:
            await asyncio.wait(tasks, timeout=_STOP_SECONDS)
