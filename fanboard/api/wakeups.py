"""Waiting for a change, without a thread or a database connection."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

T = TypeVar("T")


class Wakeups:
    def __init__(self) -> None:
        self._waiting: dict[str, set[asyncio.Event]] = defaultdict(set)
        self.is_draining = False

    async def poll(
        self, wakeup: str, look: Callable[[bool], Awaitable[T | None]], seconds: float, *, recheck: float = 5
    ) -> T | None:
        """Look now and at each wake-up, until something is found. `look` is told if it is the last look.

        A wake-up may be lost, so everyone also looks every `recheck` seconds: together, which batches them.
        """
        loop, woken = asyncio.get_running_loop(), asyncio.Event()
        end = loop.time() + seconds
        self._waiting[wakeup].add(woken)
        try:
            while True:
                woken.clear()
                last = self.is_draining or loop.time() >= end
                if (found := await look(last)) is not None or last:
                    return found
                timer = loop.call_at(min(end, (loop.time() // recheck + 1) * recheck), woken.set)
                try:
                    await woken.wait()
                finally:
                    timer.cancel()
        finally:
            self._waiting[wakeup].discard(woken)
            if not self._waiting[wakeup]:
                del self._waiting[wakeup]

    def wake(self, wakeups: Iterable[str]) -> None:
        for wakeup in wakeups:
            for waiter in self._waiting.get(wakeup, ()):
                waiter.set()

    def wake_all(self) -> None:
        self.wake(self._waiting)

    def drain(self) -> None:
        """End every wait, now and from now on, so that the process can stop."""
        self.is_draining = True
        self.wake_all()
