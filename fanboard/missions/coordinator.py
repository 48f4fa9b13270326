"""The loop that directs a mission, whichever agent does the thinking."""

import asyncio
from typing import Protocol

from fanboard.agent.waiting import Standing, SubtaskWaiter, is_under_way, standing
from fanboard.client import AsyncSession
from fanboard_domain.missions.missions import MissionStatus
from fanboard_domain.work.subtasks import Subtasks

_PAUSED_SECONDS = 1

_NUDGE = (
    "The mission is still open and nothing is running. Only a verifier's evidence can end it. "
    "Call spawn_task for the work that is left, and for a verifier."
)


class Stalled(Exception):
    """Its message is for the user."""


class Coordinator(Protocol):
    # How many turns it may take in which no task moves.
    most_fruitless_turns: int
    # How long its programs get to print their bills once the mission has ended.
    wind_up_seconds: float

    @property
    def waiter(self) -> SubtaskWaiter: ...

    @property
    def awaits_news(self) -> bool: ...

    async def begin(self) -> None: ...

    async def hear(self, news: str) -> None: ...

    async def take_turn(self, listing: Subtasks) -> None: ...


async def coordinate(root: AsyncSession, coordinator: Coordinator) -> None:
    """Returns when the mission has ended."""
    await coordinator.begin()
    before, fruitless = list[Standing](), 0
    while (listing := await root.list_tasks()).mission and listing.mission.status.is_open:
        if listing.mission.status is MissionStatus.PAUSED:
            await asyncio.sleep(_PAUSED_SECONDS)
        elif coordinator.awaits_news:
            # Tasks may have ended, and a round been judged, while it took its turn.
            will_hear = is_under_way(listing) or coordinator.waiter.has_untold(listing)
            await coordinator.hear(await coordinator.waiter.wait() if will_hear else _NUDGE)
        else:
            now = [standing(task) for task in listing.tasks]
            before, fruitless = now, fruitless + 1 if now == before else 1
            if fruitless > (most := coordinator.most_fruitless_turns):
                raise Stalled(f"The coordinator took {most} turns in which no task moved.")
            await coordinator.take_turn(listing)
