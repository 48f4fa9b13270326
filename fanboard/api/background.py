"""The endless tasks that run beside an API's requests."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from typing import Any

_STOP_SECONDS = 0.5


@asynccontextmanager
async def running_in_background(*endless: Coroutine[Any, Any, None]) -> AsyncIterator[None]:
    """In a task group, so that a fault in any of them stops the process rather than leaving it deaf."""
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(work) for work in endless]
        yield
        # Once is not enough: redis-py sends through `wait_for`, which on Python 3.11 can swallow it.
        while tasks := [task for task in tasks if task.cancel()]:
            await asyncio.wait(tasks, timeout=_STOP_SECONDS)
