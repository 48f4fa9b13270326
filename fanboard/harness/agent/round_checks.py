"""Running the user's check for each round of a mission. The command never comes from the service."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from uuid import UUID

from fanboard.client import AsyncSession
from fanboard.harness.agent.tools.processes import without_credentials
from fanboard.harness.leases import through_outages
from fanboard.harness.runner.check import run_check
from fanboard.harness.runner.guard import Guard
from fanboard_domain.errors import Conflict
from fanboard_domain.missions.missions import Mission
from fanboard_domain.work.attempts import CheckRun

# Gives the folder to check and its commit, if it has one, for the length of one run.
Checkout = Callable[[], AbstractAsyncContextManager[tuple[Path, str | None]]]


@asynccontextmanager
async def as_it_is(folder: Path) -> AsyncIterator[tuple[Path, str | None]]:
    """The working folder holds edits that no commit names."""
    yield folder, None


@dataclass(frozen=True, slots=True)
class MissionCheck:
    command: str
    seconds: float
    checkout: Checkout

    async def run(self) -> CheckRun:
        with Guard() as guard:
            # A home with no connection.json, so that a client has no key to fall back on.
            environment = without_credentials(os.environ) | {"FANBOARD_HOME": str(guard.folder)}
            async with self.checkout() as (folder, commit):
                ran = await run_check(self.command, folder, environment, self.seconds, guard)
        return ran.model_copy(update={"commit": commit})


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
