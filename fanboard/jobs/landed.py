"""A job's work as it stands on its branch, and trying parts of it by themselves."""

import re
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from uuid import UUID

from fanboard.client import AsyncClient
from fanboard.concurrency import all_of
from fanboard.jobs.saved import saved_job
from fanboard.jobs.task_lines import one_line
from fanboard.runner.audit import REVERTS, commits_of_tasks, done_tasks, every_commit_of_tasks
from fanboard.runner.landing.branch import Branch
from fanboard.runner.landing.suite import Suite
from fanboard.runner.preflight import require_fit
from fanboard.runner.process.environment import task_variables
from fanboard.runner.site import Site, open_site
from fanboard.runner.workspace.checking import check_commit
from fanboard.runner.workspace.checkout import MergeConflict
from fanboard.runner.workspace.git import GitError
from fanboard.runner.workspace.replay import Original, base_without
from fanboard_domain.errors import Conflict, Invalid
from fanboard_domain.work.attempts import CheckRun
from fanboard_domain.work.audits import DoneTask
from fanboard_domain.work.landing import Memory

_CHECKS_AT_ONCE = 4
_GROUP = re.compile(r"^[ \t]*Fanboard-Group: ([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})", re.MULTILINE)


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    """One commit of the branch. It has no task if someone else made it, and several if they were squashed."""

    original: Original
    tasks: Sequence[DoneTask]

    @property
    def commit(self) -> str:
        return self.original.change.commit

    @property
    def groups(self) -> set[UUID]:
        """The fan-outs that made it. A person's commit has none."""
        return {*map(UUID, _GROUP.findall(self.original.change.message))}

    @property
    def name(self) -> str:
        subject = one_line(self.original.change.message.partition("\n")[0], 60)
        return ", ".join(str(task.name) for task in self.tasks) or f"commit {self.commit[:12]} ({subject})"


def tasks_of(steps: Iterable[Step]) -> list[DoneTask]:
    """Each once, although it may have several commits."""
    return [*{task.task_id: task for step in steps for task in step.tasks}.values()]


@dataclass(frozen=True, slots=True)
class Replay:
    """`commits` are what its steps have become. The others conflicted, or had nothing left to change."""

    tip: str
    commits: dict[Step, str]
    conflicts: dict[Step, Sequence[str]]
    emptied: list[Step]


@dataclass(frozen=True, slots=True)
class Landed:
    group_id: UUID
    site: Site
    branch: Branch
    tip: str
    done: list[DoneTask]
    # Those that have work on the branch, by each of their commits.
    tasks: dict[str, list[DoneTask]]

    async def steps_since(self, base: str) -> list[Step]:
        commits = await self.branch.git("rev-list", "--reverse", "--first-parent", f"{base}..{self.tip}")
        return [
            Step(await Original.read(self.branch.repository, commit), self.tasks.get(commit, ()))
            for commit in commits.split()
        ]

    async def replay(self, steps: Iterable[Step], base: str) -> Replay:
        commits, conflicts, emptied = dict[Step, str](), dict[Step, Sequence[str]](), list[Step]()
        async with self.site.clones.one() as clone:
            for step in steps:
                made = await _with_new_ids(step.original, commits).again_on(clone, base)
                if isinstance(made, MergeConflict):
                    conflicts[step] = made.paths
                elif made.commit == base:
                    emptied.append(step)
                else:
                    base = commits[step] = made.commit
        return Replay(base, commits, conflicts, emptied)

    async def failing_checks(self, tasks: Sequence[DoneTask], tip: str) -> list[DoneTask]:
        """Those that fail twice on that commit."""
        options, waiting, failing = self.site.options, iter(tasks), set[UUID]()
        if not ((command := options.check) and tasks):
            return []
        commits = await commits_of_tasks(self.branch.git, tip, self.group_id)

        async def one_after_another() -> None:
            for task in waiting:
                own, terms = commits.get(task.task_id), (options.check_seconds(task), task_variables(task))
                async with self.site.clones.one() as clone:
                    base = await base_without(clone, own, tip) if own else tip
                    check = partial(check_commit, command, clone, tip, base, *terms)
                    if not ((await check()).passed or (await check()).passed):
                        failing.add(task.task_id)

        await all_of(one_after_another() for _ in range(_CHECKS_AT_ONCE))
        return [task for task in tasks if task.task_id in failing]

    async def failing_suite(self, commit: str, base: str) -> CheckRun | None:
        if (command := self.site.options.suite) is None:
            return None
        suite = Suite(command, self.site.clones, self.site.options.check_timeout, lambda _: None)
        return await suite.confirmed_failure(commit, base, Memory())


def _with_new_ids(original: Original, commits: dict[Step, str]) -> Original:
    """A revert names the commit that it undoes, and that may have been made again."""
    message = original.change.message
    for old in REVERTS.findall(message):
        message = message.replace(old, next((new for s, new in commits.items() if s.commit == old), old))
    return replace(original, change=replace(original.change, message=message))


@asynccontextmanager
async def open_landed(client: AsyncClient, group_id: UUID) -> AsyncIterator[Landed]:
    """With the commands that `run` saved on this machine."""
    if (saved := saved_job(group_id)) is None:
        raise Invalid(
            f"Job {group_id} was not run on this machine, so its commands are not known here. "
            f"`fanboard run --resume {group_id}` saves them, given its options and -j 1 or more."
        )
    if saved.options.merge_into is None:
        raise Invalid(f"Job {group_id} ran without --merge-into, so its work is on no branch.")
    async with open_site(saved.options, saved.folder, saved.command) as site:
        assert site.branch is not None
        await require_fit(client, site, group_id, new_checks=False)
        try:
            tip, tasks = await site.branch.tip(), dict[str, list[DoneTask]]()
            commits = await every_commit_of_tasks(site.branch.git, tip, group_id)
            for task in (done := await done_tasks(client, group_id)):
                for commit in commits.get(task.task_id, ()):
                    tasks.setdefault(commit, []).append(task)
            yield Landed(group_id, site, site.branch, tip, done, tasks)
        except GitError as error:
            raise Conflict(site.sandbox.secrets.mask_output(str(error))) from None
