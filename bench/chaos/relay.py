"""A loopback TCP relay in front of one of the run's own servers, whose connections can be cut or held up."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from urllib.parse import urlsplit

from fanboard.local.ports import HOST

# Called once a connection, for a function that is shown all that its client sends.
Tap = Callable[[], Callable[[bytes], None]]


class Relay:
    """A new connection goes to the first of `servers` that takes it. Those are URLs, and may be changed."""

    def __init__(self, servers: Sequence[str], tap: Tap | None) -> None:
        self.url, self.servers, self._tap = "", servers, tap
        self._open: set[asyncio.StreamWriter] = set()
        self._deaf: set[asyncio.StreamWriter] = set()
        self._passable = asyncio.Event()
        self._passable.set()

    async def partition(self, seconds: float) -> None:
        """Nothing passes and no one is told. Afterwards all that was sent arrives, late."""
        self._passable.clear()
        try:
            await asyncio.sleep(seconds)
        finally:
            self._passable.set()

    async def cut(self, after_seconds: float) -> None:
        """Swallow the server's answers first, so that clients cannot know what took effect."""
        doomed = set(self._open)
        self._deaf |= doomed
        await asyncio.sleep(after_seconds)
        for client in doomed:
            client.transport.abort()
        self._deaf -= doomed

    async def until_closed(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(5):
                while self._open:  # noqa: ASYNC110
                    await asyncio.sleep(0.01)

    async def serve(self, requests: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        self._open.add(client)
        try:
            with suppress(OSError):
                await self._passable.wait()
                answers, server = await self._connect()
                await asyncio.gather(
                    self._pass_on(requests, server, self._tap() if self._tap else None),
                    self._pass_on(answers, client, None),
                )
        finally:
            self._open.discard(client)
            client.close()

    async def _connect(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        for url in self.servers:
            with suppress(ConnectionRefusedError):
                return await asyncio.open_connection(HOST, urlsplit(url).port)
        raise ConnectionRefusedError

    async def _pass_on(
        self, source: asyncio.StreamReader, sink: asyncio.StreamWriter, show: Callable[[bytes], None] | None
    ) -> None:
        try:
            with suppress(OSError):
                while data := await source.read(2**16):
                    await self._passable.wait()
                    if sink.is_closing():
                        break
                    if sink not in self._deaf:
                        sink.write(data)
                    if show:
                        show(data)
                await self._passable.wait()
        finally:
            sink.close()


@asynccontextmanager
async def relaying(url: str, *spares: str, tap: Tap | None = None) -> AsyncIterator[Relay]:
    """The relay's `url` is the server's, but for the port."""
    relay = Relay([url, *spares], tap)
    listener = await asyncio.start_server(relay.serve, HOST, 0)
    port = listener.sockets[0].getsockname()[1]
    relay.url = url.replace(f"{HOST}:{urlsplit(url).port}", f"{HOST}:{port}")
    try:
        yield relay
    finally:
        listener.close()
        await relay.cut(0)
        await relay.until_closed()
