"""Running the user's check for each round of a mission. The command never comes from the service."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from uuid import UUID

from fanboard.client import AsyncSession
from fanboard.runner.lease import through_outages
from fanboard.runner.site import Site
from fanboard.runner.stages.check import check_commit, run_check
from fanboard_domain.errors import Conflict
from fanboard_domain.missions.missions import Mission
from fanboard_domain.work.attempts import CheckRun


@dataclass(frozen=True, slots=True)
class MissionCheck:
    """It is run for each round, and not on each change: a mission's first steps would never land."""

    command: str
    seconds: float
    site: Site

    async def run(self) -> CheckRun:
        site = self.site
        if site.branch is None:
            return await run_check(
                self.command, site.sandbox, await site.own_folder(), self.seconds, {}, None
            )
        tip = await site.branch.tip()
        async with site.clones.one() as clone:
            return await check_commit(site, clone, tip, tip, self.seconds, {}, self.command)


class RoundChecks:
    """Runs the check once for each verifier that the mission is seen to wait on."""

    def __init__(self, root: AsyncSession, tell: Callable[[str, str], None]) -> None:
        self._root, self._tell = root, tell
        self._seen: set[UUID] = set()
        self._due = asyncio.Queue[UUID]()

    def notice(self, mission: Mission) -> None:
        if (task_id := mission.awaiting_check) and task_id not in self._seen:
            self._seen.add(task_id)
            self._due.put_nowait(task_id)

    async def run(self, check: MissionCheck) -> None:
        while True:
            task_id = await self._due.get()
            self._tell("Check", f"$ {check.command}")
            ran = await check.run()
            with suppress(Conflict):  # The mission has ended, or the round has its check.
                await through_outages(partial(self._root.record_round_check, task_id, ran))
