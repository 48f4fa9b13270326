"""Delivering messages twice: tasks on the queues, and replies and wake-ups on their channels."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

import hiredis
from redis import RedisError
from redis.asyncio import Redis


class Echo:
    def __init__(self) -> None:
        self._heard: asyncio.Queue[list[bytes]] | None = None

    def tap(self) -> Callable[[bytes], None]:
        """For the relay in front of Redis."""
        commands = hiredis.Reader()

        def hear(data: bytes) -> None:
            commands.feed(data)
            while command := commands.gets():
                if self._heard is not None and command[0] in (b"LPUSH", b"PUBLISH"):
                    self._heard.put_nowait(command)

        return hear

    async def repeat(self, redis: Redis, seconds: float) -> None:
        """Copy each message at once, to race the original, and again at the end, as a straggler."""
        self._heard, copied = asyncio.Queue(), []
        # An empty command marks the end, since redis-py can swallow a cancellation.
        asyncio.get_running_loop().call_later(seconds, self._heard.put_nowait, [])
        while command := await self._heard.get():
            copied.append(command)
            await _send(redis, command)
        self._heard = None
        for command in copied:
            await _send(redis, command)


async def _send(redis: Redis, command: list[bytes]) -> None:
    with suppress(RedisError):
        await redis.execute_command(command[0].decode(), *command[1:])  # type: ignore[no-untyped-call]
