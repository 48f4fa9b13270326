"""`fanboard drop` and `fanboard split`."""

import asyncio
from typing import Any
from uuid import UUID

import click

from fanboard.cli.output import json_option, plain, show
from fanboard.cli.work.agent_options import RETRY_SECONDS
from fanboard.cli.work.job_file import GROUP
from fanboard.cli.work.steering import group_option, require_here


@click.command()
@click.argument("task")
@group_option
@json_option
def drop(task: str, group: UUID | None, as_json: bool) -> None:
    """Take a task's commit off the branch, and cancel the task.

    TASK is an id or a name. The later commits are made again without it. If that would break another task or
    the suite, it says so and changes nothing.
    """
    from fanboard.client import AsyncClient
    from fanboard.jobs import dropping

    async def run() -> None:
        async with AsyncClient(retry_seconds=RETRY_SECONDS) as client:
            found = await client.find_task(task, group_id=group)
            await require_here(task, group, found)
            await dropping.drop(client, found.group_id, found.task, _say)
            now = (await client.find_task(found.task.task_id, group_id=found.group_id)).task
        show(now, f"Dropped {now.shown_name}. `fanboard retry` would have it done afresh.", as_json)

    asyncio.run(run())


def _say(line: str) -> None:
    click.echo(plain(line), err=True)


def _way(_: click.Context, __: click.Parameter, given: str) -> str | int:
    if given in ("owners", "folder"):
        return given
    if given.isdecimal() and int(given):
        return int(given)
    raise click.BadParameter("Give owners, folder, or a number of tasks.")


@click.command()
@click.argument("group", type=GROUP)
@click.option("--by", required=True, metavar="owners|folder|N", callback=_way, help="N is tasks a branch.")
@click.option("--pull-requests", is_flag=True, help="Push them, and open or update one each through `gh`.")
@json_option
def split(group: UUID, by: str | int, pull_requests: bool, as_json: bool) -> None:
    """Make branches that a person can review, each of which passes its tasks' checks and the suite."""
    from fanboard.jobs.task_lines import counted

    branches = asyncio.run(_split(group, by, pull_requests))
    lines = [
        f"{each['name']}: {counted(len(each['tasks']), 'task')}, "
        f"{each['pull_request'] or each['description_file']}"
        for each in branches
    ]
    show({"branches": branches}, "\n".join(lines) or "The job has no commit to review.", as_json)


async def _split(group: UUID, by: str | int, pull_requests: bool) -> list[dict[str, Any]]:
    from fanboard.client import AsyncClient
    from fanboard.jobs.landed import open_landed, tasks_of
    from fanboard.jobs.publishing import Forge, describe, make_branches, superseded
    from fanboard.jobs.saved import save_description
    from fanboard.jobs.splitting import Splitter, base_of
    from fanboard.jobs.task_lines import one_line

    async with AsyncClient(retry_seconds=RETRY_SECONDS) as client, open_landed(client, group) as landed:
        job, base = await client.session(group).fanout(), await base_of(landed)
        tasks = {task.task_id: task for task in await client.session(group).all_tasks()}
        steps = await landed.steps_since(base)
        parts = await make_branches(landed, base, await Splitter(landed, base, steps, _say).split(by))
        for branch in superseded(group, parts):
            if await landed.branch.git.succeeds("rev-parse", "--verify", f"refs/heads/{branch}"):
                _say(f"{branch} is left from an earlier split, and is no part of this one.")
        forge, branches = Forge(landed, landed.site.options.remote or "origin", _say), []
        if pull_requests:
            await forge.require_ready(parts)
        for part in parts:
            title, text = one_line(f"{job.title or 'Fanboard'}: {part.label}"), describe(part, job, tasks)
            branches.append(
                {
                    "name": part.branch,
                    "tasks": [task.name for task in tasks_of(part.steps)],
                    "description": text,
                    "description_file": str(save_description(group, part.branch, text)),
                    "pull_request": await forge.publish(part, title, text) if pull_requests else None,
                }
            )
    return branches
