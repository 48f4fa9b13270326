"""Loading or resuming a job, and seeing it through."""

import asyncio
import os
import shlex
import sys
from dataclasses import dataclass
from uuid import UUID

from fanboard.cli.work.agent_options import interruption
from fanboard.cli.work.job_follower import JobFollower
from fanboard.cli.work.job_view import JobLines, JobScreen
from fanboard.cli.work.reports import Report
from fanboard.cli.work.task_lines import counted, tally
from fanboard.client import AsyncClient, AsyncSession
from fanboard.harness.concurrency import first_of, unless
from fanboard.harness.landing.git import GitError
from fanboard.harness.runner.options import RunnerOptions
from fanboard.harness.runner.runner import Runner
from fanboard_domain.errors import FanboardError, Invalid
from fanboard_domain.work.jobs import JobTask
from fanboard_domain.work.watching import FanoutDetails, SubtaskSummary


@dataclass(frozen=True, slots=True)
class JobPlan:
    """Either `tasks` are loaded, or `resume` names a job."""

    title: str | None
    tasks: list[JobTask]
    resume: UUID | None
    slots: int
    options: RunnerOptions
    command: list[str]
    as_json: bool
    topic: str | None = None

    def line(self, start: str, job: FanoutDetails, slots: int) -> str:
        """A command line that does this job's work. It takes no command from the service."""
        options, defaults = self.options, RunnerOptions()
        words = ["fanboard", *start.split(), str(job.group_id), "-j", str(slots)]
        given = {
            **{name: getattr(options, name) for name in RunnerOptions.__dataclass_fields__},
            "check": options.check or ("CHECK" if job.needs_check else None),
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
    warning: str | None


def require_free(variables: list[str]) -> None:
    if taken := sorted(os.environ.keys() & variables):
        raise Invalid(f"vars: {taken[0]} is set in this environment, and a task cannot replace it.")


async def see_through(client: AsyncClient, plan: JobPlan) -> JobOutcome:
    is_live = (sys.stderr if plan.as_json else sys.stdout).isatty()
    with (JobScreen if is_live else JobLines)(err=plan.as_json) as view:
        runner = (
            Runner(client, plan.options, plan.command, slots=plan.slots, log=view.say) if plan.slots else None
        )
        if plan.resume and runner:
            root = client.session(plan.resume)
            _require_able(plan.options, await root.fanout(), await root.all_tasks())
        if runner:
            await runner.require_able({task.agent_type for task in plan.tasks if task.agent_type})
            await runner.prepare()
        # From here on there may be a job, so Ctrl-C must not cut short the line that names it.
        interrupted = interruption()
        root = client.session(plan.resume) if plan.resume else await _load(client, plan)
        job = await root.fanout()
        view.say(f"Job {job.group_id}: {tally(job) if plan.resume else counted(job.total, 'task')}.")
        if not runner and job.can_move:
            view.say(f"Runners do its work: {plan.line('runner --group', job, 1)}")

        tasks = await root.all_tasks()
        follower = JobFollower(client, job, tasks, view, runner)
        fault = None
        if runner:
            runner.group_id = job.group_id
            if job.can_move and (missing := await unless(interrupted, _missing_work(runner, tasks))):
                view.say(missing)
            fault = await _work(runner, follower, interrupted)
        else:
            await unless(interrupted, follower.follow())
    report = Report(await root.fanout(), await root.all_tasks())
    missing = await unless(interrupted, _missing_work(runner, report.tasks)) if runner else None
    return JobOutcome(report, interrupted.is_set(), fault, missing)


async def _missing_work(runner: Runner, tasks: list[SubtaskSummary]) -> str | None:
    """The service knows that a commit landed, but not that the branch was deleted or rewritten since."""
    commits = {task.commit for task in tasks if task.commit}
    if not (runner.branch and commits):
        return None
    try:
        lacking = await runner.branch.lacks(commits)
    except GitError as error:
        return f"Warning: the commits of the done tasks could not be looked up. {error}"
    if not (lost := [task for task in tasks if task.commit in lacking]):
        return None
    return (
        f"Warning: {runner.branch.name} lacks the commits of {counted(len(lost), 'done task')}, such as "
        f"{lost[0].shown_name} ({lost[0].commit}). It was rewritten, or is not the same branch."
    )


async def _load(client: AsyncClient, plan: JobPlan) -> AsyncSession:
    options = plan.options
    return await client.create_job(
        plan.tasks,
        title=plan.title,
        needs_check=bool(options.check),
        merge_into=options.merge_into,
        needs_remote=bool(options.remote),
        protect=options.protect,
        topic=plan.topic,
    )


def _require_able(options: RunnerOptions, job: FanoutDetails, tasks: list[SubtaskSummary]) -> None:
    if job.needs_check and not options.check:
        raise Invalid("This job needs a check. Give --check again: no command is taken from the service.")
    if job.merge_into and options.merge_into != job.merge_into:
        raise Invalid(f"This job lands on a branch. Give --merge-into {shlex.quote(job.merge_into)} again.")
    if job.needs_remote and not options.remote:
        raise Invalid("This job's branch lives on a remote. Give --remote again.")
    require_free([name for task in tasks for name in task.variables])


async def _work(runner: Runner, follower: JobFollower, interrupted: asyncio.Event) -> FanboardError | None:
    """However it ends, the runner has handed its work back on return."""
    running = asyncio.create_task(runner.run())

    async def to_the_end() -> None:
        await follower.follow()
        await runner.settle()

    async def until_it_gives_up() -> None:
        await asyncio.wait([running])

    try:
        await unless(interrupted, first_of(to_the_end(), until_it_gives_up()))
    finally:
        runner.stop()
        await asyncio.wait([running])
    try:
        running.result()
    except FanboardError as fault:
        return fault
    return None
