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


class ModelSlots:
    """A tenant has `slots` batches at the model, and may wait with no more threads than it leaves free."""

    def __init__(self, slots: int) -> None:
        self._lock = threading.Lock()
        self._threads: Counter[UUID] = Counter()
        self._slots: dict[UUID, threading.Semaphore] = defaultdict(lambda: threading.Semaphore(slots))

    @contextmanager
    def take(self, tenant_id: UUID, *, wait_seconds: float) -> Iterator[None]:
        busy = Busy("The verifier has more of this tenant's notes than it can judge in time.", retry_after=2)
        with self._lock:
            if self._threads[tenant_id] >= MODEL_THREADS - self._threads.total():
                raise busy
            self._threads[tenant_id] += 1
            slots = self._slots[tenant_id]
        try:
            if not slots.acquire(timeout=max(wait_seconds, 0)):
                raise busy
            try:
                yield
            finally:
                slots.release()
        finally:
            with self._lock:
                self._threads[tenant_id] -= 1
