"""Taking work while there is a free slot, and stopping."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from fanboard.client import AsyncClient
from fanboard.concurrency import unless
from fanboard.runner.agents.agent import Agent, Judge
from fanboard.runner.attempt import see_through
from fanboard.runner.audit import Audit
from fanboard.runner.halt import Halt
from fanboard.runner.intake import Intake
from fanboard.runner.landing.lander import Lander
from fanboard.runner.lease import Leases, perform, take_work
from fanboard.runner.site import Site
from fanboard.runner.slots import Slots
from fanboard.runner.workspace.git import GitError
from fanboard_domain.errors import FanboardError
from fanboard_domain.operations import LIST_AUDITS
from fanboard_domain.work.attempts import Ending
from fanboard_domain.work.audits import ListAudits
from fanboard_domain.work.subtasks import Assignment, TakeWork

# Short, because a runner that is told to stop sees its poll through: an abandoned one might still get work.
_POLL_SECONDS = 2


@dataclass(frozen=True, slots=True)
class Scope:
    """Which work a runner takes, and for how long."""

    group_id: UUID | None = None
    agent_types: Sequence[str] = ()
    until_idle: bool = False
    task_id: UUID | None = None


class Runner:
    def __init__(
        self,
        client: AsyncClient,
        site: Site,
        agent: Agent,
        slots: int,
        scope: Scope,
        say: Callable[[str], None],
        reviewer: Judge | None = None,
        stop: asyncio.Event | None = None,
    ) -> None:
        self._client, self._site, self._agent, self._scope, self._say = client, site, agent, scope, say
        self._slots, self._intake = Slots(slots), Intake(site.options)
        self._running: set[asyncio.Task[None]] = set()
        self._reviewer, self._stop = reviewer, stop or asyncio.Event()
        self._lander = (
            Lander(client, site.branch, site.clones, site.options, max(slots, 1), say)
            if site.branch
            else None
        )
        self._leases = Leases(client, site.options.lease_seconds)
        self._audits: set[UUID] = set()
        # The sessions of the attempts whose endings it logs itself, if it works for one fan-out.
        self.attempt_ids: set[UUID] = set()

    @property
    def waiting(self) -> str | None:
        """Why it takes no work just now, if that is the program's wish."""
        slowdown = self._intake.slowdown
        return slowdown and f"{slowdown} An attempt was {self._intake.cause_of_slowdown}"

    @property
    def under_way(self) -> set[asyncio.Task[None]]:
        return set(self._running)

    @property
    def fault(self) -> Halt | None:
        return Halt(_one_line(refusal)) if (refusal := self._intake.halted) else None

    def stop(self) -> None:
        """Take no more work, end the programs and hand their work back."""
        self._stop.set()

    async def settle(self) -> None:
        """Wait for the attempts under way. A program may still be printing after its task is done."""
        while self._running:
            await asyncio.wait(self._running)

    async def run(self, resumed: Sequence[Assignment] = ()) -> None:
        """Until it is stopped or idle, or raises `Halt`. `resumed` are attempts that it holds already."""
        try:
            for assignment in resumed:
                self._start(assignment)
            await self._fill_slots()
        finally:
            self.stop()
            await self._wind_up()

    async def run_one(self) -> None:
        """One attempt, if any work is ready, and the audit that it may make due."""
        if taken := await take_work(self._client, await self._wanted(wait_seconds=0), self._say):
            self._start(taken)
        await self._wind_up()

    def audit(self, group_id: UUID) -> None:
        """Start one, unless it is at that job already."""
        if self._site.branch and group_id not in self._audits:
            self._audits.add(group_id)
            self._in_background(self._attend_audit(group_id))

    async def _wind_up(self) -> None:
        await self.settle()
        await self._leases.close()
        if self._lander:
            await self._lander.close()

    async def _wait_for_room(self) -> None:
        if self._lander:
            await self._lander.wait_for_room()
        await self._slots.wait_for_one()

    async def _wanted(self, wait_seconds: float) -> TakeWork:
        return TakeWork(
            group_id=self._scope.group_id,
            task_id=self._scope.task_id,
            agent_types=list(self._scope.agent_types) or None,
            lease_seconds=self._site.options.lease_seconds,
            wait_seconds=wait_seconds,
            runner=await self._site.abilities(),
        )

    async def _fill_slots(self) -> None:
        scope, intake, wanted = self._scope, self._intake, await self._wanted(_POLL_SECONDS)
        while True:
            await unless(self._stop, self._wait_for_room())
            if intake.refusal:  # An attempt under way may yet end a streak.
                await self.settle()
            if self._stop.is_set():
                return
            if refusal := intake.refusal:
                raise Halt(_one_line(refusal))
            wanted.about_to_exit = scope.until_idle and not self._running and not intake.awaits_a_retry
            if pause := intake.pause:
                await unless(self._stop, asyncio.sleep(min(pause, 1)))  # An attempt may end it sooner.
            elif taken := await unless(
                self._stop, take_work(self._client, wanted, self._say), grace=_POLL_SECONDS + 2
            ):
                self._start(taken)
            elif not await unless(self._stop, self._start_audits(wanted)) and wanted.about_to_exit:
                return

    async def _start_audits(self, wanted: TakeWork) -> bool:
        """Those that another runner has left undone. Says whether there were any."""
        if not (self._site.branch and wanted.runner):
            return False
        due = await perform(self._client, LIST_AUDITS, None, ListAudits(group_id=wanted.group_id))
        jobs = [job.group_id for job in due.items if not job.objection_to(wanted.runner)]
        for group_id in jobs:
            self.audit(group_id)
        return bool(jobs)

    async def _attend_audit(self, group_id: UUID) -> None:
        try:
            await unless(self._stop, Audit(self._client, self._site, self._slots, group_id, self._say).run())
        except (FanboardError, GitError, OSError) as error:
            self._intake.halt(f"The done tasks of job {group_id} could not be checked again. {error}")
        finally:
            self._audits.remove(group_id)

    def _in_background(self, work: Coroutine[Any, Any, None]) -> None:
        self._running.add(task := asyncio.create_task(work))
        task.add_done_callback(self._running.remove)

    def _start(self, assignment: Assignment) -> None:
        self._slots.take()
        self._intake.note_start()
        if self._scope.group_id:
            self.attempt_ids.add(assignment.session_id)
        self._in_background(self._attend(assignment))

    async def _attend(self, assignment: Assignment) -> None:
        name = _one_line(f"{assignment.name or assignment.task_id} attempt {assignment.attempt}")
        began_at = time.monotonic()
        self._say(f"{name} started: {_one_line(assignment.goal[:100])}")
        crew = (self._agent, self._reviewer, self._slots, self._lander)
        result = await see_through(self._leases, self._site, *crew, assignment, self._stop)
        self._intake.note_result(began_at, result)
        again = f" (again in {result.retry_in_seconds:g} s)" if result.retry_in_seconds else ""
        self._say(f"{name} {_one_line(result.said)}{again}")
        if result.ending is Ending.POSTPONED and (slowdown := self._intake.slowdown):
            self._say(slowdown)
        if result.audit_is_due:
            self.audit(assignment.group_id)


def _one_line(text: str) -> str:
    return " ".join(text.split())
