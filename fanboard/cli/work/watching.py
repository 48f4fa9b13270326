"""`fanboard tasks` and `fanboard report`."""

from uuid import UUID

import click

from fanboard.cli.acting import open_client
from fanboard.cli.output import json_option, say, show
from fanboard.cli.work.job_file import GROUP
from fanboard.jobs.report import Report
from fanboard.jobs.task_lines import one_line, tally, task_line
from fanboard_domain.work.subtasks import SubtaskStatus

_NAME_COLUMN = 36


@click.command()
@click.argument("group", type=GROUP, required=False)
@click.option("--status", type=click.Choice([s.value for s in SubtaskStatus]), help="Only such tasks.")
@click.option("--after", type=click.UUID, metavar="ID", help="Without GROUP: the fan-outs older than this.")
@json_option
def tasks(group: UUID | None, status: str | None, after: UUID | None, as_json: bool) -> None:
    """List a fan-out's tasks, or with no GROUP the latest fan-outs."""
    if (status and not group) or (after and group):
        raise click.UsageError("--status goes with a GROUP, and --after without one.")
    with open_client() as client:
        if group:
            root = client.session(group)
            found = root.all_tasks(status=status)
            width = min(max((len(task.shown_name) for task in found), default=0), _NAME_COLUMN)
            lines = [*(task_line(task, width) for task in found), f"{tally(root.fanout())}."]
            show({"group_id": group, "tasks": found}, "\n".join(lines), as_json)
            return
        page = client.fanouts(after=after)
    lines = [
        f"{each.group_id}  {each.created_at.astimezone():%Y-%m-%d %H:%M}  {each.kind:7}  {each.status:9}  "
        f"{one_line(each.title, 60) or '(no title)'}: {tally(each)}"
        for each in page.items
    ]
    lines += [f"For older ones: fanboard tasks --after {page.next}"] * bool(page.next)
    show(page, "\n".join(lines) or "There is no fan-out. `fanboard run` starts one.", as_json)


@click.command()
@click.argument("group", type=GROUP)
@click.option("--markdown", is_flag=True, help="Print Markdown instead of text.")
@json_option
def report(group: UUID, markdown: bool, as_json: bool) -> None:
    """Say what landed, what failed and why, and what it took."""
    if markdown and as_json:
        raise click.UsageError("Give --markdown or --json, not both.")
    with open_client() as client:
        fanout = client.session(group).fanout()
        root = client.session(fanout.group_id)
        found = Report(fanout, root.all_tasks(), root.mission() if fanout.kind == "mission" else None)
    if markdown:
        say(found.as_markdown())
    else:
        show(found.as_json(), found.as_text(), as_json)
