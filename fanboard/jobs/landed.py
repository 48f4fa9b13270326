"""A job's work as it stands on its branch, and trying parts of it by themselves."""

from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from uuid import UUID

from fanboard.client import AsyncClient
from fanboard.concurrency import all_of
from fanboard.jobs.saved import saved_job
from fanboard.runner.audit import commits_of_tasks, done_tasks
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


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    """One commit of the branch. It has no task if someone else made it, and several if they were squashed."""

    original: Original
    tasks: Sequence[DoneTask]

    @property
    def name(self) -> str:
        return (
            ", ".join(str(task.name) for task in self.tasks) or f"commit {self.original.change.commit[:12]}"
        )


@dataclass(frozen=True, slots=True)
class Replay:
    """`commits` are what its steps have become, and `conflicts` the steps that it had to leave out."""

    tip: str
    commits: dict[Step, str]
    conflicts: dict[Step, Sequence[str]]


@dataclass(frozen=True, slots=True)
class Landed:
    site: Site
    branch: Branch
    tip: str
    # The done tasks that have a commit on the branch.
    tasks: dict[str, list[DoneTask]]

    async def steps_since(self, base: str) -> list[Step]:
        commits = await self.branch.git("rev-list", "--reverse", "--first-parent", f"{base}..{self.tip}")
        return [
            Step(await Original.read(self.branch.repository, commit), self.tasks.get(commit, ()))
            for commit in commits.split()
        ]

    async def replay(self, steps: Iterable[Step], base: str) -> Replay:
        commits, conflicts = dict[Step, str](), dict[Step, Sequence[str]]()
        async with self.site.clones.one() as clone:
            for step in steps:
                if isinstance(made := await step.original.again_on(clone, base), MergeConflict):
                    conflicts[step] = made.paths
                else:
                    base = commits[step] = made.commit
        return Replay(base, commits, conflicts)

    async def failing_checks(self, steps: Iterable[Step], replay: Replay) -> dict[Step, CheckRun]:
        """Those that fail twice on its tip."""
        failing, options = dict[Step, CheckRun](), self.site.options
        waiting = ((step, task) for step in steps for task in step.tasks)

        async def one_after_another(command: str) -> None:
            for step, task in waiting:
                own, terms = replay.commits[step], (options.check_seconds(task), task_variables(task))
                async with self.site.clones.one() as clone:
                    base = await base_without(clone, own, replay.tip)
                    check = partial(check_commit, command, clone, replay.tip, base, *terms)
                    if not (await check()).passed and not (again := await check()).passed:
                        failing[step] = again

        if options.check:
            await all_of(one_after_another(options.check) for _ in range(_CHECKS_AT_ONCE))
        return failing

    async def failing_suite(self, commit: str, base: str) -> CheckRun | None:
        if (command := self.site.options.suite) is None:
            return None
        suite = Suite(command, self.site.clones, self.site.options.check_timeout, lambda _: None)
        return await suite.confirmed_failure(commit, base, Memory())


@asynccontextmanager
async def open_landed(client: AsyncClient, group_id: UUID) -> AsyncIterator[Landed]:
    """With the commands that `run` saved on this machine."""
    if (saved := saved_job(group_id)) is None:
        raise Invalid(f"Job {group_id} was not run on this machine, so its commands are not known here.")
    if saved.options.merge_into is None:
        raise Invalid(f"Job {group_id} ran without --merge-into, so its work is on no branch.")
    async with open_site(saved.options, saved.folder, saved.command) as site:
        assert site.branch is not None
        await require_fit(client, site, group_id, new_checks=False)
        try:
            tip, tasks = await site.branch.tip(), dict[str, list[DoneTask]]()
            commits = await commits_of_tasks(site.branch.git, tip, group_id)
            for task in await done_tasks(client, group_id):
                if task.task_id in commits:
                    tasks.setdefault(commits[task.task_id], []).append(task)
            yield Landed(site, site.branch, tip, tasks)
        except GitError as error:
            raise Conflict(site.sandbox.secrets.mask_output(str(error))) from None
