"""Taking work while there is a free slot, and stopping."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from uuid import UUID

from fanboard.client import AsyncClient
from fanboard.concurrency import unless
from fanboard.runner.agents.agent import Agent
from fanboard.runner.attempt import see_through
from fanboard.runner.halt import Halt
from fanboard.runner.intake import Intake
from fanboard.runner.lease import take_work
from fanboard.runner.site import Site
from fanboard.runner.slots import Slots
from fanboard_domain.work.attempts import Ending
from fanboard_domain.work.subtasks import Assignment, TakeWork

# Short, because a runner that is told to stop sees its poll through: an abandoned one might still get work.
_POLL_SECONDS = 2


@dataclass(frozen=True, slots=True)
class Scope:
    """Which work a runner takes, and for how long."""

    group_id: UUID | None = None
    agent_types: Sequence[str] = ()
    until_idle: bool = False


class Runner:
    def __init__(
        self,
        client: AsyncClient,
        site: Site,
        agent: Agent,
        slots: int,
        scope: Scope,
        say: Callable[[str], None],
    ) -> None:
        self._client, self._site, self._agent, self._scope, self._say = client, site, agent, scope, say
        self._slots, self._intake = Slots(slots), Intake(site.options)
        self._running: set[asyncio.Task[None]] = set()
        self._stop = asyncio.Event()
        # The sessions of the attempts whose endings it logs itself, if it works for one fan-out.
        self.attempt_ids: set[UUID] = set()

    @property
    def waiting(self) -> str | None:
        """Why it takes no work just now, if that is the program's wish."""
        slowdown = self._intake.slowdown
        return slowdown and f"{slowdown} An attempt was {self._intake.cause_of_slowdown}"

    def stop(self) -> None:
        """Take no more work, end the programs and hand their work back."""
        self._stop.set()

    async def settle(self) -> None:
        """Wait for the attempts under way. A program may still be printing after its task is done."""
        if self._running:
            await asyncio.wait(self._running)

    async def run(self, resumed: Sequence[Assignment] = ()) -> None:
        """Until it is stopped or idle, or raises `Halt`. `resumed` are attempts that it holds already."""
        try:
            for assignment in resumed:
                self._start(assignment)
            await self._fill_slots()
        finally:
            self.stop()
            await self.settle()

    async def _fill_slots(self) -> None:
        scope, intake = self._scope, self._intake
        wanted = TakeWork(
            group_id=scope.group_id,
            agent_types=list(scope.agent_types) or None,
            lease_seconds=self._site.options.lease_seconds,
            wait_seconds=_POLL_SECONDS,
            runner=await self._site.abilities(),
        )
        while True:
            await unless(self._stop, self._slots.wait_for_one())
            if intake.refusal:  # An attempt under way may yet end a streak.
                await self.settle()
            if self._stop.is_set():
                return
            if refusal := intake.refusal:
                raise Halt(_one_line(refusal))
            may_be_idle = not self._running and not intake.awaits_a_retry
            if pause := intake.pause:
                await unless(self._stop, asyncio.sleep(min(pause, 1)))  # An attempt may end it sooner.
            elif taken := await unless(
                self._stop, take_work(self._client, wanted, self._say), grace=_POLL_SECONDS + 2
            ):
                self._start(taken)
            elif scope.until_idle and may_be_idle:
                return

    def _start(self, assignment: Assignment) -> None:
        self._slots.take()
        self._intake.note_start()
        if self._scope.group_id:
            self.attempt_ids.add(assignment.session_id)
        self._running.add(attempt := asyncio.create_task(self._attend(assignment)))
        attempt.add_done_callback(self._running.remove)

    async def _attend(self, assignment: Assignment) -> None:
        name = _one_line(f"{assignment.name or assignment.task_id} attempt {assignment.attempt}")
        began_at = time.monotonic()
        try:
            self._say(f"{name} started: {_one_line(assignment.goal[:100])}")
            result = await see_through(
                self._client, self._site, self._agent, self._slots, assignment, self._stop
            )
            self._intake.note_result(began_at, result)
            again = f" (again in {result.retry_in_seconds:g} s)" if result.retry_in_seconds else ""
            self._say(f"{name} {_one_line(result.said)}{again}")
            if result.ending is Ending.POSTPONED and (slowdown := self._intake.slowdown):
                self._say(slowdown)
        finally:
            self._slots.give_back()


def _one_line(text: str) -> str:
    return " ".join(text.split())
