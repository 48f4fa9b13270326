"""`fanboard tell`, `retry` and `accept`."""

import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import UUID

import click

from fanboard.cli.acting import open_client
from fanboard.cli.output import json_option, plain, show, warn
from fanboard.cli.work.job_file import GROUP
from fanboard.jobs.causes import cause_lines
from fanboard.jobs.task_lines import counted, task_line
from fanboard_domain.errors import Conflict, NotFound
from fanboard_domain.work.subtasks import LOST, SubtaskStatus

if TYPE_CHECKING:
    from fanboard.client import Session
    from fanboard_domain.work.watching import SubtaskHistory

group_option = click.option(
    "--group",
    type=GROUP,
    metavar="ID",
    help="Where to find a name.  [default: the latest job that has it]",
)
cause_option = click.option(
    "--cause", metavar="ID", help="Every task with this cause in the report. Give a GROUP in place of TASK."
)


@click.command()
@click.argument("task")
@click.argument("text")
@cause_option
@group_option
@json_option
def tell(task: str, text: str, cause: str | None, group: UUID | None, as_json: bool) -> None:
    """Send a task's worker a message, marked as from the operator.

    TASK is an id or a name. The running attempt gets TEXT with its next update, and every later one in its
    prompt.
    """
    if cause is not None:
        with open_client() as client:
            root = client.session(_group_in_place_of(task, group))
            reached, refused = _for_cause(root, cause, lambda task_id: root.tell(task_id, text))
        said = f"Told {counted(len(reached), 'task')}. Each gets this with its next attempt, if you retry it."
        show({"group_id": root.id, "task_ids": reached}, said, as_json)
        sys.exit(bool(refused))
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
@click.option("--failed", type=GROUP, metavar="GROUP", help="Every failed task of this fan-out.")
@cause_option
@group_option
@json_option
def retry(
    task: str | None, failed: UUID | None, cause: str | None, group: UUID | None, as_json: bool
) -> None:
    """Reopen a task with fresh attempts. What it held carries on.

    TASK is the id or the name of one that failed, was cancelled or is blocked.
    """
    if bool(task) == bool(failed) or (failed and cause is not None):
        raise click.UsageError("Give either a TASK, --failed GROUP or --cause ID GROUP.")
    with open_client() as client:
        found = client.find_task(task, group_id=group) if task and cause is None else None
        if cause is None:
            root = client.session(found.group_id if found else str(failed))
            reopened, refused = root.retry(found.task.task_id if found else None), 0
        else:
            root = client.session(_group_in_place_of(task, group))
            reopened, refused = _for_cause(root, cause, root.retry)
        command = "mission" if root.fanout().kind == "mission" else "run"
    said = (
        f"Reopened {found.task.shown_name if found else counted(len(reopened), 'task')}. If no runner is at "
        f"work on this fan-out, go on with `fanboard {command} --resume {root.id}` and your options."
    )
    nothing = "No task was reopened." if refused else "No task has failed."
    show({"group_id": root.id, "task_ids": reopened}, said if reopened else nothing, as_json)
    sys.exit(bool(refused))


def _group_in_place_of(task: str | None, group: UUID | None) -> UUID:
    with suppress(click.BadParameter):
        if group is None:
            return GROUP.convert(task or "", None, None)
    raise click.UsageError("With --cause, give the job's id or file in place of TASK, and no --group.")


def _for_cause(root: "Session", cause: str, act: Callable[[UUID], object]) -> tuple[list[UUID], int]:
    """Gives the tasks that it acted on, and how many were refused. A refusal does not stop the others."""
    tasks = [*root.all_tasks(status=SubtaskStatus.FAILED), *root.all_tasks(status=SubtaskStatus.BLOCKED)]
    if not (chosen := [task for task in tasks if task.cause == cause]):
        missing = f"No failed or blocked task of {root.id} has the cause {cause!r}."
        raise NotFound("\n".join([missing, *cause_lines(tasks)]))
    reached = []
    for task in chosen:
        try:
            act(task.task_id)
        except Conflict as refusal:
            warn(f"{task.shown_name}: {refusal.detail}")
        else:
            reached.append(task.task_id)
    return reached, len(chosen) - len(reached)


async def require_here(typed: str, group: UUID | None, found: "SubtaskHistory") -> None:
    """A name alone leads to the latest job that has it, and must not move another repository's branch."""
    from fanboard.jobs.saved import saved_job
    from fanboard.runner.workspace.repository import Repository

    if group or typed != found.task.name or not (saved := saved_job(found.group_id)):
        return
    here, there = await Repository.around(Path.cwd()), await Repository.around(saved.folder)
    if here and there and here.common_folder != there.common_folder:
        raise Conflict(
            f"The latest job with a task {typed!r} is {found.group_id}, in another repository: {there.top}. "
            "Give --group with the job that you mean."
        )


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
        asyncio.run(require_here(task, group, found))
        client.session(group_id).accept(task_id)
        if saved := saved_job(group_id):
            asyncio.run(land(saved, group_id, task_id))
        now = client.find_task(task_id, group_id=group_id).task
    show(
        now, task_line(now) if saved else f"{now.shown_name} is accepted. The next runner lands it.", as_json
    )
    sys.exit(bool(saved) and now.status not in (SubtaskStatus.DONE, SubtaskStatus.RUNNING))
