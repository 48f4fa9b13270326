"""Shapes of waiting that asyncio lacks."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Collection, Coroutine, Iterable
from concurrent.futures import Future
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Together(Generic[T]):
    """Work that costs the same for many things as for one. What piles up meanwhile goes into the next go."""

    def __init__(self) -> None:
        self._due, self._lock = set[T](), asyncio.Lock()

    async def do(self, things: Collection[T], work: Callable[[Collection[T]], Awaitable[None]]) -> None:
        if things:
            self._due.update(things)
            async with self._lock:
                if not self._due.isdisjoint(things):
                    await work(taken := set(self._due))
                    self._due -= taken


async def detached(work: Callable[[], T]) -> T:
    """As `asyncio.to_thread`, except that the process can exit without waiting for abandoned work."""
    outcome: Future[T] = Future()

    def run() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(work())
            except Exception as error:
                outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(outcome)


async def first_of(*rivals: Coroutine[Any, Any, T]) -> T:
    """The result or error of whichever ends first. The others are cancelled, and have ended on return."""
    tasks = [asyncio.create_task(rival) for rival in rivals]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return next(task for task in tasks if task in done).result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def all_of(
    works: Iterable[Coroutine[Any, Any, T]], until: Callable[[T], bool] = lambda _: False
) -> None:
    """The rest are cancelled as soon as one raises an error, or gives a result for which `until` holds."""
    tasks = [asyncio.create_task(work) for work in works]
    try:
        for next_to_end in asyncio.as_completed(tasks):
            if until(await next_to_end):
                return
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def uninterrupted(work: Coroutine[Any, Any, T]) -> T:
    """A cancellation takes effect only once `work` has ended."""
    task = asyncio.create_task(work)
    try:
        return await asyncio.shield(task)
    finally:
        await asyncio.wait([task])


async def unless(stop: asyncio.Event, work: Coroutine[Any, Any, T], *, grace: float = 0) -> T | None:
    """Gives None if `work` is still not done `grace` seconds after `stop`."""

    async def run_out() -> None:
        await stop.wait()
        await asyncio.sleep(grace)

    return await first_of(work, run_out())
