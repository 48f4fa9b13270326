"""`fanboard demo`."""

import shutil
import signal
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.parse import urlsplit
from uuid import UUID

import click

from fanboard.cli.output import say
from fanboard.connection import Connection
from fanboard.home import home
from fanboard.local.ports import DEFAULT_PORT, usual_port_or_any

_NEXT = """
What to try next{when}:

  {fanboard} share FACT "prices.py has no check for negative amounts" --session {session}
  {fanboard} follow --session {session}
  {fanboard} mission --help"""
_STOPPING = """
The stack stops now, and keeps its data. `{fanboard} demo --stay` would leave it running.
To see this fan-out, run `{up}` and open: {link}"""
_NO_VERDICT = """The demo stopped, because the model gave no verdict. {cause}

  The model and its key come from FANBOARD_SUMMARY_MODEL, FANBOARD_SUMMARY_API_KEY (or the provider's
  own variable) and FANBOARD_SUMMARY_API_BASE, as they are when the stack starts.
  `{fanboard} doctor` tries the model while `{fanboard} up` is running.
  The worker's log is {log}"""


@click.command()
@click.option(
    "--stay/--no-stay",
    default=lambda: sys.stdin.isatty() and sys.stdout.isatty(),
    help="Keep the stack up afterwards, until Ctrl-C.  [default: in a terminal]",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    help=f"The API's port, if the demo starts the stack.  [default: {DEFAULT_PORT}, or any if that is taken]",
)
def demo(stay: bool, port: int | None) -> None:
    """Play a small fan-out and a job through the real API, queue and model.

    It uses the local stack if one is running, and otherwise starts it. It exits with 1 if the model
    gives no verdict.
    """
    from fanboard.local.stack import running_already, running_stack

    with ExitStack() as cleanup:
        found = running_already(home())
        connection = found or cleanup.enter_context(
            running_stack(home(), port=usual_port_or_any() if port is None else port)
        )
        session, fanboard = _play(connection), _how_to_run()
        link = f"{connection.url}/ui/boards/{session}#key={connection.api_key}"
        when = "" if found else ", in another terminal" if stay else ", once the stack is up again"
        say(_NEXT.format(when=when, fanboard=fanboard, session=session))
        if not (found or stay):
            used = urlsplit(connection.url).port
            up = f"{fanboard} up" + ("" if used == DEFAULT_PORT else f" --port {used}")
            say(_STOPPING.format(fanboard=fanboard, up=up, link=link))
            return
        say(f"\nThis fan-out, live: {link}")
        if not found:
            say("\nThe stack stays up until you press Ctrl-C.")
            with suppress(KeyboardInterrupt):
                signal.pause()


def _play(connection: Connection) -> UUID:
    from fanboard.client import Client
    from fanboard.demo.cast import NoVerdict
    from fanboard.demo.job import catch_a_liar
    from fanboard.demo.story import play

    with Client(connection.url, connection.api_key) as client:
        try:
            session = play(client).id
        except NoVerdict as trouble:
            cause, log = _model_failure(connection) or trouble.detail, home() / "logs" / "verifier.log"
            raise click.ClickException(
                _NO_VERDICT.format(cause=cause, fanboard=_how_to_run(), log=log)
            ) from None
    catch_a_liar(connection)
    return session


def _model_failure(connection: Connection) -> str | None:
    """What the page's Verifier tile says. A rejection does not tell an agent why the model failed."""
    import httpx

    from fanboard_domain.operations import DASHBOARD_HEALTH

    bearer = {"Authorization": f"Bearer {connection.api_key}"}
    try:
        answer = httpx.get(connection.url + DASHBOARD_HEALTH.path, headers=bearer, trust_env=False)
        return DASHBOARD_HEALTH.result.model_validate_json(answer.content).model_failure
    except (httpx.HTTPError, ValueError):
        return None


def _how_to_run() -> str:
    """Under `make demo` the command is in .venv, which is not on the path."""
    script = Path(sys.argv[0])
    return "fanboard" if shutil.which("fanboard") or script.name != "fanboard" else str(script)
