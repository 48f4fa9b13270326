"""The client that blocks. It may be shared between threads."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

import httpx

from fanboard.client.claims import DEFAULT_TTL_SECONDS, Claim
from fanboard.client.endpoint import Endpoint
from fanboard.client.methods import ClientMethods, Id, SessionMethods
from fanboard.client.steps import R, Steps, run_blocking


class Session(SessionMethods):
    def __init__(self, client: "Client", session_id: Id) -> None:
        super().__init__(client._endpoint, session_id)
        self._client = client

    @contextmanager
    def claim(
        self, content: str, *, key: str | None = None, ttl_seconds: int = DEFAULT_TTL_SECONDS
    ) -> Iterator[Claim]:
        """Win a claim or raise `ClaimRefused`. It is renewed while the block runs, and released after."""
        claim, done = Claim(self, content, key, ttl_seconds), threading.Event()

        def keep() -> None:
            while not claim._loss and not done.wait(claim._renewal_seconds):
                self._run(claim._renew())

        self._run(claim._take())
        keeper = threading.Thread(target=keep, name="fanboard-claim", daemon=True)
        keeper.start()
        try:
            yield claim
        finally:
            done.set()
            keeper.join()
            self._run(claim._release())
        claim._raise_if_lost()

    def _run(self, steps: Steps[R]) -> R:
        return self._client._run(steps)


class Client(ClientMethods[Session]):
    """With no arguments it takes FANBOARD_URL and FANBOARD_TOKEN or FANBOARD_API_KEY, else the local stack.

    A call that meets an outage or a 429 is repeated, under one request id, for up to `retry_seconds`.
    """

    def __init__(
        self, url: str | None = None, credential: str | None = None, *, retry_seconds: float = 60
    ) -> None:
        self._endpoint = Endpoint(url, credential, retry_seconds)
        self._http = httpx.Client(**self._endpoint.http_options)

    def session(self, session_id: Id) -> Session:
        return Session(self, session_id)

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, steps: Steps[R]) -> R:
        return run_blocking(steps, self._http)
