"""One attempt's place in the queue, and its ticket."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from uuid import UUID

from fanboard.runner.landing.branch import Branch, candidate_ref
from fanboard.runner.landing.message import TASK_TRAILER
from fanboard.runner.lease import Lease
from fanboard.runner.workspace.git import GitError
from fanboard_domain import operations
from fanboard_domain.work.landing import QueuePlace, QueueToLand, WatchQueue
from fanboard_domain.work.subtasks import LeasedWork, WorkerContext

_POLL_SECONDS = 25


@dataclass(frozen=True, slots=True)
class Queue:
    lease: Lease
    branch: Branch
    task_id: UUID

    async def settle_earlier_attempts(self, assignment: LeasedWork, work: WorkerContext) -> str | None:
        """None of them can land after this. Gives the commit if one turns out to have."""
        earlier = [attempt.session_id for attempt in work.earlier_attempts]
        await self.branch.withdraw(earlier)
        await self._drop_candidates(earlier)
        if commit := assignment.unconfirmed_commit:
            if await self.branch.contains(commit, is_recent=False):
                return commit
            await self.leave()
        if assignment.reserved_paths:
            place = await self.lease.perform(operations.WATCH_QUEUE, WatchQueue())
            while place.ahead:
                place = await self._next_place(place)
        return None

    async def hold(self, candidate: str) -> None:
        """So that `git gc` leaves it alone."""
        await self.branch.git("update-ref", candidate_ref(self.lease.session.id), candidate)

    async def join(self, entry: QueueToLand) -> None:
        """The ticket comes first, so any later attempt finds it when it comes to withdraw it."""
        assert entry.candidate is not None
        await self.branch.offer(self.lease.session.id, entry.candidate)
        while not (place := await self.lease.perform(operations.QUEUE_TO_LAND, entry)).queued:
            await self._next_place(place)

    async def withdraw(self) -> str | None:
        """Make sure that it cannot land. Gives its commit if it has, just before."""
        session_id, git = self.lease.session.id, self.branch.git
        if not (base := await git("for-each-ref", "--format=%(parent)", candidate_ref(session_id))):
            return None
        await self.branch.withdraw([session_id])
        trailer = f"--grep=^{TASK_TRAILER}: {self.task_id}$"
        return await git("rev-list", "-1", trailer, f"{base}..{await self.branch.tip()}") or None

    async def leave(self) -> None:
        await self.lease.perform(operations.LEAVE_QUEUE, operations.Nothing())

    async def clean_up(self) -> None:
        await self._drop_candidates([self.lease.session.id])

    async def _next_place(self, place: QueuePlace) -> QueuePlace:
        seen = WatchQueue(ahead=place.ahead, candidate=place.candidate, wait_seconds=_POLL_SECONDS)
        return await self.lease.perform(operations.WATCH_QUEUE, seen)

    async def _drop_candidates(self, session_ids: Sequence[UUID]) -> None:
        with suppress(GitError):  # Then it goes when it is old.
            await self.branch.repository.delete_refs([candidate_ref(each) for each in session_ids])
