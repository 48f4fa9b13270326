"""Once a job has run out of work: is each done task still on the branch, and does its check pass there?"""

import asyncio
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import NoReturn
from uuid import UUID, uuid4

from fanboard.client import AsyncClient
from fanboard.concurrency import all_of, first_of
from fanboard.runner.landing.message import TASK_TRAILER
from fanboard.runner.lease import perform
from fanboard.runner.process.environment import task_variables
from fanboard.runner.site import Site
from fanboard.runner.slots import Slots
from fanboard.runner.workspace.checking import check_commit
from fanboard.runner.workspace.git import Git
from fanboard.runner.workspace.replay import base_without
from fanboard_domain import operations
from fanboard_domain.arguments import made_storable
from fanboard_domain.errors import FanboardError
from fanboard_domain.work.attempts import CheckRun
from fanboard_domain.work.audits import DoneTask, FinishAudit, HoldAudit, PageDoneTasks

_OUTPUT_CHARS = 600
_LETTING_GO_SECONDS = 2
# A squashed commit has its parts' messages in its own, perhaps indented.
_TASK = re.compile(
    rf"^[ \t]*{TASK_TRAILER}: ([0-9a-f]{{8}}(?:-[0-9a-f]{{4}}){{3}}-[0-9a-f]{{12}})[ \t]*$", re.MULTILINE
)
REVERTS = re.compile(r"^This reverts commit ([0-9a-f]{40,64})", re.MULTILINE)


async def commits_of_tasks(git: Git, tip: str, group_id: UUID) -> dict[UUID, str]:
    """Each task's latest commit."""
    return {task: commits[0] for task, commits in (await every_commit_of_tasks(git, tip, group_id)).items()}


async def every_commit_of_tasks(git: Git, tip: str, group_id: UUID) -> dict[UUID, list[str]]:
    """The latest first, and by their trailers, so that a rebase loses none. A reverted one is left out.

    A task has several if an audit reopened it.
    """
    asked = ["--topo-order", "--no-show-signature", "--format=%H%n%B", "-F", f"--grep={group_id}"]
    found, reverted = dict[UUID, list[str]](), set[str]()
    for entry in await git.names("log", *asked, "--grep=This reverts commit ", tip):
        commit, _, message = entry.partition("\n")
        if commit not in reverted:
            reverted.update(REVERTS.findall(message))
            for task_id in set(_TASK.findall(message)):
                found.setdefault(UUID(task_id), []).append(commit)
    return found


async def done_tasks(client: AsyncClient, group_id: UUID) -> list[DoneTask]:
    tasks, after = list[DoneTask](), 0
    while True:
        page = await perform(client, operations.LIST_DONE_TASKS, group_id, PageDoneTasks(after=after))
        tasks += page.items
        if page.next is None:
            return tasks
        after = page.next


@dataclass(frozen=True, slots=True)
class Audit:
    client: AsyncClient
    site: Site
    slots: Slots
    group_id: UUID
    say: Callable[[str], None]

    async def run(self) -> None:
        """It does nothing if none is due, or if another runner is at it."""
        assert self.site.branch is not None
        tip, seconds = await self.site.branch.tip(), self.site.options.lease_seconds
        hold = HoldAudit(runner=await self.site.abilities(), holder=uuid4(), tip=tip, seconds=seconds)
        if not (held := await perform(self.client, operations.HOLD_AUDIT, self.group_id, hold)).is_held:
            return
        try:
            found = await first_of(self._examine(tip), self._keep(hold))
        except BaseException:
            with suppress(FanboardError, TimeoutError):
                async with asyncio.timeout(_LETTING_GO_SECONDS):
                    await perform(
                        self.client,
                        operations.HOLD_AUDIT,
                        self.group_id,
                        hold.model_copy(update={"seconds": 0}),
                    )
            raise
        await perform(
            self.client,
            operations.FINISH_AUDIT,
            self.group_id,
            found.model_copy(update={"as_of": held.as_of}),
        )

    async def _keep(self, hold: HoldAudit) -> NoReturn:
        while True:
            await asyncio.sleep(hold.seconds / 3)
            await perform(self.client, operations.HOLD_AUDIT, self.group_id, hold)

    async def _examine(self, tip: str) -> FinishAudit:
        branch, tasks = self.site.branch, await done_tasks(self.client, self.group_id)
        assert branch is not None
        commits = await commits_of_tasks(branch.git, tip, self.group_id)
        if any(task.commit and task.task_id not in commits for task in tasks) and await branch.deepen(tip):
            commits = await commits_of_tasks(branch.git, tip, self.group_id)
        undone = {
            task.task_id: f"Its commit, {task.commit[:12]}, has left {branch.name}, or was reverted there."
            for task in tasks
            if task.commit and task.task_id not in commits
        }
        moved = {
            t.task_id: commits[t.task_id]
            for t in tasks
            if t.commit not in (None, commits.get(t.task_id, t.commit))
        }
        if self.site.options.check and (
            due := [t for t in tasks if t.task_id not in undone and t.checked_on != tip]
        ):
            self.say(
                f"Checking {len(due):,} done {'task' if len(due) == 1 else 'tasks'} again, on {tip[:12]}."
            )
            undone |= await self._check_all(due, commits, tip)
        for task in tasks:
            if reason := undone.get(task.task_id):
                self.say(f"{task.name} is no longer done. {reason.splitlines()[0]}")
        return FinishAudit(tip=tip, moved=moved, undone=undone)

    async def _check_all(self, tasks: list[DoneTask], commits: dict[UUID, str], tip: str) -> dict[UUID, str]:
        waiting, undone = iter(tasks), dict[UUID, str]()

        async def one_after_another() -> None:
            for task in waiting:
                async with self.slots.one():
                    if reason := await self._why_undone(
                        task, commits.get(task.task_id) if task.commit else None, tip
                    ):
                        undone[task.task_id] = reason

        await all_of(one_after_another() for _ in range(self.slots.count))
        return undone

    async def _why_undone(self, task: DoneTask, commit: str | None, tip: str) -> str | None:
        """A failure is confirmed before it counts. The commit that caused it is found by halving."""
        assert self.site.branch is not None
        git, options = self.site.branch.git, self.site.options
        command, seconds = options.check or "", options.check_seconds(task)

        async def run_on(each: str) -> CheckRun:
            async with self.site.clones.one() as clone:
                base = await base_without(clone, commit, each) if commit else each
                return await check_commit(command, clone, each, base, seconds, task_variables(task))

        if (await run_on(tip)).passed or (failed := await run_on(tip)).passed:
            return None
        start = commit or task.checked_on
        since = f"{start}..{tip}" if start and await self.site.branch.repository.has(start) else f"{tip}^!"
        later = (await git("rev-list", "--first-parent", "--reverse", since)).split() or [tip]
        while len(later) > 1:
            middle = (len(later) - 1) // 2
            later = later[middle + 1 :] if (await run_on(later[middle])).passed else later[: middle + 1]
        breaker = await git("log", "-1", "--no-show-signature", "--abbrev=12", "--format=%h (%s)", later[0])
        text = f"Its check has failed since commit {breaker[:200]}. On the tip it {failed.outcome}."
        return made_storable(self.site.sandbox.secrets.mask(f"{text}\n{failed.output[-_OUTPUT_CHARS:]}"))
