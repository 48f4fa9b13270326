"""The client for asyncio. It imports asyncio late, so that a blocking program does not wait for it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Self

import httpx

from fanboard.client.claims import DEFAULT_TTL_SECONDS, Claim
from fanboard.client.endpoint import Endpoint
from fanboard.client.methods import ClientMethods, Id, SessionMethods
from fanboard.client.steps import R, Steps, run_awaiting


class AsyncSession(SessionMethods):
    def __init__(self, client: "AsyncClient", session_id: Id) -> None:
        super().__init__(client._endpoint, session_id)
        self._client = client

    @asynccontextmanager
    async def claim(
        self, content: str, *, key: str | None = None, ttl_seconds: int = DEFAULT_TTL_SECONDS
    ) -> AsyncIterator[Claim]:
        """As `Session.claim`."""
        import asyncio

        claim, done = Claim(self, content, key, ttl_seconds), asyncio.Future[None]()

        async def keep() -> None:
            # A renewal under way is seen through: cancelled, it might land after the release.
            while not (claim._loss or (await asyncio.wait([done], timeout=claim._renewal_seconds))[0]):
                await self._run(claim._renew())

        await self._run(claim._take())
        keeper = asyncio.create_task(keep())
        try:
            yield claim
        finally:
            done.set_result(None)
            await keeper
            await self._run(claim._release())
        claim._raise_if_lost()

    async def _run(self, steps: Steps[R]) -> R:
        return await self._client._run(steps)


class AsyncClient(ClientMethods[AsyncSession]):
    """As `Client`, with every call awaited."""

    def __init__(
        self, url: str | None = None, credential: str | None = None, *, retry_seconds: float = 60
    ) -> None:
        self._endpoint = Endpoint(url, credential, retry_seconds)
        self._http = httpx.AsyncClient(**self._endpoint.http_options)

    def session(self, session_id: Id) -> AsyncSession:
        return AsyncSession(self, session_id)

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _run(self, steps: Steps[R]) -> R:
        return await run_awaiting(steps, self._http)
