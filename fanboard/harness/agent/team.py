"""Who coordinates a mission and works on it in this process."""

from collections.abc import Callable, Iterable
from typing import Protocol
from uuid import UUID

from fanboard.client import AsyncClient, AsyncSession
from fanboard.harness.agent.coordinator import coordinate
from fanboard.harness.agent.crew import Crew
from fanboard.harness.agent.merging import Merging
from fanboard.harness.agent.resources import Resources

Members = Callable[[], Iterable[AsyncSession]]


class Team(Protocol):
    # How long `coordinate` may go on once the mission has ended.
    wind_up_seconds: float

    @property
    def held(self) -> set[UUID]:
        """The attempts that are left to hand back once `work` is cancelled."""

    async def coordinate(self, members: Members) -> None:
        """Returns when the mission has ended."""

    async def work(self, running: set[UUID]) -> None:
        """Until cancelled. `running` are the fan-out's attempts that have not ended."""


class BuiltinTeam:
    wind_up_seconds: float = 0

    def __init__(
        self,
        resources: Resources,
        client: AsyncClient,
        root: AsyncSession,
        size: int,
        merging: Merging | None,
    ) -> None:
        self._resources, self._root = resources, root
        self._crew = Crew(resources, client, root, size, merging)

    @property
    def held(self) -> set[UUID]:
        return self._crew.held

    async def coordinate(self, members: Members) -> None:
        await coordinate(self._resources, self._root, members)

    async def work(self, running: set[UUID]) -> None:
        await self._crew.run(running)
