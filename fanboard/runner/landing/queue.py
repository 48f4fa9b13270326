"""One attempt's way onto the branch: its place in the service's queue, and the push."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from uuid import UUID

from fanboard.runner.landing.branch import REFUSAL_SECONDS, Branch
from fanboard.runner.lease import Lease
from fanboard.runner.workspace.git import GitError
from fanboard_domain import operations
from fanboard_domain.arguments import made_storable
from fanboard_domain.work.attempts import MAX_PATHS
from fanboard_domain.work.landing import QueuePlace, QueueToLand, StartLanding, WatchQueue
from fanboard_domain.work.subtasks import LeasedWork, WorkerContext

_POLL_SECONDS = 25


def storable_paths(paths: Sequence[str]) -> list[str]:
    return [made_storable(path) for path in paths[:MAX_PATHS]]


@dataclass(frozen=True, slots=True)
class Queue:
    lease: Lease
    branch: Branch

    async def settle_earlier_attempts(self, assignment: LeasedWork, work: WorkerContext) -> str | None:
        """None of them can land after this. Gives the commit if one turns out to have."""
        earlier = [attempt.session_id for attempt in work.earlier_attempts]
        await self.branch.withdraw(earlier)
        await self._drop_candidates(earlier)
        if commit := assignment.unconfirmed_commit:
            if await self.branch.contains(commit, is_recent=False):
                return commit
            await self.lease.perform(operations.LEAVE_QUEUE, operations.Nothing())
        if assignment.reserved_paths:
            place = await self.lease.perform(operations.WATCH_QUEUE, WatchQueue())
            while place.ahead:
                place = await self.next_place(place)
        return None

    async def join(self, paths: Sequence[str]) -> QueuePlace:
        while not (place := await self.publish(paths, None)).queued:
            await self.next_place(place)
        return place

    async def next_place(self, place: QueuePlace) -> QueuePlace:
        seen = WatchQueue(ahead=place.ahead, candidate=place.candidate, wait_seconds=_POLL_SECONDS)
        return await self.lease.perform(operations.WATCH_QUEUE, seen)

    async def base_at(self, place: QueuePlace) -> str | None:
        """What to build on, once that is known. Another machine's candidate stays there until it lands."""
        if place.ahead is None:
            return await self.branch.tip()
        return (
            place.candidate if place.candidate and await self.branch.repository.has(place.candidate) else None
        )

    async def hold(self, candidate: str) -> None:
        """So that `git gc` leaves it alone, and `withdraw` can tell whether it has landed."""
        await self.branch.git("update-ref", _candidate(self.lease.session.id), candidate)

    async def publish(self, paths: Sequence[str], candidate: str | None) -> QueuePlace:
        """`candidate` is what the attempt behind should build on."""
        asked = QueueToLand(paths=storable_paths(paths), candidate=candidate)
        return await self.lease.perform(operations.QUEUE_TO_LAND, asked)

    async def push(self, base: str, commit: str, summary: str) -> bool:
        """False if someone outside the queue has moved the branch meanwhile."""
        branch, lease, give_up_at = self.branch, self.lease, None
        while True:
            # In this order, any later attempt finds the ticket when it comes to withdraw it.
            await branch.offer(lease.session.id, commit)
            await lease.perform(operations.START_LANDING, StartLanding(commit=commit, summary=summary))
            await lease.require_held()
            try:
                await branch.advance(lease.session.id, base, commit)
                return True
            except GitError:
                if await branch.contains(commit):  # Only the answer was lost.
                    await branch.withdraw([lease.session.id])
                    return True
                if await branch.tip() != base:
                    return False
                give_up_at = give_up_at or time.monotonic() + REFUSAL_SECONDS
                if time.monotonic() > give_up_at:
                    raise
            await asyncio.sleep(REFUSAL_SECONDS / 10)

    async def withdraw(self) -> str | None:
        """Make sure that it cannot land. Gives its commit if it has, just before."""
        session_id = self.lease.session.id
        await self.branch.withdraw([session_id])
        commit = await self.branch.git("for-each-ref", "--format=%(objectname)", _candidate(session_id))
        return commit if commit and await self.branch.contains(commit) else None

    async def leave(self) -> None:
        await self.lease.perform(operations.LEAVE_QUEUE, operations.Nothing())

    async def clean_up(self) -> None:
        await self._drop_candidates([self.lease.session.id])

    async def _drop_candidates(self, session_ids: Sequence[UUID]) -> None:
        if session_ids:
            with suppress(GitError):  # Then it goes when it is old.
                deleting = "".join(f"delete {_candidate(session_id)}\n" for session_id in session_ids)
                await self.branch.git("update-ref", "--stdin", given=deleting)


def _candidate(session_id: UUID) -> str:
    return f"refs/fanboard/candidates/{session_id}"
