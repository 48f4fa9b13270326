"""How many attempts may be at work at once."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager


class Slots:
    def __init__(self, count: int) -> None:
        self.count = self._free = count
        self._freed = asyncio.Event()

    async def wait_for_one(self) -> None:
        while self._free < 1:
            self._freed.clear()
            await self._freed.wait()

    def take(self) -> None:
        self._free -= 1

    def give_back(self) -> None:
        self._free += 1
        self._freed.set()

    @asynccontextmanager
    async def one(self) -> AsyncIterator[None]:
        await self.wait_for_one()
        self.take()
        try:
            yield
        finally:
            self.give_back()

    @contextmanager
    def standing_by(self) -> Iterator[None]:
        """An agent that waits for its children gives up its slot, or they might never get one."""
        self.give_back()
        try:
            yield
        finally:
            self.take()
