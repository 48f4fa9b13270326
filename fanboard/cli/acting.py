"""Which session a command acts as."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from fanboard.client import Client, Session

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
