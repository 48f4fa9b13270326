"""How a command reaches the ledger: straight in the database if the environment names one, else over HTTP."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from fanboard.distribution import require_whole
from fanboard.home import local_actor
from fanboard_domain.errors import Invalid
from fanboard_domain.ledger.envelope import parse_call
from fanboard_domain.settings import Settings

Ledger = Callable[[dict[str, Any]], Any]

tenant_option = click.option(
    "--tenant", metavar="NAME", help="The tenant, if the database has several. An API key has its own."
)


@contextmanager
def open_ledger(tenant: str | None) -> Iterator[Ledger]:
    """Give a function from an envelope to its result."""
    settings = Settings.read(os.environ)
    if settings.database_url:
        with _embedded(settings.require_database_url(), tenant) as ledger:
            yield ledger
    elif tenant is not None:
        raise Invalid("--tenant needs FANBOARD_DATABASE_URL. Over HTTP, the API key decides the tenant.")
    else:
        from fanboard.client import Client

        with Client() as client:
            yield client.coordination


@contextmanager
def _embedded(url: str, tenant: str | None) -> Iterator[Ledger]:
    require_whole("With FANBOARD_DATABASE_URL set, the ledger", "Or unset it, to use the ledger over HTTP.")
    from store.db.engine import connect
    from store.ledger.embedded import open_tenant, perform_alone

    engine = connect(url)
    try:
        tenant_id, actor = open_tenant(engine, tenant, create=False), local_actor()
        yield lambda envelope: perform_alone(engine, tenant_id, actor, parse_call(envelope))
    finally:
        engine.dispose()
