"""Calling the service as a careful client does, and recording every try."""

import asyncio
import random
import time
from collections import Counter
from collections.abc import Mapping
from typing import Any
from uuid import uuid4

import aiohttp

from bench.chaos.record import NO_ANSWER, SERVICES, Exchange, Write
from fanboard_domain import operations
from fanboard_domain.ledger.envelope import parse_call
from fanboard_domain.operations import Operation

_GIVE_UP_SECONDS = 90
# Sooner than Retry-After asks, so that a retry often races the try before it.
_PAUSE_SECONDS = 0.4
_REPEATED_SHARE = 0.05


class RunStalled(Exception):
    """The run cannot go on."""


class RecordingClient:
    """`apis` has a URL for each API's name, and each try goes to either.

    But where a session's last try of an operation still hangs, the next goes to the other API.
    """

    def __init__(
        self, http: aiohttp.ClientSession, apis: Mapping[str, str], key: str, write: Write, seed: int
    ) -> None:
        self._http, self._apis, self._key, self._write = http, apis, key, write
        self._chance = random.Random(seed)
        self._tokens: dict[str | None, str] = {}
        self._open: dict[str, float] = {}
        self._hanging: Counter[tuple[str, str | None, str]] = Counter()
        # When the latest success of each kind of work was sent.
        self._served = dict.fromkeys(SERVICES, time.time())
        self.final = False

    @property
    def longest_wait(self) -> float:
        """Of any open call, or for any kind of work to succeed again."""
        waited = time.time() - min(*self._open.values(), *self._served.values())
        if waited > _GIVE_UP_SECONDS:
            raise RunStalled(f"Some work has not succeeded for {_GIVE_UP_SECONDS} s.")
        return waited

    async def until_all_is_served(self) -> None:
        """Until every open call is settled, and each kind of work, sent from now on, has succeeded."""
        since = time.time()
        while self.longest_wait > time.time() - since:  # noqa: ASYNC110
            await asyncio.sleep(0.1)

    async def call(
        self,
        operation: Operation[Any, Any],
        session: str | None = None,
        /,
        *,
        may_repeat: bool = True,
        **body: Any,
    ) -> Any:
        """The answer, or None for a refusal or a 204. Now and then a mutation that succeeded is repeated."""
        call, mutates = str(uuid4()), operation.mutates
        if operation is operations.COORDINATION:
            body["requestId"] = call
            mutates = parse_call(body).mutates
        last = await self._settle(call, operation, session, body)
        if last.status == 200 and mutates and may_repeat and self._chance.random() < _REPEATED_SHARE:
            await self._settle(call, operation, session, body)
        return last.answer if last.status == 200 else None

    async def require(
        self, operation: Operation[Any, Any], session: str | None = None, /, **body: Any
    ) -> Any:
        if (answer := await self.call(operation, session, **body)) is None:
            raise RunStalled(f"{operation.name} was refused, and the load needs it.")
        return answer

    async def _settle(
        self, call: str, operation: Operation[Any, Any], session: str | None, body: dict[str, Any]
    ) -> Exchange:
        self._open[call] = time.time()
        while not (exchange := await self._try(call, operation, session, body)).is_conclusive:
            if time.time() - self._open[call] > _GIVE_UP_SECONDS:
                raise RunStalled(f"{operation.name} got no answer in {_GIVE_UP_SECONDS} s.")
            await asyncio.sleep(_PAUSE_SECONDS)
        del self._open[call]
        return exchange

    async def _try(
        self, call: str, operation: Operation[Any, Any], session: str | None, body: dict[str, Any]
    ) -> Exchange:
        apis, sent = self._chance.sample(list(self._apis), len(self._apis)), time.time()
        api = min(apis, key=lambda api: self._hanging[operation.name, session, api])
        self._hanging[operation.name, session, api] += 1
        credential = self._key if operation.needs_key or self.final else self._tokens.get(session, self._key)
        try:
            async with self._http.request(
                operation.method,
                self._apis[api] + operation.path.format(session_id=session),
                headers={"Authorization": f"Bearer {credential}", "Idempotency-Key": call},
                json=body if operation.method == "POST" else None,
                params=None if operation.method == "POST" else body,
            ) as response:
                status, answer = response.status, await response.json(content_type=None)
        except (aiohttp.ClientError, TimeoutError):
            status, answer = NO_ANSWER, None
        self._hanging[operation.name, session, api] -= 1
        if isinstance(answer, dict) and "token" in answer:  # No credential enters the record.
            self._tokens[answer.get("session_id", session)] = answer.pop("token")
        exchange = Exchange(
            call=call,
            api=api,
            operation=operation.name,
            session=session,
            body=body,
            sent=sent,
            answered=time.time(),
            status=status,
            answer=answer,
            final=self.final,
        )
        self._write(exchange)
        if service := exchange.service:
            self._served[service] = max(self._served[service], sent)
        return exchange
