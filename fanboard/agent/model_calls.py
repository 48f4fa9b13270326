"""One session's calls to its model: within the budget, patient with outages, and on the record."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from fanboard.agent.budget import Meter, Spent
from fanboard.agent.model import Message, ModelAway, Turn
from fanboard.agent.resources import Resources
from fanboard.client import AsyncSession
from fanboard.concurrency import detached
from fanboard_domain.errors import Unavailable
from fanboard_domain.work.attempts import SPENT_EVENT

PAUSES = (1, 2, 4, 8, 16, 32)


async def read_spending(meter: Meter, session: AsyncSession, after: int = 0) -> int:
    """Bring the meter up to date with one session. Gives the `after` for the next time."""
    events = await session.events(type=SPENT_EVENT, after=after)
    if events:
        meter.note(session.id, Spent.model_validate(events[-1].data))
    return events[-1].id if events else after


class ModelCaller:
    def __init__(self, resources: Resources, session: AsyncSession, label: str, model: str | None) -> None:
        self._resources, self._session, self._label, self._model = resources, session, label, model

    async def ask(
        self,
        messages: Sequence[Message],
        tools: Sequence[dict[str, Any]] = (),
        keep: Callable[[Turn], Awaitable[None]] | None = None,
    ) -> Turn:
        """`keep` is given the answer before the budget can stop anything."""
        meter, session = self._resources.meter, self._session
        async with meter.one_call():
            turn = await patiently(self._resources, self._label, self._model, messages, tools)
            meter.note(session.id, meter.of(session.id) + turn.spent)
            await session.append_event(SPENT_EVENT, meter.of(session.id).model_dump())
            if keep:
                await keep(turn)
        return turn


async def patiently(
    resources: Resources,
    label: str,
    model: str | None,
    messages: Sequence[Message],
    tools: Sequence[dict[str, Any]],
) -> Turn:
    pauses = iter(PAUSES)
    while True:
        try:
            return await detached(lambda: resources.model(model, messages, tools))
        except Unavailable as outage:
            if (pause := next(pauses, None)) is None:
                raise ModelAway(outage.detail) from None
            pause = max(pause, outage.retry_after or 0)
            resources.user.tell(label, f"{outage.detail} Trying again in {pause} s.")
        await asyncio.sleep(pause)
