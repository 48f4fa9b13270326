"""`fanboard runner`."""

from contextlib import suppress
from typing import TYPE_CHECKING
from uuid import UUID

import click

from fanboard.cli.output import say
from fanboard.cli.work.agent_options import stop_signals
from fanboard.harness.runner.streak import DEFAULT_LIMIT, QUICK_SECONDS

if TYPE_CHECKING:
    from fanboard.harness.runner.runner import Terms


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--jobs", "-j", type=click.IntRange(1, 256), default=1, help="Programs to run at once.")
@click.option("--group", type=click.UUID, metavar="ID", help="Take only this fan-out's work.")
@click.option(
    "--agent-type", "agent_types", multiple=True, metavar="NAME", help="Take only such work. Repeatable."
)
@click.option(
    "--lease-seconds",
    type=click.FloatRange(1, 3600),
    default=30,
    show_default=True,
    help="How long work stays with a runner that has fallen silent.",
)
@click.option("--until-idle", is_flag=True, help="Exit when nothing is running here and no work is ready.")
@click.option(
    "--max-quick-failures",
    type=click.IntRange(0),
    default=DEFAULT_LIMIT,
    show_default=True,
    help=f"Exit after this many failures in a row, each within {QUICK_SECONDS} seconds. 0 is never.",
)
@click.argument("command", nargs=-1, required=True)
def runner(
    jobs: int,
    group: UUID | None,
    agent_types: tuple[str, ...],
    lease_seconds: float,
    until_idle: bool,
    max_quick_failures: int,
    command: tuple[str, ...],
) -> None:
    """Take ready work, and run COMMAND once for each attempt.

    The program gets its prompt on standard input, and FANBOARD_URL, FANBOARD_TOKEN, FANBOARD_SESSION,
    FANBOARD_GOAL and FANBOARD_MCP_CONFIG. An argument that is exactly {prompt}, {prompt_file}, {mcp_config}
    or {codex_mcp} is filled in. Exit status 0 completes the task, and any other fails the attempt.

    \b
    fanboard runner -j 4 -- claude -p --mcp-config {mcp_config} --allowedTools mcp__fanboard
    fanboard runner -j 4 -- codex exec -c {codex_mcp} -
    """
    import asyncio

    from fanboard.harness.runner.runner import Terms

    terms = Terms(command, jobs, group, agent_types or None, lease_seconds, until_idle, max_quick_failures)
    asyncio.run(_run(terms))


async def _run(terms: "Terms") -> None:
    import asyncio

    from fanboard.client import AsyncClient
    from fanboard.harness.runner.runner import Runner

    async with AsyncClient() as client:
        running = Runner(client, terms, _log)
        for number in stop_signals():
            asyncio.get_running_loop().add_signal_handler(number, running.stop)
        await running.run()


def _log(line: str) -> None:
    with suppress(OSError):  # A closed terminal must not keep work from being handed back.
        say(line)
