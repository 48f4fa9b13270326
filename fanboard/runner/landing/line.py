"""One runner's view of its branch's queue in the service."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from hashlib import blake2b
from typing import NoReturn
from uuid import UUID, uuid4

from fanboard.client import AsyncClient
from fanboard.runner.lease import perform
from fanboard_domain import operations
from fanboard_domain.errors import Conflict, FanboardError
from fanboard_domain.work.attempts import CheckRun
from fanboard_domain.work.landing import (
    GiveVerdicts,
    HoldQueue,
    Landing,
    Memory,
    QueueState,
    ReadQueue,
    StartBatch,
    Verdict,
)

_LETTING_GO_SECONDS = 2


def digest(*parts: str | None) -> str:
    return blake2b(repr(parts).encode(), digest_size=16).hexdigest()


class Line:
    """`deliver` is given each verdict that it learns of. Only the holder may use what follows `take`."""

    def __init__(
        self, client: AsyncClient, name: str, terms: str, seconds: float, deliver: Callable[[Verdict], None]
    ) -> None:
        self._client, self._seconds, self._deliver = client, seconds, deliver
        self.name, self.terms, self.holder = name, terms, uuid4()
        self.memory = Memory()

    async def read(self, *, as_lander: bool = False) -> QueueState:
        asked = ReadQueue(queue=self.name, terms=self.terms if as_lander else None)
        state = await perform(self._client, operations.READ_QUEUE, None, asked)
        if not as_lander:
            self._recall(state.memory)
        for verdict in state.verdicts:
            self._deliver(verdict)
        return state

    def _recall(self, stored: Memory) -> None:
        """How long another suite takes says nothing of this one."""
        seconds = stored.suite_seconds if stored.terms == self.terms else self.memory.suite_seconds
        self.memory = stored.model_copy(update={"terms": self.terms, "suite_seconds": seconds})

    async def report_flaky(self, session_id: UUID, failure: CheckRun) -> None:
        with suppress(FanboardError):  # That attempt has ended.
            await perform(self._client, operations.RECORD_FLAKY, session_id, failure)

    async def take(self) -> bool:
        self.holder = uuid4()
        asked = HoldQueue(queue=self.name, holder=self.holder, seconds=self._seconds)
        held = await perform(self._client, operations.HOLD_QUEUE, None, asked)
        self._recall(held.memory)
        return held.is_held

    async def keep(self) -> NoReturn:
        while True:
            await asyncio.sleep(self._seconds / 3)
            await self.publish()

    def remember(self, **news: object) -> None:
        self.memory = self.memory.model_copy(update=news)

    async def publish(self, seconds: float | None = None) -> None:
        seconds = self._seconds if seconds is None else seconds
        asked = HoldQueue(queue=self.name, holder=self.holder, seconds=seconds, memory=self.memory)
        if not (await perform(self._client, operations.HOLD_QUEUE, None, asked)).is_held:
            raise Conflict("Another runner is this branch's lander now.")

    async def let_go(self) -> None:
        with suppress(FanboardError, TimeoutError):
            async with asyncio.timeout(_LETTING_GO_SECONDS):
                await self.publish(0)

    async def ask_leave(self, landings: list[Landing], suite: CheckRun | None) -> list[UUID]:
        """Gives the attempts for whose sake it is refused."""
        asked = StartBatch(queue=self.name, holder=self.holder, landings=landings, suite=suite)
        return (await perform(self._client, operations.START_BATCH, None, asked)).refused

    async def give(self, verdicts: Sequence[Verdict]) -> None:
        if verdicts:
            given = GiveVerdicts(queue=self.name, holder=self.holder, verdicts=list(verdicts))
            await perform(self._client, operations.GIVE_VERDICTS, None, given)
            for verdict in verdicts:
                self._deliver(verdict)
