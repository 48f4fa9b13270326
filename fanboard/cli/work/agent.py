"""`fanboard agent`: one built-in worker."""

import sys
from typing import Any

import click

from fanboard.cli.output import say
from fanboard.cli.work.agent_options import RETRY_SECONDS, AgentOptions, agent_options, interruption
from fanboard.distribution import require_whole


@click.command()
@agent_options
@click.option("--read-only", is_flag=True, help="It gets no tool that edits a file or runs a command.")
def agent(read_only: bool, **given: Any) -> None:
    """Work on the one task of FANBOARD_TOKEN, with the built-in agent.

    \b
    To work on every task that comes:
      fanboard runner --agent builtin --yes

    Exits with 0 if the task is done or blocked, and with 1 if not.
    """
    import asyncio

    sys.exit(not asyncio.run(_work(AgentOptions(**given), read_only)))


async def _work(options: AgentOptions, read_only: bool) -> bool:
    require_whole("The built-in agent")
    from fanboard.cli.work import agent_model
    from fanboard.cli.work.mission_view import LineView
    from fanboard.client import AsyncClient
    from fanboard.harness.agent.budget import Budget, Meter, OverBudget
    from fanboard.harness.agent.folder import Folder
    from fanboard.harness.agent.resources import Resources
    from fanboard.harness.agent.worker import work
    from fanboard.harness.concurrency import first_of
    from fanboard_domain.work.subtasks import SubtaskStatus

    meter = Meter(None if options.budget is None else Budget.read(options.budget))
    model = agent_model.choose(options.model, options.api_base)
    if not read_only:
        options.require_consent()
    async with AsyncClient(retry_seconds=RETRY_SECONDS) as client:
        if (session_id := (await client.whoami()).session_id) is None:
            raise click.UsageError("Set FANBOARD_TOKEN to a worker's token, as `fanboard runner` does.")
        session = client.session(session_id)
        resources = Resources(
            agent_model.connect(model), meter, Folder(options.working_folder), LineView(), read_only
        )
        try:
            ending: object = await first_of(work(resources, session), interruption().wait())
        except OverBudget as limit:
            say(str(limit))
            await session.end("failed", str(limit))
            ending = SubtaskStatus.FAILED
    say(f"Attempt {ending if isinstance(ending, SubtaskStatus) else 'interrupted'}. {meter.total}.")
    # It is still running if its word is only a report, on which a runner's check or landing follows.
    return ending in (SubtaskStatus.DONE, SubtaskStatus.BLOCKED, SubtaskStatus.RUNNING)
