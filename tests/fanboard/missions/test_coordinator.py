import asyncio
import json

import pytest

from fanboard.agent.waiting import SubtaskWaiter
from fanboard.client import AsyncClient
from fanboard.missions.coordinator import Stalled, coordinate


class Slow:
    """Its one task is over before its first turn is, and it does nothing more."""

    most_fruitless_turns, wind_up_seconds = 2, 0

    def __init__(self, client, root):
        self.client, self.root, self.waiter = client, root, SubtaskWaiter(root)
        self.heard, self.awaits_news = [], False

    async def begin(self):
        await self.root.command("/mission Count the rows Rubric: It gives a number")

    async def hear(self, news):
        self.heard.append(news)
        self.awaits_news = False

    async def take_turn(self, listing):
        if not listing.tasks:
            await self.root.spawn_task("Count them")
            await self.client.session((await self.client.take_work()).session_id).worker_complete("41 rows")
        self.awaits_news = True


def test_what_ended_during_a_turn_is_told_before_the_coordinator_is_urged_on(stack, tenant):
    async def heard():
        async with AsyncClient(stack.url, tenant.api_key) as client:
            slow = Slow(client, await client.create_session())
            with pytest.raises(Stalled):
                await coordinate(slow.root, slow)
            return slow.heard

    news, *others = asyncio.run(heard())

    assert [task["result"] for task in json.loads(news)["tasks"]] == ["41 rows"]
    assert ["nothing is running" in each for each in others] == [True, True]
