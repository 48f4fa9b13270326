"""`fanboard run`."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import UUID

import click

from fanboard.cli.board.topics import topic_option
from fanboard.cli.output import json_option, plain, show, warn
from fanboard.cli.work.agent_options import RETRY_SECONDS, interruption
from fanboard.cli.work.job_file import is_job_file, read_job_file
from fanboard.cli.work.runner_options import (
    EXIT_PAUSED,
    budget_for,
    budget_option,
    crowding,
    new_checks_option,
    runner_options,
)
from fanboard.distribution import IS_WHOLE, require_whole
from fanboard.environment import setting
from fanboard.home import connection_file, home
from fanboard.runner.options import RunnerOptions
from fanboard_domain.errors import Invalid, Unavailable
from fanboard_domain.work.subtasks import SubtaskStatus

if TYPE_CHECKING:
    from fanboard.jobs.running import JobOutcome, JobPlan
    from fanboard_domain.work.jobs import JobTask

EXIT_INTERRUPTED = 130

goal_option = click.option(
    "--goal", metavar="TEMPLATE", help="Each task's goal, with columns in braces, such as 'Fix {title}'."
)


class _WithProgram(click.Command):
    """What follows `--` is the program, whether or not a FILE came before."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        typed = self.make_parser(ctx).parse_args(args[:end])[0]
        job_file = Path(typed["file"]) if isinstance(typed.get("file"), str) else None
        keys = read_job_file(job_file, self) if job_file and is_job_file(job_file) else None
        if keys is not None:  # A flag also overrides the key that it excludes.
            for flag, key in ("each", "tasks"), ("agent", "command"):
                keys.pop(key if isinstance(typed.get(flag), str) else "", None)
            for key in ("agent", "model", "escalate", "yes") if args[end + 1 :] else ():
                keys.pop(key, None)
            ctx.default_map = keys
        rest = super().parse_args(ctx, args[:end])
        ctx.params["command"] = args[end + 1 :] or (keys or {}).get("command", [])
        ctx.params["job_file"] = None if keys is None else job_file
        ctx.params["file"] = job_file if keys is None else keys.get("tasks")
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return ["[FILE]", "[OPTIONS]", "[-- COMMAND...]"]


@click.command(cls=_WithProgram)
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path), required=False)
@click.option(
    "--each",
    metavar="GLOB",
    help="In place of FILE: a task for each tracked file, with {FILE} in --goal and $FILE as a variable. "
    "With -, one for each line on standard input, which is {LINE}.",
)
@goal_option
@click.option(
    "--jobs",
    "-j",
    type=click.IntRange(0, 256),
    default=1,
    show_default=True,
    help="Programs to run at once. With 0, runners elsewhere do the work.",
)
@click.option(
    "--resume", type=click.UUID, metavar="GROUP", help="Go on with this job. Any tasks given match by name."
)
@click.option(
    "--title", metavar="TEXT", help="What listings call the job.  [default: its folder and first goal]"
)
@click.option(
    "--dry-run", is_flag=True, help="Show the tasks, the first prompt and the sandbox, and run nothing."
)
@click.option(
    "--limit", type=click.IntRange(1, 10_000), metavar="N", help="A pilot: run N tasks, pause, and forecast."
)
@budget_option
@topic_option
@runner_options
@new_checks_option
@json_option
def run(
    file: Path | None,
    each: str | None,
    goal: str | None,
    jobs: int,
    resume: UUID | None,
    title: str | None,
    dry_run: bool,
    limit: int | None,
    budget: str | None,
    topic: str | None,
    options: RunnerOptions,
    new_checks: bool,
    as_json: bool,
    command: list[str],
    job_file: Path | None,
) -> None:
    """Load a file of tasks, run --agent or COMMAND on each, and report.

    FILE has a JSON object a line, such as {"name": "a", "goal": "...", "after": ["b"]}. It may also be a JSON
    array, a .csv, a .md checklist, a .txt with one goal a line, or a job.toml with these flags as its keys.
    COMMAND is as for `fanboard runner`. The local stack is started if none is running. It exits with 0 if
    every task is done, with 3 if the job is paused, and else with 1.

    \b
    fanboard run tasks.jsonl -j 6 --check 'pytest -q' --merge-into agents --agent claude --yes
    fanboard run --each 'src/**/*.py' --goal 'Add types to {FILE}' --check 'mypy "$FILE"' --agent claude --yes
    """
    import asyncio

    from fanboard.jobs.running import JobPlan

    if not (file or each or resume):
        raise click.UsageError("Give a FILE of tasks, --each GLOB or --resume GROUP.")
    if file and each:
        raise click.UsageError("Give a FILE or --each, and not both. Quote a GLOB, or the shell expands it.")
    if each and not goal:
        raise click.UsageError("--each needs --goal, such as --goal 'Add types to {FILE}'.")
    if goal and not (file or each):
        raise click.UsageError("--goal needs a FILE or --each.")
    if jobs and not (command or options.agent or dry_run):
        raise click.UsageError(
            "Give --agent, or the agent's program after --, or -j 0 to leave the work to runners."
        )
    if crowded := crowding(options, jobs):
        raise click.UsageError(crowded)
    if new_checks and not ((resume or job_file) and jobs):
        raise click.UsageError("--new-checks is for --resume or a job.toml, with -j 1 or more.")
    if resume and topic and not job_file:
        raise click.UsageError("A resumed job keeps its topic. Leave --topic out.")
    tasks = _read(file, each, goal, runs_here=jobs > 0)
    spending = budget_for(options, budget)
    if dry_run:
        return _preview(tasks, options, as_json)
    title = title or _title(job_file or file, tasks)
    plan = JobPlan(
        title, tasks, resume, jobs, options, command, as_json, topic, new_checks, spending, limit, job_file
    )
    with _service() as has_started_it:
        outcome = asyncio.run(_see_through(plan))
        with suppress(OSError):
            show(outcome.report.as_json(), f"\n{outcome.report.as_text()}", as_json)
            for line in _advice(plan, outcome, has_started_it):
                click.echo(plain(line), err=True)
    unfinished = EXIT_INTERRUPTED if outcome.was_interrupted else EXIT_PAUSED if outcome.is_paused else 1
    sys.exit(0 if outcome.is_success else unfinished)


def _preview(tasks: list["JobTask"], options: RunnerOptions, as_json: bool) -> None:
    from fanboard.jobs import preview

    if not tasks:
        raise click.UsageError("--dry-run needs a FILE or --each.")
    parts = {
        "tasks": tasks,
        "prompt": preview.first_prompt(tasks, options),
        "sandbox": preview.sandbox_terms(options),
    }
    show(parts, preview.preview(tasks, options), as_json)


def _title(file: Path | None, tasks: list["JobTask"]) -> str | None:
    from fanboard.jobs.task_lines import one_line

    source = click.format_filename(f"{file.name} in {Path.cwd().name}" if file else Path.cwd().name)
    return f"{source}: {one_line(tasks[0].goal, 60)}" if tasks else None


def _read(file: Path | None, each: str | None, goal: str | None, *, runs_here: bool) -> list["JobTask"]:
    from fanboard.jobs.running import require_free
    from fanboard.jobs.task_each import read_each
    from fanboard.jobs.task_file import read_placed_tasks

    tasks = read_placed_tasks(file, goal, warn) if file else read_each(each, goal) if each and goal else {}
    for place, task in tasks.items():
        try:
            require_free([*task.vars] if runs_here else [])
        except Invalid as error:
            raise Invalid(f"{place}: {error.detail}") from None
    return list(tasks.values())


@contextmanager
def _service() -> Iterator[bool]:
    """Says whether it had to start the local stack, which then ends with this process."""
    if setting("FANBOARD_URL") or (not IS_WHOLE and connection_file().exists()):
        yield False
        return
    require_whole("Starting a stack", "Or set FANBOARD_URL and FANBOARD_API_KEY to use one that is running.")
    from fanboard.local.ports import usual_port_or_any
    from fanboard.local.stack import running_already, running_stack

    if running_already(home()):
        yield False
        return
    with running_stack(home(), port=usual_port_or_any(), apart=True):
        yield True


async def _see_through(plan: "JobPlan") -> "JobOutcome":
    from fanboard.cli.work.agents import chosen_agent, chosen_reviewer
    from fanboard.cli.work.job_view import JobScreen
    from fanboard.cli.work.terminal import Terminal
    from fanboard.client import AsyncClient
    from fanboard.jobs.running import see_through

    async with AsyncClient(retry_seconds=RETRY_SECONDS) as client:
        try:
            await client.whoami()
        except Unavailable as error:
            remedy = "Start it, or unset FANBOARD_URL to use a stack on this machine."
            raise Unavailable(f"{error.detail} {remedy}") from None
        with Terminal(err=plan.as_json) as terminal:
            view = JobScreen(terminal)
            agent = chosen_agent(client, plan.options, plan.command, view.say) if plan.slots else None
            reviewer = chosen_reviewer(client, plan.options) if plan.slots else None
            return await see_through(client, plan, agent, reviewer, view, interruption)


def _advice(plan: "JobPlan", outcome: "JobOutcome", has_started_stack: bool) -> Iterator[str]:
    from fanboard.jobs.forecast import forecast

    job = outcome.report.fanout
    if outcome.is_paused:
        yield f"The job is paused. {job.paused}"
        if rest := forecast(outcome.report.tasks, max(plan.slots, 1)):
            yield rest
    if outcome.fault:
        yield f"The runner stopped: {outcome.fault.detail}"
    elif outcome.was_interrupted and job.can_move:
        yield "Interrupted. " + ("Its work is handed back." if plan.slots else "Runners go on with the job.")
    if job.count(SubtaskStatus.FAILED):
        yield f"`fanboard logs TASK` has the output. To try again: fanboard retry --failed {job.group_id}"
    blocked = [task for task in outcome.report.tasks if task.status is SubtaskStatus.BLOCKED]
    if any(task.doubts for task in blocked):
        yield "`fanboard logs TASK --diff` has a doubted change. Then `fanboard accept TASK`, or `retry` it."
    if not all(task.doubts for task in blocked):
        yield "Answer a blocked task with `fanboard tell TASK TEXT`, and then `fanboard retry TASK`."
    if not outcome.is_success:
        again = shlex.join(["fanboard", "run", str(plan.job_file)]) if plan.job_file else None
        how = ", with a larger --budget" * (job.paused == f"Its budget of {job.budget} is spent.")
        yield f"To go on{how}: {again or plan.line('run --resume', job, plan.slots)}"
    if has_started_stack:
        yield "The stack stops now, and keeps its data. `logs`, `retry` and `report` need `fanboard up`."
