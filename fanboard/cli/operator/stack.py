"""The local stack's commands."""

import sys
from contextlib import suppress

import click

from fanboard.cli.output import json_option, plain, say, say_json
from fanboard.connection import Connection
from fanboard.home import home
from fanboard.local.ports import DEFAULT_PORT
from fanboard.local.state import State

_GREETING = """
Fanboard is ready.

  Dashboard  {url}/ui/#key={api_key}
  API        {url}
  MCP        {url}/mcp
  API key    in {home}/connection.json, where the CLI and the client find it
  Logs       {home}/logs

In another terminal, `fanboard --help` lists what you can do. Ctrl-C stops the stack and keeps its data.
"""


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=DEFAULT_PORT,
    show_default=True,
    help="The API's port on loopback. 0 takes any free one.",
)
@click.option("--parent", type=int, hidden=True, help="Stop when this parent process has ended.")
def up(port: int, parent: int | None) -> None:
    """Run the whole stack on this machine.

    It starts PostgreSQL, Redis, the API, a worker and beat, and keeps its data in $FANBOARD_HOME.
    FANBOARD_DATABASE_URL and FANBOARD_REDIS_URL each replace a private server with one of yours.
    """
    from fanboard.local.stack import run_stack

    run_stack(home(), port, _report, _greet, parent=parent)


@click.command()
@json_option
def status(as_json: bool) -> None:
    """List the local stack's processes."""
    state = State.read(home())
    running = [child for child in state.children if child.alive] if state else []
    if as_json:
        say_json([{"name": child.name, "pid": child.pid} for child in running])
        return
    if state and state.supervisor.alive:
        phase = "running" if (home() / "connection.json").exists() else "starting or stopping"
        say(f"The stack in {home()} is {phase}, supervised by process {state.supervisor.pid}.")
    elif running:
        say(f"The stack in {home()} has lost its supervisor. `fanboard up` replaces these processes.")
    else:
        say(f"No stack is running in {home()}. Start one with `fanboard up`.")
    for child in running:
        say(f"  {child.name:<10}{child.pid}")


def _report(progress: str) -> None:
    with suppress(OSError):  # The terminal may be gone, and the children must still be looked after.
        print(plain(progress), file=sys.stderr, flush=True)


def _greet(connection: Connection) -> None:
    say(_GREETING.format(url=connection.url, api_key=connection.api_key, home=home()))
