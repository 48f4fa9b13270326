"""Landing one attempt's change: its turn in the queue, the check on what would land, and the push.

While attempts ahead are still being checked, this one is built on their candidates and checked too. The
result counts only if its base then becomes the branch's tip. Otherwise it is built and checked again.
"""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass

from fanboard.harness.landing.branch import REFUSAL_SECONDS, Branch
from fanboard.harness.landing.git import GitError
from fanboard.harness.landing.protection import protected
from fanboard.harness.landing.worktree import Change, MergeConflict, Worktree
from fanboard.harness.leases import Lease
from fanboard.harness.runner.check import Check
from fanboard_domain import operations
from fanboard_domain.work.attempts import MAX_PATHS, CheckRun, Ending, FinishAttempt
from fanboard_domain.work.landing import QueuePlace, QueueToLand, StartLanding, WatchQueue
from fanboard_domain.work.subtasks import Assignment, WorkerContext

_POLL_SECONDS = 25
_SUBJECT_CHARS = 72
_PATHS_NAMED = 20


async def settle_earlier_attempts(
    lease: Lease, branch: Branch, assignment: Assignment, work: WorkerContext
) -> FinishAttempt | None:
    """Before an agent starts. Gives the ending if an earlier attempt turns out to have landed."""
    await branch.withdraw([attempt.session_id for attempt in work.earlier_attempts])
    if commit := assignment.unconfirmed_commit:
        if await branch.contains(commit):
            return FinishAttempt(ending=Ending.DONE, text="An earlier attempt had landed.", commit=commit)
        await lease.perform(operations.LEAVE_QUEUE, operations.Nothing())
    if assignment.reserved_paths:
        place = await lease.perform(operations.WATCH_QUEUE, WatchQueue())
        while place.ahead:
            place = await _next_place(lease, place)
    return None


def commit_message(assignment: Assignment) -> str:
    goal = assignment.goal.strip().splitlines()[0]
    subject = " ".join((f"{assignment.name}: {goal}" if assignment.name else goal).split())[:_SUBJECT_CHARS]
    return f"{subject}\n\nFanboard-Task: {assignment.task_id}\nFanboard-Group: {assignment.group_id}\n"


@dataclass(frozen=True, slots=True)
class _Passed:
    commit: str
    check: CheckRun | None


# What came of the change on one base: it may land, its check failed, or it is refused for another reason.
_Trial = _Passed | CheckRun | FinishAttempt


@dataclass
class Landing:
    lease: Lease
    worktree: Worktree
    change: Change
    message: str
    protect: Sequence[str]
    check: Check | None
    summary: str
    # The last commit that the service gave leave to land.
    _allowed: str | None = None

    async def run(self) -> FinishAttempt:
        if refusal := self._if_protected(self.change) or _if_holding_repositories(self.change):
            return refusal
        try:
            outcome = await self._land(await self._join())
        except (GitError, OSError):
            await self._leave()
            raise
        if isinstance(outcome, _Passed):
            return self._done(outcome.commit)
        await self._leave()
        if isinstance(outcome, CheckRun):
            assert self.check is not None
            return await self.check.fail(outcome)
        return outcome

    async def abandon(self) -> FinishAttempt | None:
        """After an interruption: make sure that it cannot land. Gives the ending if it has, just before."""
        await self.worktree.branch.withdraw([self.lease.session.id])
        if self._allowed and await self.worktree.branch.contains(self._allowed):
            return self._done(self._allowed)
        return None

    async def _join(self) -> QueuePlace:
        while not (place := await self._publish(None)).queued:
            await _next_place(self.lease, place)
        return place

    async def _land(self, place: QueuePlace) -> _Trial:
        base: str | None = None
        trial: asyncio.Task[_Trial] | None = None
        try:
            while True:
                if (latest := await self._base_at(place)) and latest != base:
                    await _cancel(trial)
                    base, trial = latest, asyncio.create_task(self._try_on(latest))
                if place.ahead:
                    place = await _next_place(self.lease, place)
                    continue
                assert base is not None
                assert trial is not None
                outcome = await trial
                if not isinstance(outcome, _Passed) or await self._push(base, outcome):
                    return outcome
        finally:
            await _cancel(trial)

    async def _base_at(self, place: QueuePlace) -> str | None:
        branch = self.worktree.branch
        if place.ahead is None:
            return await branch.tip()
        return place.candidate if place.candidate and await branch.fetch(place.candidate) else None

    async def _try_on(self, base: str) -> _Trial:
        """If the change cannot land there, the attempt behind is told to build on `base` instead."""
        candidate = await self.worktree.rebuild(self.change, base, self.message)
        if isinstance(candidate, MergeConflict):
            outcome: _Trial = self._conflicted(candidate)
        elif refusal := self._if_protected(candidate):  # A merge follows renames, so its paths may differ.
            outcome = refusal
        else:
            await self.worktree.branch.offer(self.lease.session.id, candidate.commit)
            await self._publish(candidate.commit)
            run = await self.check.run(candidate.commit) if self.check else None
            if run is None or run.passed:
                return _Passed(candidate.commit, run)
            outcome = run
        await self._publish(base)
        return outcome

    async def _push(self, base: str, passed: _Passed) -> bool:
        """False if someone outside the queue has moved the branch meanwhile."""
        branch, lease, commit = self.worktree.branch, self.lease, passed.commit
        if self.check and passed.check:
            await self.check.record(passed.check)
        give_up_at = None
        while True:
            await lease.perform(operations.START_LANDING, StartLanding(commit=commit, summary=self.summary))
            self._allowed = commit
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
            await self._restore_ticket(commit)

    async def _restore_ticket(self, commit: str) -> None:
        """A push that meets another attempt's half-made worktree deletes the ticket, and moves no branch."""
        branch, session_id = self.worktree.branch, self.lease.session.id
        if not await branch.has_ticket(session_id):
            await self.lease.renew()  # It is still held, so no later attempt took the ticket away.
            await branch.offer(session_id, commit)

    async def _leave(self) -> None:
        if await self.abandon() is None:
            await self.lease.perform(operations.LEAVE_QUEUE, operations.Nothing())

    async def _publish(self, candidate: str | None) -> QueuePlace:
        asked = QueueToLand(paths=self.change.paths[:MAX_PATHS], candidate=candidate)
        return await self.lease.perform(operations.QUEUE_TO_LAND, asked)

    def _done(self, commit: str) -> FinishAttempt:
        return FinishAttempt(ending=Ending.DONE, text=self.summary, commit=commit)

    def _if_protected(self, change: Change) -> FinishAttempt | None:
        if paths := protected(change.paths, self.protect, self.worktree.branch.subfolder):
            return FinishAttempt(ending=Ending.FAILED, text=f"It changed protected paths: {_listed(paths)}.")
        return None

    def _conflicted(self, conflict: MergeConflict) -> FinishAttempt:
        text = (
            f"Its changes conflict with what landed on {self.worktree.branch.name} meanwhile, in "
            f"{_listed(conflict.paths)}. Make them again on the new tip, and keep what has landed.\n"
            + conflict.shown
        )
        return FinishAttempt(ending=Ending.CONFLICT, text=text, conflicts=conflict.paths[:MAX_PATHS])


def _if_holding_repositories(change: Change) -> FinishAttempt | None:
    """Only the agent knows whether one is its work, or a clone that it made to read."""
    if not change.repositories:
        return None
    text = (
        f"It left a git repository of its own in {_listed(change.repositories)}. "
        "Delete that folder, or only its .git if its files should land."
    )
    return FinishAttempt(ending=Ending.FAILED, text=text)


async def _next_place(lease: Lease, place: QueuePlace) -> QueuePlace:
    seen = WatchQueue(ahead=place.ahead, candidate=place.candidate, wait_seconds=_POLL_SECONDS)
    return await lease.perform(operations.WATCH_QUEUE, seen)


async def _cancel(trial: "asyncio.Task[_Trial] | None") -> None:
    if trial:
        trial.cancel()
        await asyncio.gather(trial, return_exceptions=True)


def _listed(paths: Sequence[str]) -> str:
    more = len(paths) - _PATHS_NAMED
    return ", ".join(paths[:_PATHS_NAMED]) + (f" and {more} more" if more > 0 else "")
