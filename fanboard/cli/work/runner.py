"""`fanboard runner`."""

from contextlib import suppress
from pathlib import Path
from uuid import UUID

import click

from fanboard.cli.output import say, warn
from fanboard.cli.work.agent_options import RETRY_SECONDS, stop_signals
from fanboard.cli.work.runner_options import (
    budget_for,
    budget_option,
    crowding,
    new_checks_option,
    runner_options,
)
from fanboard.runner.options import RunnerOptions


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--jobs", "-j", type=click.IntRange(1, 256), default=1, help="Programs to run at once.")
@click.option("--group", type=click.UUID, metavar="ID", help="Take only this fan-out's work.")
@click.option(
    "--agent-type", "agent_types", multiple=True, metavar="NAME", help="Take only such work. Repeatable."
)
@click.option("--until-idle", is_flag=True, help="Exit when nothing is running here and no work is ready.")
@runner_options
@budget_option
@new_checks_option
@click.argument("command", nargs=-1)
def runner(
    jobs: int,
    group: UUID | None,
    agent_types: tuple[str, ...],
    until_idle: bool,
    options: RunnerOptions,
    budget: str | None,
    new_checks: bool,
    command: tuple[str, ...],
) -> None:
    """Take ready work, and run --agent or COMMAND once for each attempt.

    The program gets its prompt on standard input, and FANBOARD_URL, FANBOARD_TOKEN, FANBOARD_SESSION,
    FANBOARD_GOAL and FANBOARD_MCP_CONFIG. An argument, or an option's value after =, that is exactly
    {prompt}, {prompt_file}, {mcp_config} or {codex_mcp} is filled in. Exit status 0 completes the task, if
    any check passes. 75 postpones it, and any other fails the attempt.

    \b
    fanboard runner -j 4 --agent claude --yes
    fanboard runner -j 4 -- python my_agent.py {prompt_file}
    """
    if not (command or options.agent):
        raise click.UsageError("Give --agent claude, codex or builtin, or a program after --.")
    if (new_checks or budget) and not group:
        raise click.UsageError(f"{'--budget' if budget else '--new-checks'} needs --group, to name the job.")
    spending = budget_for(options, budget)
    import asyncio

    from fanboard.cli.work.agents import chosen_agent, chosen_reviewer
    from fanboard.client import AsyncClient
    from fanboard.runner.preflight import require_able, require_fit
    from fanboard.runner.runner import Runner, Scope
    from fanboard.runner.site import open_site

    if crowded := crowding(options, jobs):
        warn(crowded)

    async def run() -> None:
        # The runner sits out an outage by itself, and says so. The built-in agent relies on the client.
        async with AsyncClient(retry_seconds=RETRY_SECONDS if options.agent == "builtin" else 60) as client:
            agent = chosen_agent(client, options, command, _log)
            async with open_site(options, Path.cwd(), command) as site:
                await require_able(client, site, agent, agent_types, _log)
                if group:
                    await require_fit(client, site, group, new_checks=new_checks)
                if group and spending:
                    await client.session(group).resume_job(budget=spending)
                scope = Scope(group, agent_types, until_idle)
                running = Runner(client, site, agent, jobs, scope, _log, chosen_reviewer(client, options))
                for number in stop_signals():
                    asyncio.get_running_loop().add_signal_handler(number, running.stop)
                await running.run()

    asyncio.run(run())


def _log(line: str) -> None:
    with suppress(OSError):  # A closed terminal must not keep work from being handed back.
        say(line)
