"""Running a whole mission: its coordinator, this process's workers, and a watch on both."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from uuid import UUID

from pydantic import BaseModel

from fanboard.client import AsyncClient, AsyncSession
from fanboard.harness.agent.budget import Budget, OverBudget
from fanboard.harness.agent.concurrency import first_of
from fanboard.harness.agent.coordinator import Stalled, coordinate
from fanboard.harness.agent.crew import Crew
from fanboard.harness.agent.surroundings import Surroundings
from fanboard.harness.agent.survey import Scene, Survey
from fanboard.harness.agent.thinking import NoAnswer
from fanboard.harness.agent.tools import LOCAL_TOOLS
from fanboard.harness.agent.waiting import is_moving
from fanboard_domain.errors import Conflict, Invalid
from fanboard_domain.missions.missions import MissionStatus, Start, read_command

_TERMS_EVENT = "agent.terms"
_LOOK_SECONDS = 0.5
_TITLE_CHARS = 120


class Terms(BaseModel):
    """What a resumed run must not forget. `endpoint` is a digest, since a URL may hold a password."""

    folder: str
    budget: Budget | None
    model: str
    endpoint: str | None


@dataclass(frozen=True, slots=True)
class Outcome:
    """`stopped` says why this process left a mission that is still open."""

    scene: Scene
    stopped: str | None


async def start(client: AsyncClient, command: str, max_rounds: int) -> AsyncSession:
    """Every local tool is declared. The service decides which of them the coordinator keeps."""
    wanted = read_command(command)
    assert isinstance(wanted, Start)
    tools = [tool.declared.model_dump() for tool in LOCAL_TOOLS.values()]
    root = await client.create_session(wanted.goal.splitlines()[0][:_TITLE_CHARS], tools=tools)
    await root.command(command, max_rounds=max_rounds)
    return root


async def last_terms(root: AsyncSession) -> Terms:
    await root.mission()
    if not (events := await root.events(type=_TERMS_EVENT)):
        raise Invalid(f"Another program coordinates mission {root.id}, so there is no history to resume.")
    return Terms.model_validate(events[-1].data)


class MissionRun:
    def __init__(
        self,
        around: Surroundings,
        client: AsyncClient,
        root: AsyncSession,
        workers: int,
        show: Callable[[Scene], None],
    ) -> None:
        self._around, self._client, self._root, self._show = around, client, root, show
        self._survey = Survey(client, root, around.meter)
        self._crew = Crew(around, client, root, workers)

    async def run(self, terms: Terms, interrupted: asyncio.Event) -> Outcome:
        """Until the mission ends. If this process must stop sooner, it leaves the mission paused."""
        scene, stopped = await self._look(), None
        if scene.mission.status.is_open:
            stopped = await self._drive(scene, terms, interrupted)
            scene = await self._look()
        if scene.mission.status.is_open:
            return Outcome(scene, stopped)
        with suppress(Conflict):  # A board is purged only once its root has ended.
            await self._root.end("completed" if scene.mission.status is MissionStatus.SATISFIED else "failed")
        return Outcome(scene, None)

    async def _drive(self, scene: Scene, terms: Terms, interrupted: asyncio.Event) -> str:
        around, root = self._around, self._root
        around.meter.excuse_unpriced_calls()
        await root.append_event(_TERMS_EVENT, terms.model_dump())
        await root.command("/mission resume")
        try:
            await first_of(
                self._watch(),
                coordinate(around, root, self._survey.members),
                self._crew.run(scene.running),
                interrupted.wait(),
            )
            why = "Interrupted."
        except OverBudget as limit:
            await self._pause()
            await self._hand_back((await self._survey.look()).running)  # Runners' agents spend it too.
            return str(limit)
        except (Stalled, NoAnswer) as trouble:
            why = str(trouble)
        await self._pause()
        await self._hand_back(self._crew.held)
        return why

    async def _watch(self) -> None:
        while (scene := await self._look()).mission.status.is_open:
            # With no work left nothing more is spent, and a verdict may be on its way.
            if any(is_moving(branch.task) for branch in scene.branches):
                await self._around.meter.enforce()
            await asyncio.sleep(_LOOK_SECONDS)

    async def _look(self) -> Scene:
        scene = await self._survey.look()
        self._show(scene)
        return scene

    async def _pause(self) -> None:
        with suppress(Conflict):  # It has ended.
            await self._root.command("/mission pause")

    async def _hand_back(self, attempts: set[UUID]) -> None:
        for session_id in attempts:
            with suppress(Conflict):
                await self._client.session(session_id).release_lease()
