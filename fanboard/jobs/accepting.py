"""Landing a change that a person has accepted, with the commands that its job was run with."""

import asyncio
from collections.abc import Callable
from uuid import UUID

from fanboard.client import AsyncClient
from fanboard.jobs.saved import SavedJob
from fanboard.runner.agents.agent import Brief, Report
from fanboard.runner.halt import Halt
from fanboard.runner.runner import Runner, Scope
from fanboard.runner.site import open_site
from fanboard_domain.work.agents import Agent as Definition


class _NoAgent:
    is_builtin = False

    def require_able(self, definition: Definition | None) -> None:
        pass

    async def run(self, brief: Brief) -> Report:
        raise Halt("The change cannot land as it is, so the task needs an agent again. Resume the job.")


async def land_accepted(
    client: AsyncClient,
    saved: SavedJob,
    group_id: UUID,
    task_id: UUID,
    say: Callable[[str], None],
    stop: asyncio.Event,
) -> None:
    async with open_site(saved.options, saved.folder, saved.command) as site:
        await Runner(client, site, _NoAgent(), 1, Scope(group_id, task_id=task_id), say, stop=stop).run_one()
