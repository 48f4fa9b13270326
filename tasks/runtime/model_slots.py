"""Sharing a worker's threads, so that one tenant's flood or dead model starves no one else."""

import threading
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

from fanboard_domain.errors import Busy
from tasks.runtime.celery_app import THREADS

# The rest are kept for mutations, which therefore never queue behind the model.
MODEL_THREADS = THREADS - 32


def too_many_notes() -> Busy:
    return Busy("The verifier has more of this tenant's notes than it can judge in time.", retry_after=2)


class ModelSlots:
    """A tenant may wait for the model with no more threads than it leaves free."""

    def __init__(self, slots: int) -> None:
        self._lock = threading.Lock()
        self._threads: Counter[tuple[UUID, bool]] = Counter()
        self._slots: dict[UUID, threading.Semaphore] = defaultdict(lambda: threading.Semaphore(slots))

    @contextmanager
    def thread(self, tenant_id: UUID, *, for_claims: bool = False) -> Iterator[None]:
        """Claims are counted apart, so that a flood of notes leaves room for its own tenant's."""
        with self._lock:
            if self._threads[tenant_id, for_claims] >= MODEL_THREADS - self._threads.total():
                raise too_many_notes()
            self._threads[tenant_id, for_claims] += 1
        try:
            yield
        finally:
            with self._lock:
                self._threads[tenant_id, for_claims] -= 1

    @contextmanager
    def take(self, tenant_id: UUID, *, wait_seconds: float) -> Iterator[None]:
        """A thread and one of the tenant's `slots`, for a call that does not wait in the model's line."""
        with self._lock:
            slots = self._slots[tenant_id]
        with self.thread(tenant_id):
            if not slots.acquire(timeout=max(wait_seconds, 0)):
                raise too_many_notes()
            try:
                yield
            finally:
                slots.release()
