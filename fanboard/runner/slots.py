"""How many attempts may be at work at once."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager


class Slots:
    def __init__(self, count: int) -> None:
        self._free = count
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

    @contextmanager
    def standing_by(self) -> Iterator[None]:
        """An agent that waits for its children gives up its slot, or they might never get one."""
        self.give_back()
        try:
            yield
        finally:
            self.take()
