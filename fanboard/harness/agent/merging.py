"""A mission under `--merge-into`: each of its workers has a worktree, and its changes land on the branch."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from fanboard.harness.agent.conversation import Idle
from fanboard.harness.agent.folder import Folder
from fanboard.harness.agent.resources import Resources
from fanboard.harness.agent.worker import work
from fanboard.harness.concurrency import first_of
from fanboard.harness.landing.branch import Branch
from fanboard.harness.landing.git import GitError
from fanboard.harness.landing.isolation import IsolatedAttempt
from fanboard.harness.landing.worktree import worktree_at_tip
from fanboard.harness.leases import Lease
from fanboard.harness.runner.guard import Guard
from fanboard.harness.runner.options import RunnerOptions
from fanboard.harness.runner.prompt import describe_changes, describe_rules
from fanboard_domain import operations
from fanboard_domain.errors import Conflict
from fanboard_domain.work.attempts import Ending, FinishAttempt
from fanboard_domain.work.subtasks import Assignment, SubtaskStatus


@dataclass(frozen=True, slots=True)
class Merging:
    """A mission's check is run for each round, and not on each change: its first steps would never land."""

    branch: Branch
    protect: Sequence[str]
    guard: Guard

    async def attempt(self, resources: Resources, lease: Lease, assignment: Assignment, idle: Idle) -> None:
        async def agent(folder: Path, earlier_diff: str | None) -> FinishAttempt:
            rules = describe_rules(RunnerOptions(merge_into=self.branch.name, protect=tuple(self.protect)))
            sections = {
                "Your folder": rules,
                "An earlier attempt's changes": earlier_diff and describe_changes(earlier_diff),
            }
            status = await work(replace(resources, folder=Folder(folder)), lease.session, idle, sections)
            has_reported = status is SubtaskStatus.RUNNING
            return FinishAttempt(
                ending=Ending.DONE if has_reported else Ending.FAILED, text=f"It is {status}."
            )

        async with AsyncExitStack() as cleanup:
            scratch = await cleanup.enter_async_context(self.guard.scratch())
            isolated = IsolatedAttempt(
                lease, assignment, self.branch, self.protect, self.guard, scratch, cleanup
            )
            try:
                context = await lease.session.worker_context()
                ending = await first_of(isolated.run(context, agent, lambda _: None), lease.keep())
            except (Conflict, GitError, OSError) as trouble:
                ending = await isolated.abandon() or FinishAttempt(ending=Ending.FAILED, text=str(trouble))
            except asyncio.CancelledError:
                await isolated.abandon()
                raise
            ending = ending.model_copy(update={"diff": await isolated.diff(ending)})
            await lease.keep_during(lease.perform(operations.FINISH_ATTEMPT, ending))

    @asynccontextmanager
    async def at_tip(self) -> AsyncIterator[tuple[Path, str]]:
        """A folder that holds the branch as it is now, and its commit."""
        async with (
            self.guard.scratch() as scratch,
            worktree_at_tip(self.branch, scratch, self.guard) as worktree,
        ):
            yield worktree.folder, worktree.start
