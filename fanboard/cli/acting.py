"""Which session a command acts as."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from fanboard_domain.routes import Route

if TYPE_CHECKING:
    from fanboard.client import Client, Session
    from fanboard.client.plain import PlainSession

# Someone is waiting at the terminal, and can run the command again.
_RETRY_SECONDS = 10

session_option = click.option(
    "--session",
    "-s",
    "session_id",
    metavar="ID",
    envvar="FANBOARD_SESSION",
    show_envvar=True,
    help="The session to act as. With FANBOARD_TOKEN set, the token's own.",
)


def open_client() -> "Client":
    from fanboard.client import Client

    return Client(retry_seconds=_RETRY_SECONDS)


@contextmanager
def acting_as(session_id: str | None) -> Iterator["Session"]:
    with open_client() as client:
        yield client.session(session_id) if session_id else client.own_session()


@contextmanager
def plainly_as(session_id: str | None) -> Iterator["PlainSession"]:
    """Like `acting_as`, but with plain JSON, which spares a quick command the loading of the models."""
    from fanboard.client.plain import PlainSession, connect

    with connect(_RETRY_SECONDS) as (endpoint, http):
        yield PlainSession(endpoint, http, session_id)


def ask_plainly(route: Route, **arguments: Any) -> Any:
    """For an operation that is no session's."""
    from fanboard.client.plain import connect
    from fanboard.client.steps import run_blocking

    with connect(_RETRY_SECONDS) as (endpoint, http):
        return run_blocking(endpoint.ask(route, **arguments), http)
