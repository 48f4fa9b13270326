"""`fanboard pause`, `resume` and `cancel`."""

import sys
from uuid import UUID

import click

from fanboard.cli.acting import open_client
from fanboard.cli.output import json_option, show
from fanboard.cli.work.job_file import GROUP
from fanboard.cli.work.runner_options import EXIT_PAUSED, budget_option
from fanboard.jobs.task_lines import tally
from fanboard_domain.errors import Conflict
from fanboard_domain.work.usage import Budget


@click.command()
@click.argument("group", type=GROUP)
@json_option
def pause(group: UUID, as_json: bool) -> None:
    """Have a job start no more attempts. Those under way go on to their ends."""
    with open_client() as client:
        paused = client.session(group).pause_job()
    show(paused, f"Paused. `fanboard resume {group}` lifts that.", as_json)


@click.command()
@click.argument("group", type=GROUP)
@budget_option
@json_option
def resume(group: UUID, budget: str | None, as_json: bool) -> None:
    """Lift a job's pause. Runners go on with it, and `fanboard run` starts one."""
    with open_client() as client:
        still = client.session(group).resume_job(budget=Budget.read(budget) if budget else None)
    said = f"Resumed. If no runner is at work, go on with `fanboard run --resume {group}` and your options."
    show(still, f"{still.paused} Give a larger --budget." if still.paused else said, as_json)
    sys.exit(EXIT_PAUSED if still.paused else 0)


@click.command()
@click.argument("group", type=GROUP)
@json_option
def cancel(group: UUID, as_json: bool) -> None:
    """Stop a job's agents, and cancel its open tasks. What has landed stays.

    Its job.toml then starts a new job.
    """
    from fanboard.jobs.saved import forget_file_of

    with open_client() as client:
        if (job := client.session(group).fanout()).kind != "job":
            raise Conflict(f"Fan-out {job.group_id} is not a job.")
        root = client.session(job.group_id)
        if job.ended_at is None:
            root.end("cancelled", "Its job was cancelled.")
        job = root.fanout()
    again = " Its job file now starts a new job." * forget_file_of(job.group_id)
    show(job, f"{tally(job)}.{again}", as_json)
