"""The API's way to Postgres: as many threads as connections, and a time limit on every call."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TypeVar
from uuid import UUID

from fanboard_domain.errors import Busy, Unavailable
from fanboard_domain.settings import Settings
from store.db import engine, locks
from store.db.engine import LOCK_PATIENCE_SECONDS, LOCK_PAUSE_SECONDS, Connection, LockHeld

T = TypeVar("T")

_SECONDS = 10
_MAX_WAITING = 4096
_CLOCK_SAMPLES = 5


@dataclass(slots=True)
class _Quota:
    connections: asyncio.Semaphore
    calls: int = 0


class Database:
    """No tenant has all of the connections. Calls for no known tenant have one quota between them."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._engine = engine.connect(settings.require_database_url(), pool_size=settings.database_pool_size)
        self._threads = ThreadPoolExecutor(settings.database_pool_size, "database")
        each = engine.tenant_share(settings.database_pool_size)
        self._quotas: dict[UUID | None, _Quota] = defaultdict(lambda: _Quota(asyncio.Semaphore(each)))
        self._clock_offset = 0.0

    async def write(self, tenant_id: UUID, work: Callable[[Connection], T]) -> T:
        """While a lock that it needs is held, it waits with no thread and no connection."""
        give_up_at = time.monotonic() + LOCK_PATIENCE_SECONDS
        while True:
            try:
                return await self._in_thread(tenant_id, lambda: engine.write(self._engine, work))
            except LockHeld:
                if time.monotonic() >= give_up_at:
                    raise
            await asyncio.sleep(LOCK_PAUSE_SECONDS)

    async def read(self, tenant_id: UUID | None, look: Callable[[Connection], T]) -> T:
        return await self._in_thread(tenant_id, lambda: engine.read(self._engine, look))

    async def autocommit(self, tenant_id: UUID | None, look: Callable[[Connection], T]) -> T:
        return await self._in_thread(tenant_id, lambda: engine.autocommit(self._engine, look))

    def now(self) -> datetime:
        """The database's time, without asking it. Deadlines must not depend on this machine's clock."""
        return datetime.fromtimestamp(time.time() + self._clock_offset, UTC)

    async def set_clock(self) -> None:
        def sample(connection: Connection) -> tuple[float, float]:
            asked = time.time()
            theirs = locks.unlocked(connection, self._settings).now.timestamp()
            delay = time.time() - asked
            return delay, theirs - asked - delay / 2

        _, self._clock_offset = await self.autocommit(
            None, lambda db: min(sample(db) for _ in range(_CLOCK_SAMPLES))
        )

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._engine.dispose()

    async def _in_thread(self, tenant_id: UUID | None, work: Callable[[], T]) -> T:
        quota = self._quotas[tenant_id]
        if quota.calls >= _MAX_WAITING:
            raise Busy("Too many reads are waiting for the database.", retry_after=1)
        quota.calls += 1
        try:
            async with asyncio.timeout(_SECONDS), quota.connections:
                return await asyncio.get_running_loop().run_in_executor(self._threads, work)
        except TimeoutError:
            raise Unavailable("The database is not answering. Retry shortly.", retry_after=2) from None
        finally:
            quota.calls -= 1
