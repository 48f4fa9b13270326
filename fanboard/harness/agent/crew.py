"""The workers of one process. They take a mission's work under leases, as any runner does."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from uuid import UUID

from fanboard.client import AsyncClient, AsyncSession
from fanboard.harness.agent.history import TAKEN_EVENT
from fanboard.harness.agent.merging import Merging
from fanboard.harness.agent.resources import Resources
from fanboard.harness.agent.worker import work
from fanboard.harness.concurrency import first_of
from fanboard.harness.leases import Lease, take_work
from fanboard_domain.errors import Conflict, NotFound, TooLarge
from fanboard_domain.work.attempts import RunnerAbilities
from fanboard_domain.work.subtasks import Assignment, TakeWork

LEASE_SECONDS = 30


class Crew:
    """`held` has the attempts that are under way, and still does after `run` is cancelled."""

    def __init__(
        self,
        resources: Resources,
        client: AsyncClient,
        root: AsyncSession,
        size: int,
        merging: Merging | None = None,
    ) -> None:
        self._resources, self._client, self._root, self._size = resources, client, root, size
        self._merging = merging
        self.held: set[UUID] = set()
        self._idle = 0
        self._vacancy = asyncio.Event()

    async def run(self, running: set[UUID]) -> None:
        """Until cancelled. `running` are the fan-out's attempts that have not ended."""
        try:
            async with asyncio.TaskGroup() as attempts:
                for session_id in await self._left_behind(running):
                    self._start(attempts, session_id)
                while True:
                    taken = await self._take()
                    self._start(attempts, taken.session_id, taken)
        except ExceptionGroup as faults:
            raise faults.exceptions[0] from None

    async def _left_behind(self, running: set[UUID]) -> set[UUID]:
        """Attempts of a process that was killed. Those whose leases still hold go on from their history."""
        taken = await self._root.events(type=TAKEN_EVENT) if running and self._size else []
        return running & {UUID(event.data["session_id"]) for event in taken}

    async def _take(self) -> Assignment:
        while len(self.held) - self._idle >= self._size:
            self._vacancy.clear()
            await self._vacancy.wait()
        runner = RunnerAbilities(merge_into=self._merging.branch.name) if self._merging else None
        wanted = TakeWork(group_id=self._root.id, lease_seconds=LEASE_SECONDS, wait_seconds=25, runner=runner)
        while True:
            if taken := await take_work(self._client, wanted, partial(self._resources.user.tell, "Workers")):
                return taken

    def _start(self, attempts: asyncio.TaskGroup, session_id: UUID, taken: Assignment | None = None) -> None:
        self.held.add(session_id)
        attempts.create_task(self._attempt(Lease(self._client, session_id, LEASE_SECONDS), taken))

    async def _attempt(self, lease: Lease, taken: Assignment | None) -> None:
        """Without `taken`, it is one that was left behind."""
        session = lease.session
        with suppress(Conflict, NotFound):  # It was cancelled, or its lease lapsed.
            if taken is None:
                await lease.renew()
            await self._root.append_event(TAKEN_EVENT, {"session_id": str(session.id)})
            try:
                if self._merging is None:
                    await first_of(work(self._resources, session, self._standing_by), lease.keep())
                elif taken:
                    await self._merging.attempt(self._resources, lease, taken, self._standing_by)
                else:
                    await session.release_lease()  # Its worktree went with its process.
            except TooLarge as refusal:
                await session.end("failed", refusal.detail)
        self.held.remove(session.id)
        self._vacancy.set()

    @contextmanager
    def _standing_by(self) -> Iterator[None]:
        """A worker that waits for its children gives up its place, or they might never get one."""
        self._idle += 1
        self._vacancy.set()
        try:
            yield
        finally:
            self._idle -= 1
