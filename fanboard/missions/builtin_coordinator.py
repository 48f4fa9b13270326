"""The built-in agent as a mission's coordinator. A turn is one call to its model."""

from collections.abc import Callable, Iterable

from fanboard.agent.conversation import Conversation
from fanboard.agent.history import History
from fanboard.agent.model_calls import ModelCaller
from fanboard.agent.resources import Resources
from fanboard.agent.tools import LOCAL_TOOLS
from fanboard.agent.tools.tool import AgentContext
from fanboard.agent.waiting import SubtaskWaiter
from fanboard.client import AsyncSession
from fanboard_domain.sessions.sessions import COORDINATOR_LABEL
from fanboard_domain.work.subtasks import Subtasks


class BuiltinCoordinator:
    """`workers` gives the sessions whose events it may search."""

    most_fruitless_turns = 20
    wind_up_seconds: float = 0
    _talk: Conversation

    def __init__(
        self, resources: Resources, root: AsyncSession, workers: Callable[[], Iterable[AsyncSession]]
    ) -> None:
        caller = ModelCaller(resources, root, COORDINATOR_LABEL, None)
        self._agent = AgentContext(resources, root, COORDINATOR_LABEL, caller, workers)

    @property
    def waiter(self) -> SubtaskWaiter:
        return self._talk.waiter

    @property
    def awaits_news(self) -> bool:
        """It called no tool."""
        return bool(self._talk.history.messages[-1]["role"] == "assistant")

    async def begin(self) -> None:
        root = self._agent.session
        toolset, mission = await root.tools(), await root.mission()
        kept = [LOCAL_TOOLS[tool.name] for tool in toolset.tools if tool.name in LOCAL_TOOLS]
        self._talk = Conversation(self._agent, await History.load(root, self._agent.resources.secrets), kept)
        playbook = "\n\n".join(skill.content for skill in toolset.skills)
        await self._talk.begin(playbook, f"Goal:\n{mission.goal}\n\nRubric:\n{mission.rubric}")

    async def hear(self, news: str) -> None:
        await self._talk.history.add("user", news)

    async def take_turn(self, listing: Subtasks) -> None:
        await self._talk.take_turn()
