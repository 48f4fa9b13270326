"""The API's way to Postgres: as many threads as connections, and a time limit on every call."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import TypeVar

from fanboard_domain.errors import Busy, Unavailable
from fanboard_domain.settings import Settings
from store.db import engine, locks
from store.db.engine import Connection

T = TypeVar("T")

_SECONDS = 10
_MAX_WAITING = 4096
_CLOCK_SAMPLES = 5


class Database:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._engine = engine.connect(settings.require_database_url(), pool_size=settings.database_pool_size)
        self._threads = ThreadPoolExecutor(settings.database_pool_size, "database")
        self._waiting = 0
        self._clock_offset = 0.0

    async def transact(self, work: Callable[[Connection], T]) -> T:
        return await self._in_thread(lambda: engine.transact(self._engine, work))

    async def read(self, look: Callable[[Connection], T]) -> T:
        return await self._in_thread(lambda: engine.read(self._engine, look))

    async def autocommit(self, look: Callable[[Connection], T]) -> T:
        return await self._in_thread(lambda: engine.autocommit(self._engine, look))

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
            lambda db: min(sample(db) for _ in range(_CLOCK_SAMPLES))
        )

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._engine.dispose()

    async def _in_thread(self, work: Callable[[], T]) -> T:
        if self._waiting >= _MAX_WAITING:
            raise Busy("Too many reads are waiting for the database.", retry_after=1)
        self._waiting += 1
        try:
            async with asyncio.timeout(_SECONDS):
                return await asyncio.get_running_loop().run_in_executor(self._threads, work)
        except TimeoutError:
            raise Unavailable("The database is not answering. Retry shortly.", retry_after=2) from None
        finally:
            self._waiting -= 1
