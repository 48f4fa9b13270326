"""An attempt under `--merge-into`, whoever its agent is: from a new worktree to the ending."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from fanboard.harness.landing.branch import Branch
from fanboard.harness.landing.git import GitError
from fanboard.harness.landing.landing import Landing, commit_message, settle_earlier_attempts
from fanboard.harness.landing.worktree import Change, Worktree, worktree_at_tip
from fanboard.harness.leases import Lease
from fanboard.harness.runner.check import Check
from fanboard.harness.runner.guard import Guard
from fanboard_domain import operations
from fanboard_domain.errors import NotFound
from fanboard_domain.work.attempts import Ending, FinishAttempt
from fanboard_domain.work.subtasks import Assignment, WorkerContext

# It works in a folder, with an earlier attempt's patch if there is one. Its ending `done` is only its word.
RunAgent = Callable[[Path, str | None], Awaitable[FinishAttempt]]


@dataclass
class IsolatedAttempt:
    """The worktree lasts until `cleanup` closes, so that removing it holds up no attempt in the queue."""

    lease: Lease
    assignment: Assignment
    branch: Branch
    protect: Sequence[str]
    guard: Guard
    scratch: Path
    cleanup: AsyncExitStack
    _worktree: Worktree | None = None
    _change: Change | None = None
    _landing: Landing | None = None

    async def run(
        self, work: WorkerContext, agent: RunAgent, check_in: Callable[[Path], Check | None]
    ) -> FinishAttempt:
        if landed := await settle_earlier_attempts(self.lease, self.branch, self.assignment, work):
            return landed
        making = worktree_at_tip(self.branch, self.scratch, self.guard)
        worktree = self._worktree = await self.cleanup.enter_async_context(making)
        word = await agent(worktree.folder, await self._earlier_diff(work))
        if word.ending is not Ending.DONE:
            return word
        if not worktree.exists:
            return FinishAttempt(ending=Ending.FAILED, text="It deleted its worktree, so nothing can land.")

        message = commit_message(self.assignment)
        change = self._change = await worktree.snapshot(message)
        check = check_in(worktree.folder)
        self._landing = Landing(self.lease, worktree, change, message, self.protect, check, word.text)
        return await self._landing.run()

    async def abandon(self) -> FinishAttempt | None:
        """After `run` was interrupted. Gives the ending if the work has landed all the same."""
        with suppress(GitError):  # Then the next attempt finds out.
            return await self._landing.abandon() if self._landing else None
        return None

    async def diff(self, ending: FinishAttempt) -> str | None:
        """What the agent changed, however far it got."""
        if self._worktree:
            with suppress(GitError, OSError):
                change = self._change or await self._worktree.snapshot(commit_message(self.assignment))
                return await self._worktree.diff(change, self.lease.session.id, landed_as=ending.commit)
        return None

    async def _earlier_diff(self, work: WorkerContext) -> str | None:
        """Any number of attempts may have been postponed since, most of them before they changed a thing."""
        for attempt in reversed(work.earlier_attempts):
            with suppress(NotFound):  # Its runner kept no record.
                details = await self.lease.perform(
                    operations.GET_ATTEMPT, operations.Nothing(), on=attempt.session_id
                )
                if details.diff:
                    return details.diff
        return None
