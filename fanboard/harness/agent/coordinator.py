"""The agent that directs a mission."""

import asyncio
from collections.abc import Callable, Iterable

from fanboard.client import AsyncSession
from fanboard.harness.agent.conversation import Conversation
from fanboard.harness.agent.history import History
from fanboard.harness.agent.model_calls import ModelCaller
from fanboard.harness.agent.resources import Resources
from fanboard.harness.agent.tools import LOCAL_TOOLS
from fanboard.harness.agent.tools.tool import AgentContext
from fanboard.harness.agent.waiting import Standing, is_under_way, standing
from fanboard_domain.missions.missions import MissionStatus
from fanboard_domain.sessions.sessions import COORDINATOR_LABEL

MAX_FRUITLESS_TURNS = 20
_PAUSED_SECONDS = 1

NUDGE = (
    "The mission is still open and nothing is running. Only a verifier's evidence can end it. "
    "Call spawn_task for the work that is left, and for a verifier."
)


class Stalled(Exception):
    """Its message is for the user."""


async def coordinate(
    resources: Resources, root: AsyncSession, members: Callable[[], Iterable[AsyncSession]]
) -> None:
    """Returns when the mission has ended."""
    toolset, mission = await root.tools(), await root.mission()
    agent = AgentContext(
        resources, root, COORDINATOR_LABEL, ModelCaller(resources, root, COORDINATOR_LABEL, None), members
    )
    kept = [LOCAL_TOOLS[tool.name] for tool in toolset.tools if tool.name in LOCAL_TOOLS]
    talk = Conversation(agent, await History.load(root), kept)
    playbook = "\n\n".join(skill.content for skill in toolset.skills)
    await talk.begin(playbook, f"Goal:\n{mission.goal}\n\nRubric:\n{mission.rubric}")

    before, fruitless = list[Standing](), 0
    while (listing := await root.list_tasks()).mission and listing.mission.status.is_open:
        if listing.mission.status is MissionStatus.PAUSED:
            await asyncio.sleep(_PAUSED_SECONDS)
        elif talk.history.messages[-1]["role"] == "assistant":  # It called no tool.
            await talk.history.add("user", await talk.waiter.wait() if is_under_way(listing) else NUDGE)
        else:
            now = [standing(task) for task in listing.tasks]
            before, fruitless = now, fruitless + 1 if now == before else 1
            if fruitless > MAX_FRUITLESS_TURNS:
                raise Stalled(f"The coordinator took {MAX_FRUITLESS_TURNS} turns in which no task moved.")
            await talk.take_turn()
