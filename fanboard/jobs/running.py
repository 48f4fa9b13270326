"""Loading or resuming a job, and seeing it through."""

import asyncio
import os
import shlex
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from uuid import UUID

from fanboard.client import AsyncClient, AsyncSession
from fanboard.concurrency import first_of, unless
from fanboard.jobs.following import JobFollower, JobView
from fanboard.jobs.report import Report
from fanboard.jobs.saved import SavedJob, job_of_file, save_job_of_file
from fanboard.jobs.task_lines import counted, tally
from fanboard.runner.agents.agent import Agent, Judge
from fanboard.runner.options import RunnerOptions
from fanboard.runner.preflight import require_able, require_fit, require_messages
from fanboard.runner.runner import Runner, Scope
from fanboard.runner.site import Site, open_site, repository_name
from fanboard.runner.workspace.checking import as_stored
from fanboard_domain.errors import FanboardError, Invalid, NotFound
from fanboard_domain.work.jobs import JobTask
from fanboard_domain.work.subtasks import SubtaskStatus
from fanboard_domain.work.usage import Budget
from fanboard_domain.work.watching import FanoutDetails


@dataclass(frozen=True, slots=True)
class JobPlan:
    """`tasks` are loaded, or else matched with those of the job that `resume` or `job_file` leads to."""

    title: str | None
    tasks: list[JobTask]
    resume: UUID | None
    slots: int
    options: RunnerOptions
    command: list[str]
    as_json: bool
    topic: str | None = None
    new_checks: bool = False
    budget: Budget | None = None
    pilot: int | None = None
    job_file: Path | None = None

    def line(self, start: str, job: FanoutDetails, slots: int) -> str:
        """A command line that does this job's work. It takes no command from the service."""
        options, defaults = self.options, RunnerOptions()
        words = ["fanboard", *start.split(), str(job.group_id), "-j", str(slots)]
        given = {
            **{name: getattr(options, name) for name in RunnerOptions.__dataclass_fields__},
            "check": options.check or ("CHECK" if job.needs_check else None),
            "suite": options.suite or ("SUITE" if job.suite else None),
            "merge_into": options.merge_into or job.merge_into,
            "remote": options.remote or ("REMOTE" if job.needs_remote else None),
        }
        for name, value in given.items():
            if value != getattr(defaults, name):
                flag = f"--{name.replace('_', '-')}"
                for each in value if isinstance(value, tuple) else [value]:
                    words += [flag] if each is True else [flag, str(each)]
        return shlex.join(words if options.agent else [*words, "--", *(self.command or ["COMMAND"])])


@dataclass(frozen=True, slots=True)
class JobOutcome:
    """`fault` is why the runner gave up, if it did."""

    report: Report
    was_interrupted: bool
    fault: FanboardError | None

    @property
    def is_paused(self) -> bool:
        return bool(self.report.fanout.paused) and not self.was_interrupted

    @property
    def is_success(self) -> bool:
        """Until its audit, a job whose tasks are all done is not known to be."""
        return self.report.all_done and not (
            self.report.fanout.can_move or self.fault or self.was_interrupted
        )


def require_free(variables: list[str]) -> None:
    if taken := sorted(os.environ.keys() & variables):
        raise Invalid(f"vars: {taken[0]} is set in this environment, and a task cannot replace it.")


async def see_through(
    client: AsyncClient,
    plan: JobPlan,
    agent: Agent | None,
    reviewer: Judge | None,
    view: JobView,
    heed_signals: Callable[[], asyncio.Event],
) -> JobOutcome:
    """With no `agent`, it only follows the job. `heed_signals` gives an event that Ctrl-C sets."""
    if plan.job_file and not plan.resume:
        plan = replace(plan, resume=await _earlier_job(client, plan.job_file, plan.tasks))
    async with AsyncExitStack() as cleanup:
        site = None
        if agent:
            site = await cleanup.enter_async_context(open_site(plan.options, Path.cwd(), plan.command))
            await _require_ready(client, plan, site, agent, view)
        # From here on there may be a job, so Ctrl-C must not cut short the line that names it.
        interrupted = heed_signals()
        root = await (
            _take_up(client.session(plan.resume), plan, view) if plan.resume else _load(client, plan)
        )
        if plan.job_file:
            save_job_of_file(plan.job_file, root.id)
        job, tasks = await root.fanout(), await root.all_tasks()
        view.say(f"Job {job.group_id}: {tally(job) if plan.resume else counted(job.total, 'task')}.")
        fault = None
        if site and agent:
            SavedJob(folder=site.folder, options=plan.options, command=plan.command).save(job.group_id)
            runner = Runner(client, site, agent, plan.slots, Scope(job.group_id), view.say, reviewer)
            if plan.resume and job.kind == "job":  # Its branch may have moved since it ended.
                runner.audit(job.group_id)
            fault = await _work(runner, JobFollower(client, job, tasks, view, runner), interrupted)
        else:
            if job.can_move:
                view.say(f"Runners do its work: {plan.line('runner --group', job, 1)}")
            await unless(interrupted, JobFollower(client, job, tasks, view, None).follow())
    report = Report(await root.fanout(), await root.all_tasks())
    return JobOutcome(report, interrupted.is_set(), fault)


async def _require_ready(client: AsyncClient, plan: JobPlan, site: Site, agent: Agent, view: JobView) -> None:
    if plan.resume:
        require_free(
            [name for task in await client.session(plan.resume).all_tasks() for name in task.variables]
        )
        await require_fit(client, site, plan.resume, new_checks=plan.new_checks)
    await require_able(
        client, site, agent, {task.agent_type for task in plan.tasks if task.agent_type}, view.say
    )
    await require_messages(site, plan.tasks)


async def _earlier_job(client: AsyncClient, job_file: Path, tasks: list[JobTask]) -> UUID | None:
    """A file that was rewritten for other work must not set off what is left of the old."""
    if (group_id := job_of_file(job_file)) is None:
        return None
    try:
        job, known = await client.session(group_id).fanout(), await client.session(group_id).all_tasks()
    except NotFound:
        return None
    if job.count(SubtaskStatus.READY) and {task.name for task in tasks}.isdisjoint(t.name for t in known):
        raise Invalid(
            f"{job_file} has none of the tasks of its job, which is unfinished: {tally(job)}. To start anew, "
            f"first `fanboard cancel {group_id}`. To add to it, give --resume {group_id}."
        )
    return None if job.status == "cancelled" else group_id


async def _take_up(root: AsyncSession, plan: JobPlan, view: JobView) -> AsyncSession:
    """One that is only followed stays paused, unless it is given a job file, a budget or a pilot."""
    if plan.tasks:
        amended = await root.amend_job(plan.tasks)
        news = {"new": amended.added, "edited": amended.edited, "not in the file, and kept": amended.unlisted}
        if said := ", ".join(f"{count:,} {what}" for what, count in news.items() if count):
            view.say(f"Tasks: {said}.")
        if amended.outdated:
            view.say(
                f"{counted(amended.outdated, 'task')} had another goal when done, and will not run again. "
                f"To start a new job, first: fanboard cancel {root.id}"
            )
    if plan.job_file or plan.budget or plan.pilot or (plan.slots and (await root.fanout()).paused):
        await root.resume_job(budget=plan.budget, pilot=plan.pilot)
    return root


async def _load(client: AsyncClient, plan: JobPlan) -> AsyncSession:
    options = plan.options
    # Work that lands on a branch of this clone could not be done in another.
    remote = options.remote if options.merge_into else "origin"
    return await client.create_job(
        plan.tasks,
        title=plan.title,
        check=as_stored(options.check),
        suite=as_stored(options.suite),
        needs_review=bool(options.review),
        merge_into=options.merge_into,
        needs_remote=bool(options.remote),
        protect=options.protect,
        repository=await repository_name(Path.cwd(), remote),
        topic=plan.topic,
        budget=plan.budget and plan.budget.model_dump(),
        pilot=plan.pilot,
    )


async def _work(runner: Runner, follower: JobFollower, interrupted: asyncio.Event) -> FanboardError | None:
    """However it ends, the runner has handed its work back on return."""
    running = asyncio.create_task(runner.run())
    first_audit = runner.under_way

    async def to_the_end() -> None:
        if first_audit:
            await asyncio.wait(first_audit)
        await follower.follow()
        await runner.settle()
        running.cancel()  # No work is left, so its last poll need not be seen through.

    async def until_it_gives_up() -> None:
        await asyncio.wait([running])

    try:
        await unless(interrupted, first_of(to_the_end(), until_it_gives_up()))
    finally:
        runner.stop()
        await asyncio.wait([running])
    fault = None if running.cancelled() else running.exception()
    fault = fault or runner.fault
    if fault is None or isinstance(fault, FanboardError):
        return fault
    raise fault
