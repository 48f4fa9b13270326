"""`fanboard demo`."""

import shutil
import signal
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import click

from fanboard.cli.output import say
from fanboard.home import Connection, connection_file, home
from fanboard.local.ports import DEFAULT_PORT, free_port
from fanboard.local.state import State
from fanboard_domain.errors import FanboardError

_NEXT = """
What to try next{when}:

  {fanboard} share FACT "prices.py has no check for negative amounts" --session {session}
  {fanboard} follow --session {session}
  {fanboard} mission --help

This fan-out, live: {url}/ui/boards/{session}#key={api_key}"""


@click.command()
@click.option(
    "--stay/--no-stay",
    default=lambda: sys.stdin.isatty() and sys.stdout.isatty(),
    help="Keep the stack up afterwards, until Ctrl-C.  [default: in a terminal]",
)
def demo(stay: bool) -> None:
    """Play a small fan-out through the real API, queue and model.

    It uses the local stack if one is running, and otherwise starts it.
    """
    from fanboard.client import Client
    from fanboard.demo.story import play
    from fanboard.local.stack import running_stack

    with ExitStack() as cleanup:
        found = _running_already()
        connection = found or cleanup.enter_context(running_stack(home(), port=_port()))
        coordinator = play(cleanup.enter_context(Client(connection.url, connection.api_key)))

        fanboard = _how_to_run()
        when = ", in another terminal" if stay else f", once `{fanboard} up` has the stack running again"
        say(
            _NEXT.format(
                when="" if found else when, fanboard=fanboard, session=coordinator.id, **dict(connection)
            )
        )
        if stay and not found:
            say("\nThe stack stays up until you press Ctrl-C.")
            with suppress(KeyboardInterrupt):
                signal.pause()


def _running_already() -> Connection | None:
    state = State.read(home())
    if state and state.supervisor.alive and connection_file().exists():
        return Connection.model_validate_json(connection_file().read_bytes())
    return None


def _port() -> int:
    try:
        return free_port(DEFAULT_PORT)
    except FanboardError:
        return 0


def _how_to_run() -> str:
    """Under `make demo` the command is in .venv, which is not on the path."""
    script = Path(sys.argv[0])
    return "fanboard" if shutil.which("fanboard") or script.name != "fanboard" else str(script)
