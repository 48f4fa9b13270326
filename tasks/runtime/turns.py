"""Waiting for a lock without a connection, so that one tenant's locks and floods hold up no other."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import TypeVar
from uuid import UUID
from weakref import WeakValueDictionary

from store.db.engine import LOCK_PATIENCE_SECONDS, LOCK_PAUSE_SECONDS, LockHeld, tenant_share
from tasks.runtime.celery_app import THREADS

T = TypeVar("T")


class Crowded(Exception):
    """The tenant has its share of this worker's threads. Nothing was done."""


class Turns:
    """One thread at a time asks Postgres for a lock, and a tenant has only its share of the connections.

    The rest wait here, but a tenant may wait with no more threads than it leaves free.
    """

    def __init__(self, pool_size: int, threads: int = THREADS) -> None:
        self._connections_each, self._all_threads = tenant_share(pool_size), threads
        self._guard = threading.Lock()
        self._threads: Counter[UUID] = Counter()
        self._semaphores: WeakValueDictionary[Hashable, threading.Semaphore] = WeakValueDictionary()

    def run(self, tenant_id: UUID, lock: Hashable, transaction: Callable[[], T]) -> T:
        """Try `transaction` until it no longer raises `LockHeld`, or patience runs out."""
        give_up_at = time.monotonic() + LOCK_PATIENCE_SECONDS
        with self._thread_of(tenant_id), self._one_of(1, (tenant_id, lock), give_up_at):
            while True:
                try:
                    with self._one_of(self._connections_each, tenant_id, give_up_at):
                        return transaction()
                except LockHeld:
                    if time.monotonic() >= give_up_at:
                        raise
                time.sleep(LOCK_PAUSE_SECONDS)

    @contextmanager
    def _thread_of(self, tenant_id: UUID) -> Iterator[None]:
        with self._guard:
            if self._threads[tenant_id] >= self._all_threads - self._threads.total():
                raise Crowded
            self._threads[tenant_id] += 1
        try:
            yield
        finally:
            with self._guard:
                self._threads -= Counter([tenant_id])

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
