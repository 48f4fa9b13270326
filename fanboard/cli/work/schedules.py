"""`fanboard schedule`."""

import shlex
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fanboard.cli.acting import open_client
from fanboard.cli.output import json_option, say, show, warn
from fanboard.cli.work.job_file import is_job_file, read_job_file
from fanboard.cli.work.run import goal_option
from fanboard.cli.work.run import run as run_command
from fanboard.cli.work.runner_options import budget_for, budget_option
from fanboard.runner.options import RunnerOptions

if TYPE_CHECKING:
    from fanboard_domain.schedules.schedules import Schedule, ScheduledRun


@click.group()
def schedule() -> None:
    """Start a file of tasks on a cron line, for runners to take."""


@schedule.command()
@click.argument("name")
@click.argument("file", type=click.Path(path_type=Path))
@goal_option
@click.option("--cron", required=True, metavar="EXPR", help="Five fields: '30 2 * * *' is daily at 02:30.")
@click.option(
    "--tz", "zone", metavar="ZONE", help="An IANA time zone, such as Europe/Berlin.  [default: UTC]"
)
@click.option("--needs-check", is_flag=True, help="Give its tasks only to runners that have a --check.")
@click.option("--merge-into", metavar="BRANCH", help="Give its tasks only to runners that land work there.")
@budget_option
@json_option
def add(
    name: str,
    file: Path,
    goal: str | None,
    cron: str,
    zone: str | None,
    needs_check: bool,
    merge_into: str | None,
    budget: str | None,
    as_json: bool,
) -> None:
    """Store FILE's tasks as they are now. FILE is as for `run`. A schedule of the same NAME is replaced."""
    import asyncio

    from fanboard.jobs.task_each import read_each
    from fanboard.jobs.task_file import read_tasks
    from fanboard.runner.site import repository_name
    from fanboard.runner.workspace.checking import as_stored

    keys: dict[str, Any] = read_job_file(file, run_command) if is_job_file(file) else {"tasks": file}
    goal, budget = goal or keys.get("goal"), budget or keys.get("budget")
    if "tasks" in keys:
        tasks = read_tasks(keys["tasks"], goal, warn)
    elif "each" in keys and goal:
        tasks = list(read_each(keys["each"], goal).values())
    else:
        raise click.UsageError(f"{file} needs `tasks`, or `each` and `goal`.")
    spending = budget_for(RunnerOptions(agent=keys.get("agent"), review=keys.get("review")), budget)
    rules: dict[str, Any] = {
        **{name: as_stored(keys.get(name)) for name in ("check", "suite")},
        **{name: keys[name] for name in ("title", "topic", "protect") if name in keys},
        "needs_review": "review" in keys,
        "needs_remote": "remote" in keys,
        "budget": spending and spending.model_dump(),
    }
    repository = asyncio.run(repository_name(Path.cwd(), keys.get("remote", "origin")))
    with open_client() as client:
        added = client.add_schedule(
            name,
            tasks,
            cron=cron,
            zone=zone,
            needs_check=needs_check,
            merge_into=merge_into or keys.get("merge_into"),
            repository=repository,
            **rules,
        )
    lines = [_summary(added), f"Runners do its work: {_runner_command(added)}"]
    if demanded := [f"--{name}" for name in ("check", "suite", "review", "remote") if name in keys]:
        lines.append(f"Give them its {', '.join(demanded)} as they are in {file}.")
    if repository:
        lines.append(f"Its jobs belong to this repository: {repository}.")
    if zone is None:
        lines.append("Its times are in UTC. Give --tz for another zone.")
    show(added, "\n".join(lines), as_json)


@schedule.command("list")
@json_option
def list_(as_json: bool) -> None:
    """The tenant's schedules, each with its next times and its last run."""
    with open_client() as client:
        found = client.schedules()
    show(found, "\n".join(map(_summary, found)) or "No schedules.", as_json)


@schedule.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove a schedule. A run that has started goes on."""
    with open_client() as client:
        removed = client.remove_schedule(name)
    last = removed.last_run
    going = f" Its last run goes on, as group {last.group_id}." if last and last.is_going else ""
    say(f"Removed {removed.name}.{going}")


@schedule.command()
@click.argument("name")
@json_option
def run(name: str, as_json: bool) -> None:
    """Start a run now, unless the last one is still going. The schedule's times stay as they are."""
    with open_client() as client:
        group_id = client.run_schedule(name).id
    show({"group_id": group_id}, f"Started {name} as group {group_id}, for runners to take.", as_json)


def _summary(shown: "Schedule") -> str:
    terms = [f"{shown.tasks} task{'s' * (shown.tasks != 1)}", f"at '{shown.cron}' in {shown.zone}"]
    if shown.needs_check:
        terms.append("needs a check")
    if shown.merge_into:
        terms.append(f"lands on {shown.merge_into}")
    times = ", ".join(_time(datetime.fromisoformat(time)) for time in shown.next_times)
    lines = [f"{shown.name}: {', '.join(terms)}", f"  Next: {times}"]
    lines.append(f"  Last run: {_run_line(shown.last_run) if shown.last_run else 'none yet'}")
    if shown.error:
        lines.append(f"  It could not start, and is tried each minute: {shown.error}")
    return "\n".join(lines)


def _run_line(last: "ScheduledRun") -> str:
    counts = ", ".join(f"{count} {status}" for status, count in sorted(last.counts.items())) or "deleted"
    return f"{_time(last.started_at)}, group {last.group_id}, {'still going, ' * last.is_going}{counts}"


def _time(time: datetime) -> str:
    return f"{time:%a} {time.isoformat(' ', 'minutes')}"


def _runner_command(added: "Schedule") -> str:
    check = " --check COMMAND" if added.needs_check else ""
    branch = f" --merge-into {shlex.quote(added.merge_into)}" if added.merge_into else ""
    return f"fanboard runner{check}{branch} -- PROGRAM"
