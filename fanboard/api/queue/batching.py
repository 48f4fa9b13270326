"""Forming batches, and turning away what is too much.

A batch waits two milliseconds for each other request of its kind that its tenant has in flight, but at most a
quarter of what those have lately taken. So a lone request leaves at once, and so does a batch that is full.
"""

import asyncio
import math
import time
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Generic, Protocol, TypeVar

# The work in one batch, as `lanes.work_of` counts it.
BATCH_SIZE = 32
_WAIT_SECONDS_A_REQUEST = 0.002
_SHARE_OF_A_ROUND_TRIP = 0.25
_LONGEST_WAIT_SECONDS = 1
_LONGEST_RETRY_AFTER = 5


class Item(Protocol):
    work: int


K = TypeVar("K", bound=Hashable)
T = TypeVar("T", bound=Item)


def work_in(items: Iterable[Item]) -> int:
    return sum(item.work for item in items)


def in_batches(items: Iterable[T]) -> Iterator[list[T]]:
    """In order. An item that is larger than a batch goes alone."""
    batch: list[T] = []
    for item in items:
        if batch and work_in(batch) + item.work > BATCH_SIZE:
            yield batch
            batch = []
        batch.append(item)
    if batch:
        yield batch


@dataclass
class Load:
    """A tenant's requests of one kind. `limit` bounds the work that they bring, and not their number."""

    limit: int
    in_flight: int = 0
    round_trip: float = 0.25
    work: int = 0

    @property
    def wait_seconds(self) -> float:
        by_others = (self.in_flight - 1) * _WAIT_SECONDS_A_REQUEST
        return min(by_others, self.round_trip * _SHARE_OF_A_ROUND_TRIP, _LONGEST_WAIT_SECONDS)

    @property
    def retry_after(self) -> int:
        """Those who are let in need about a round trip, and a refusal costs the API as much as they do."""
        return min(max(math.ceil(self.round_trip), 1), _LONGEST_RETRY_AFTER)

    def lets_in(self, *, joins_a_batch: bool) -> bool:
        """Past the limit no batch is started, but those that are waiting may still fill."""
        return self.work < self.limit * (2 if joins_a_batch else 1)

    def record(self, seconds: float) -> None:
        self.round_trip += (seconds - self.round_trip) / 8


@dataclass
class _Waiting(Generic[T]):
    load: Load
    items: list[T] = field(default_factory=list)
    since: float = field(default_factory=time.monotonic)


class Batcher(Generic[K, T]):
    """Items with the same key may travel together."""

    def __init__(self, send: Callable[[K, list[T]], None]) -> None:
        self._send = send
        self._waiting: dict[K, _Waiting[T]] = {}

    def would_join(self, key: K, work: int) -> bool:
        return key in self._waiting and work_in(self._waiting[key].items) + work <= BATCH_SIZE

    def add(self, key: K, items: list[T], load: Load) -> None:
        """They go in one batch, however many they are. `load` already counts them."""
        if self.would_join(key, work_in(items)):
            self._waiting[key].items += items
        else:
            self._flush(key)
            self._waiting[key] = batch = _Waiting(load, [*items])
            # Not at once, since requests that were gathered come in one turn of the loop.
            asyncio.get_running_loop().call_soon(self._send_when_due, key, batch)
        if not self.would_join(key, 1):
            self._flush(key)

    def withdraw(self, key: K, item: T) -> None:
        """Does nothing once the item has been sent."""
        if (batch := self._waiting.get(key)) and item in batch.items:
            batch.items.remove(item)
            if not batch.items:
                del self._waiting[key]

    def _send_when_due(self, key: K, batch: _Waiting[T]) -> None:
        """The timer looks again rather than sends, since the load may have grown."""
        if self._waiting.get(key) is not batch:
            return
        if (seconds := batch.since + batch.load.wait_seconds - time.monotonic()) > 0:
            asyncio.get_running_loop().call_later(seconds, self._send_when_due, key, batch)
        else:
            self._flush(key)

    def _flush(self, key: K) -> None:
        if batch := self._waiting.pop(key, None):
            self._send(key, batch.items)
