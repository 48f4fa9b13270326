"""`fanboard agent`: one built-in worker."""

import sys
from typing import Any

import click

from fanboard.cli.output import say
from fanboard.cli.work.agent_options import RETRY_SECONDS, AgentOptions, agent_options, interruption
from fanboard.cli.work.runner_options import sandbox_options
from fanboard.distribution import require_whole
from fanboard.environment import setting
from fanboard.runner.options import RunnerOptions


@click.command()
@agent_options
@click.option("--read-only", is_flag=True, help="It gets no tool that edits a file or runs a command.")
@sandbox_options
def agent(
    read_only: bool, no_sandbox: bool, allow_write: tuple[str, ...], pass_env: tuple[str, ...], **given: Any
) -> None:
    """Work on the one task of FANBOARD_TOKEN, with the built-in agent.

    \b
    To work on every task that comes:
      fanboard runner --agent builtin --yes

    Exits with 0 if the task is done or blocked, and with 1 if not.
    """
    import asyncio

    # A runner that started it has already put it in a sandbox, or was told not to.
    no_sandbox = no_sandbox or bool(setting("FANBOARD_TASK"))
    sandbox = RunnerOptions(no_sandbox=no_sandbox, allow_write=allow_write, pass_env=pass_env)
    sys.exit(not asyncio.run(_work(AgentOptions(**given), sandbox, read_only)))


async def _work(options: AgentOptions, sandbox: RunnerOptions, read_only: bool) -> bool:
    require_whole("The built-in agent")
    from fanboard.agent.budget import Meter, OverBudget
    from fanboard.agent.history import History, storable
    from fanboard.agent.model import NoAnswer
    from fanboard.agent.worker import work
    from fanboard.cli.work import agent_model
    from fanboard.cli.work.mission_view import MissionScreen
    from fanboard.cli.work.terminal import Terminal
    from fanboard.client import AsyncClient
    from fanboard.concurrency import first_of
    from fanboard.runner.agents.builtin import Builtin, SandboxedShell
    from fanboard.runner.prompt import Circumstances, prompt_for
    from fanboard.runner.site import open_site
    from fanboard_domain.work.subtasks import SubtaskStatus
    from fanboard_domain.work.usage import Budget

    meter = Meter(None if options.budget is None else Budget.read(options.budget))
    model = agent_model.choose(options.model, options.api_base)
    if not read_only:
        options.require_consent()
    async with AsyncClient(retry_seconds=RETRY_SECONDS) as client:
        if (session_id := (await client.whoami()).session_id) is None:
            raise click.UsageError("Set FANBOARD_TOKEN to a worker's token, as `fanboard runner` does.")
        session = client.session(session_id)
        builtin = Builtin(
            client, agent_model.connect(model), meter, MissionScreen(Terminal(may_draw=False)), not read_only
        )
        async with open_site(sandbox, options.working_folder, ()) as site, site.sandbox.scratch() as scratch:
            resources = builtin.resources(SandboxedShell(site.sandbox, await site.own_folder(), scratch, {}))
            task, history = await session.worker_context(), await History.load(session, resources.secrets)
            working = work(
                resources, session, task, prompt_for(task, Circumstances(), is_builtin=True), history
            )
            try:
                ending: object = await first_of(working, interruption().wait())
            except (OverBudget, NoAnswer) as reason:
                say(str(reason))
                await session.end("failed", storable(str(reason)))
                ending = SubtaskStatus.FAILED
    say(f"Attempt {ending if isinstance(ending, SubtaskStatus) else 'interrupted'}. {meter.total}.")
    # It is still running if its word is only a report, on which a runner's check or landing follows.
    return ending in (SubtaskStatus.DONE, SubtaskStatus.BLOCKED, SubtaskStatus.RUNNING)
