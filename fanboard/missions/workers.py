"""The runner in a mission's own process."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from uuid import UUID

from fanboard.client import AsyncClient, AsyncSession
from fanboard.runner.agents.agent import Agent, Brief, Report
from fanboard.runner.runner import Runner, Scope
from fanboard.runner.site import Site
from fanboard_domain.errors import Conflict, Forbidden, NotFound
from fanboard_domain.operations import APPEND_LOG
from fanboard_domain.work.agents import Agent as Definition
from fanboard_domain.work.subtasks import Assignment

# On a mission's root: its own process has started the built-in agent on this assignment.
_STARTED_EVENT = "agent.started"


@dataclass(frozen=True, slots=True)
class _Resumable:
    """The built-in agent, noting each attempt so that a later process can go on from its history."""

    agent: Agent
    root: AsyncSession
    is_builtin = True

    def require_able(self, definition: Definition | None) -> None:
        self.agent.require_able(definition)

    async def run(self, brief: Brief) -> Report:
        await self.root.append_event(
            _STARTED_EVENT, brief.assignment.model_dump(mode="json", exclude={"token"})
        )
        return await self.agent.run(brief)


class Workers:
    def __init__(
        self,
        client: AsyncClient,
        root: AsyncSession,
        site: Site,
        agent: Agent,
        slots: int,
        say: Callable[[str], None],
    ) -> None:
        self._client, self._root, self._site = client, root, site
        agent = _Resumable(agent, root) if agent.is_builtin else agent
        self._runner = Runner(client, site, agent, slots, Scope(root.id), say)

    async def work(self, running: set[UUID]) -> None:
        """Once cancelled, it hands its work back. `running` are the attempts that have not ended."""
        working = asyncio.create_task(self._runner.run(await self._left_behind(running)))
        try:
            await asyncio.shield(working)
        finally:
            self._runner.stop()
            await asyncio.wait([working])
            working.exception()

    async def settle(self) -> None:
        await self._runner.settle()

    async def _left_behind(self, running: set[UUID]) -> list[Assignment]:
        """The attempts of a process that was killed. Those in a clone lost their files with it."""
        events = await self._root.events(type=_STARTED_EVENT) if running else []
        started = {each.session_id: each for each in (Assignment(**event.data, token="") for event in events)}
        resumed = []
        for session_id in running & started.keys():
            session = self._client.session(session_id)
            with suppress(Conflict, NotFound):  # It was cancelled, or its lease lapsed.
                if self._site.branch or not await self._is_ours(session_id):
                    await session.release_lease()
                else:
                    await session.renew_lease(self._site.options.lease_seconds)
                    resumed.append(started[session_id])
        return resumed

    async def _is_ours(self, session_id: UUID) -> bool:
        """Only the key that took an attempt can see it through."""
        try:
            await self._client.invoke(APPEND_LOG, session_id, {"text": ""})
        except Forbidden:
            return False
        return True
