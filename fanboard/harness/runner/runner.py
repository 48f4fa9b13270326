"""Taking work while there is a free slot."""

import asyncio
import shutil
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from uuid import UUID

from fanboard.client import AsyncClient
from fanboard.harness.runner.attempt import Attempt, is_outage, unless
from fanboard.harness.runner.guard import Guard
from fanboard.harness.runner.streak import DEFAULT_LIMIT, Streak
from fanboard_domain.errors import FanboardError, Invalid
from fanboard_domain.work.subtasks import Assignment

# Short, because a runner that is told to stop sees its poll through: an abandoned one might still get work.
_POLL_SECONDS = 2


@dataclass(frozen=True, slots=True)
class Terms:
    command: Sequence[str]
    slots: int = 1
    group_id: UUID | None = None
    agent_types: Sequence[str] | None = None
    lease_seconds: float = 30
    until_idle: bool = False
    max_quick_failures: int = DEFAULT_LIMIT


class Runner:
    def __init__(self, client: AsyncClient, terms: Terms, log: Callable[[str], None]) -> None:
        if shutil.which(terms.command[0]) is None:
            raise Invalid(f"There is no program {terms.command[0]!r} to run, or it is not executable.")
        self._client, self._terms, self._log = client, terms, log
        self._running: dict[asyncio.Task[None], Attempt] = {}
        self._stop = asyncio.Future[None]()
        self._streak = Streak(terms.max_quick_failures)

    def stop(self) -> None:
        """Take no more work, end the programs and hand their work back."""
        if not self._stop.done():
            self._stop.set_result(None)
        for attempt in self._running.values():
            attempt.stop()

    async def run(self) -> None:
        with Guard() as guard:
            try:
                await self._fill_slots(guard)
            finally:
                self.stop()
                await asyncio.gather(*self._running)

    async def _fill_slots(self, guard: Guard) -> None:
        while not self._stop.done():
            for finished in [task for task in self._running if task.done()]:
                del self._running[finished]
                finished.result()
            if self._streak.is_too_long and not self._running:
                raise Invalid(_one_line(str(self._streak)))
            if self._streak.is_too_long or len(self._running) >= self._terms.slots:
                await asyncio.wait(self._running, return_when=asyncio.FIRST_COMPLETED)
            elif pause := self._streak.pause:
                await asyncio.wait([self._stop], timeout=pause)
            elif assignment := await unless(self._stop, self._take(), grace=_POLL_SECONDS + 2):
                attempt = Attempt(self._client, assignment, self._terms.lease_seconds)
                self._running[asyncio.create_task(self._see_through(attempt, assignment, guard))] = attempt
            elif self._terms.until_idle and not self._running:  # Nor was any running when the poll began.
                return

    async def _take(self) -> Assignment | None:
        terms, complained = self._terms, False
        while not self._stop.done():
            try:
                return await self._client.take_work(
                    group_id=terms.group_id,
                    agent_types=terms.agent_types,
                    lease_seconds=terms.lease_seconds,
                    wait_seconds=_POLL_SECONDS,
                )
            except FanboardError as error:
                if not is_outage(error):
                    raise
                if not complained:
                    self._log(f"{error.detail} Still trying.")
                complained = True
            await asyncio.wait([self._stop], timeout=1)
        return None

    async def _see_through(self, attempt: Attempt, assignment: Assignment, guard: Guard) -> None:
        name = f"{assignment.task_id} attempt {assignment.attempt}"
        self._log(f"{name} started: {_one_line(assignment.goal[:100])}")
        began = time.monotonic()
        ending = await attempt.run(self._terms.command, guard)
        self._streak.note(attempt.failure, time.monotonic() - began)
        self._log(f"{name} {_one_line(ending)}")


def _one_line(text: str) -> str:
    return " ".join(text.split())
