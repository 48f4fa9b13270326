"""Taking turns at the database, so that one tenant's locks and floods hold up no other, and no renewal."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, nullcontext
from typing import TypeVar
from uuid import UUID
from weakref import WeakValueDictionary

from store.db.engine import LOCK_PATIENCE_SECONDS, LOCK_PAUSE_SECONDS, LockHeld, tenant_share
from tasks.runtime.celery_app import THREADS

T = TypeVar("T")

# Urgent work that takes longer than the first is late, and counts as that for the second after it ends.
_LATE_SECONDS, _REMEMBERED_SECONDS = 1, 3


class Crowded(Exception):
    """The tenant has its share of this worker's threads. Nothing was done."""


class Turns:
    """One thread at a time asks Postgres for a lock. The rest wait here in order, with no connection.

    A flood thus waits for its own lock, and each of its batches goes behind the other tenants'. Urgent work
    has places of its own. A tenant may wait with no more threads than it leaves free.
    """

    def __init__(self, pool_size: int, threads: int = THREADS) -> None:
        share = tenant_share(pool_size)
        self._urgent_each, self._others_each = max(share // 3, 1), max(share - share // 3, 1)
        self._others_in_all, self._all_threads = max(pool_size - 1, 1), threads
        self._urgent_since: dict[int, float] = {}
        self._behind_until = 0.0
        self._guard = threading.Lock()
        self._threads: Counter[Hashable] = Counter()
        self._semaphores: WeakValueDictionary[Hashable, threading.Semaphore] = WeakValueDictionary()

    @property
    def is_behind(self) -> bool:
        """Whether a renewal or a claim is late here, or just was."""
        now = time.monotonic()
        oldest = min(self._urgent_since.copy().values(), default=now)
        return now < self._behind_until or now - oldest > _LATE_SECONDS

    def run(
        self, tenant_id: UUID, lock: Hashable, transaction: Callable[[], T], *, is_urgent: bool = False
    ) -> T:
        """Try `transaction` until it no longer raises `LockHeld`, or patience runs out."""
        give_up_at, owner = time.monotonic() + LOCK_PATIENCE_SECONDS, (tenant_id, is_urgent)
        with (
            self._thread_of(owner),
            self._timed() if is_urgent else nullcontext(),
            self._one_of(1, (owner, lock), give_up_at),
        ):
            while True:
                try:
                    if is_urgent:
                        with self._one_of(self._urgent_each, owner, give_up_at):
                            return transaction()
                    with (
                        self._one_of(self._others_each, owner, give_up_at),
                        self._one_of(self._others_in_all, None, give_up_at),
                    ):
                        return transaction()
                except LockHeld:
                    if time.monotonic() >= give_up_at:
                        raise
                time.sleep(LOCK_PAUSE_SECONDS)

    @contextmanager
    def _timed(self) -> Iterator[None]:
        self._urgent_since[threading.get_ident()] = since = time.monotonic()
        try:
            yield
        finally:
            if (now := time.monotonic()) - since > _LATE_SECONDS:
                self._behind_until = now + _REMEMBERED_SECONDS
            del self._urgent_since[threading.get_ident()]

    @contextmanager
    def _thread_of(self, owner: Hashable) -> Iterator[None]:
        with self._guard:
            if self._threads[owner] >= self._all_threads - self._threads.total():
                raise Crowded
            self._threads[owner] += 1
        try:
            yield
        finally:
            with self._guard:
                self._threads[owner] -= 1
                if not self._threads[owner]:
                    del self._threads[owner]

    @contextmanager
    def _one_of(self, places: int, key: Hashable, give_up_at: float) -> Iterator[None]:
        with self._guard:
            semaphore = self._semaphores.setdefault(key, threading.Semaphore(places))
        if not semaphore.acquire(timeout=max(give_up_at - time.monotonic(), 0)):
            raise LockHeld
        try:
            yield
        finally:
            semaphore.release()
