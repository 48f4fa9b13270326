"""`fanboard tell`, `retry` and `accept`."""

import sys
from uuid import UUID

import click

from fanboard.cli.acting import open_client
from fanboard.cli.output import json_option, plain, show
from fanboard.jobs.task_lines import counted, task_line
from fanboard_domain.work.subtasks import LOST, SubtaskStatus

group_option = click.option(
    "--group",
    type=click.UUID,
    metavar="ID",
    help="Where to find a name.  [default: the latest job that has it]",
)


@click.command()
@click.argument("task")
@click.argument("text")
@group_option
@json_option
def tell(task: str, text: str, group: UUID | None, as_json: bool) -> None:
    """Send a task's worker a message, marked as from the operator.

    TASK is an id or a name. The running attempt gets TEXT with its next update, and every later one in its
    prompt.
    """
    with open_client() as client:
        found = client.find_task(task, group_id=group)
        told = client.session(found.group_id).tell(found.task.task_id, text)
    if told.session_id:
        when = "with its next update"
    else:
        when = "with its next attempt" + ", if you retry it" * (found.task.status in LOST)
    show(told, f"{found.task.shown_name} gets this {when}.", as_json)


@click.command()
@click.argument("task", required=False)
@click.option("--failed", type=click.UUID, metavar="GROUP", help="Every failed task of this fan-out.")
@group_option
@json_option
def retry(task: str | None, failed: UUID | None, group: UUID | None, as_json: bool) -> None:
    """Reopen a task with fresh attempts. What it held carries on.

    TASK is the id or the name of one that failed, was cancelled or is blocked.
    """
    if bool(task) == bool(failed):
        raise click.UsageError("Give either a TASK or --failed GROUP.")
    with open_client() as client:
        found = client.find_task(task, group_id=group) if task else None
        root = client.session(found.group_id if found else str(failed))
        reopened = root.retry(found.task.task_id if found else None)
        command = "mission" if root.fanout().kind == "mission" else "run"
    said = (
        f"Reopened {found.task.shown_name if found else counted(len(reopened), 'task')}. If no runner is at "
        f"work on this fan-out, go on with `fanboard {command} --resume {root.id}` and your options."
    )
    show({"group_id": root.id, "task_ids": reopened}, said if reopened else "No task has failed.", as_json)


@click.command()
@click.argument("task")
@group_option
@json_option
def accept(task: str, group: UUID | None, as_json: bool) -> None:
    """Land a doubted change as it is, with no agent. Its check must still pass.

    TASK is an id or a name. If its job was run on this machine, it lands now. If not, a runner lands it.
    """
    import asyncio

    from fanboard.cli.work.agent_options import RETRY_SECONDS, interruption
    from fanboard.client import AsyncClient
    from fanboard.jobs.accepting import land_accepted
    from fanboard.jobs.saved import SavedJob, saved_job

    async def land(saved: SavedJob, group_id: UUID, task_id: UUID) -> None:
        async with AsyncClient(retry_seconds=RETRY_SECONDS) as client:
            say = lambda line: click.echo(plain(line), err=True)  # noqa: E731
            await land_accepted(client, saved, group_id, task_id, say, interruption())

    with open_client() as client:
        found = client.find_task(task, group_id=group)
        group_id, task_id = found.group_id, found.task.task_id
        client.session(group_id).accept(task_id)
        if saved := saved_job(group_id):
            asyncio.run(land(saved, group_id, task_id))
        now = client.find_task(task_id, group_id=group_id).task
    show(
        now, task_line(now) if saved else f"{now.shown_name} is accepted. The next runner lands it.", as_json
    )
    sys.exit(bool(saved) and now.status not in (SubtaskStatus.DONE, SubtaskStatus.RUNNING))
