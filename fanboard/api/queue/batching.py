"""Forming batches from what queues up."""

import asyncio
import time
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")


class Linger(NamedTuple):
    """Seconds that an item may wait for company: in a lane with a batch under way, and in one with none."""

    busy: float
    free: float


class Lane(Generic[T]):
    """Items that may travel together. They leave when they fill a batch, or have lingered enough.

    The fuller a batch, the less it gains by waiting, and the shorter the lull in arrivals that sends it.
    """

    def __init__(self, send: Callable[[list[T]], None], capacity: int, linger: Callable[[], Linger]) -> None:
        self._send = send
        self._capacity = capacity
        self._linger = linger
        self._waiting: list[T] = []
        self._weight = 0
        self._first_at = self._last_at = 0.0
        self._timer: asyncio.TimerHandle | None = None
        self._unfinished = 0

    @property
    def is_idle(self) -> bool:
        return not self._unfinished

    def has_seat(self, weight: int) -> bool:
        """Whether an item would join a batch that is waiting, and not start one."""
        return bool(self._waiting) and self._weight + weight <= self._capacity

    def add(self, item: T, weight: int) -> None:
        if self._weight + weight > self._capacity:
            self._flush()
        self._last_at = time.monotonic()
        if not self._waiting:
            self._first_at = self._last_at
        self._waiting.append(item)
        self._weight += weight
        self._unfinished += 1
        self._schedule()

    def finish(self, item: T) -> None:
        """Call it once for each item, whether it was answered or given up."""
        self._unfinished -= 1
        if item in self._waiting:
            self._waiting.remove(item)
        if self._is_free:
            self._schedule()

    @property
    def _is_free(self) -> bool:
        return self._unfinished == len(self._waiting)

    def _schedule(self) -> None:
        """The timer looks again rather than sends, since a burst may have made the linger longer."""
        if self._timer:
            self._timer.cancel()
        linger = self._linger()
        longest = linger.free if self._is_free else linger.busy
        lull = longest * (1 - self._weight / self._capacity)
        seconds = min(self._first_at + longest, self._last_at + lull) - time.monotonic()
        if seconds > 0 and 0 < self._weight < self._capacity:
            self._timer = asyncio.get_running_loop().call_later(seconds, self._schedule)
        else:
            self._flush()

    def _flush(self) -> None:
        batch, self._waiting, self._weight = self._waiting, [], 0
        if batch:
            self._send(batch)
