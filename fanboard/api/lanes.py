"""Forming batches from what queues up."""

import asyncio
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Lane(Generic[T]):
    """Items that may travel together. With nothing under way an item leaves at once, and so never waits
    on an idle system. Otherwise it leaves with others: when they fill a batch, or have lingered enough.
    """

    def __init__(self, send: Callable[[list[T]], None], capacity: int) -> None:
        self._send = send
        self._capacity = capacity
        self._waiting: list[T] = []
        self._weight = 0
        self._timer: asyncio.TimerHandle | None = None
        self._unfinished = 0

    @property
    def is_idle(self) -> bool:
        return not self._unfinished

    def add(self, item: T, weight: int, linger: float) -> None:
        if self._weight + weight > self._capacity:
            self._flush()
        self._waiting.append(item)
        self._weight += weight
        self._unfinished += 1
        if self._weight >= self._capacity or self._unfinished == len(self._waiting):
            self._flush()
        elif self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(linger, self._flush)

    def finish(self, item: T) -> None:
        """Call it once for each item, whether it was answered or given up."""
        self._unfinished -= 1
        if item in self._waiting:
            self._waiting.remove(item)
        if self._unfinished == len(self._waiting):
            self._flush()

    def _flush(self) -> None:
        if self._timer:
            self._timer.cancel()
        batch, self._waiting, self._weight, self._timer = self._waiting, [], 0, None
        if batch:
            self._send(batch)
