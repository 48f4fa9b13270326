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
from fanboard.runner.stages.check import run_check
from fanboard.runner.workspace.clone import Clone
from fanboard.runner.workspace.setup import SetupFailed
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
        commit = await site.branch.tip() if site.branch else None
        async with site.workspace() as workspace:
            if commit and isinstance(workspace, Clone):
                await workspace.check_out(commit)
            try:
                view = await workspace.view()
            except SetupFailed as error:
                return CheckRun(command=self.command, output=error.detail, commit=commit)
            return await run_check(self.command, site.sandbox, view, self.seconds, {}, commit)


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
