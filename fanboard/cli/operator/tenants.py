"""The operator's commands for tenants and keys. They go straight to the database."""

import sys
from datetime import UTC, timedelta
from typing import TYPE_CHECKING, TextIO

import click
from pydantic import SecretStr

from fanboard.cli.ledger.access import tenant_option
from fanboard.cli.operator import storage
from fanboard.cli.operator.database import for_tenant, transact
from fanboard.cli.operator.durations import Duration
from fanboard.cli.output import json_option, say, say_json, show
from fanboard.home import home, local_actor
from fanboard.local import encryption_key
from fanboard_domain.board.verdicts import SummaryModel, require_supported
from fanboard_domain.credentials import Role

if TYPE_CHECKING:
    from store.db.engine import Connection


@click.group(commands=storage.TENANT_COMMANDS)
def tenant() -> None:
    """Make tenants, set their models and limits, and export or delete them."""


@click.group()
def key() -> None:
    """Make, list and revoke API keys."""


@tenant.command("create")
@click.argument("name")
@click.option("--actor", help="Who the first key is.  [default: local:<your user name>]")
@click.option("--exist-ok", is_flag=True, help="If the tenant exists, just give it another key.")
def create_tenant(name: str, actor: str | None, exist_ok: bool) -> None:
    """Make a tenant and print its first API key, which is shown only this once."""
    from store.tenants import credentials, tenants

    def create(connection: "Connection") -> str:
        tenant_id = tenants.create_tenant(connection, name, exist_ok=exist_ok)
        return credentials.create_key(connection, tenant_id, actor or local_actor())

    say_json({"tenant": name, "api_key": transact(create)})


@tenant.command("list")
@json_option
def list_tenants(as_json: bool) -> None:
    """Each tenant's model, daily cap, retention and quota."""
    from store.tenants import tenants

    rows = transact(tenants.list_tenants)
    lines = []
    for row in rows:
        cap = f", {row['daily_token_cap']} tokens a day" if row["daily_token_cap"] is not None else ""
        lines.append(
            f"{row['name']}: {row['summary_model'] or 'the default model'}{cap}{storage.limits_in_words(row)}"
        )
    show(rows, "\n".join(lines) or "No tenants.", as_json)


@tenant.command("set-model")
@click.argument("name")
@click.argument("model")
@click.option("--api-base", metavar="URL", help="The model's endpoint.")
@click.option(
    "--api-key",
    type=click.File(encoding="utf-8-sig"),
    metavar="FILE",
    help="A file with its key, or - for standard input.",
)
@click.option("--options", metavar="JSON", default="{}", help="Its options, or - for standard input.")
def set_model(name: str, model: str, api_base: str | None, api_key: TextIO | None, options: str) -> None:
    """Verify a tenant's notes with MODEL: any litellm name, or `default`."""
    from fanboard_domain.model_options import read_options
    from store.tenants import models

    require_supported(model)
    secret = SecretStr(api_key.read().strip()) if api_key else None
    read = read_options(sys.stdin.read() if options == "-" else options, "--options")
    given = SummaryModel(name=model, api_base=api_base, api_key=secret, options=read)
    chosen = None if model == "default" else given
    keys = encryption_key.find(home())
    for_tenant(name, lambda connection, tenant_id: models.set_model(connection, tenant_id, chosen, keys))
    say(f"{name} now uses {model if chosen else 'the default model'}.")


@tenant.command("set-cap")
@click.argument("name")
@click.argument("tokens", type=click.IntRange(0, 2**62), required=False)
def set_cap(name: str, tokens: int | None) -> None:
    """Limit a tenant's verifier tokens a day (UTC). Without TOKENS, lift the limit."""
    from store.tenants import tenants

    for_tenant(name, lambda connection, tenant_id: tenants.set_token_cap(connection, tenant_id, tokens))
    say(f"{name} now has {'no cap' if tokens is None else f'{tokens} tokens a day'}.")


@key.command("create")
@click.argument("actor")
@click.option(
    "--role",
    type=click.Choice([role.value for role in reversed(Role)]),
    default=Role.ADMIN.value,
    show_default=True,
    help="read changes nothing. runner also takes work and reports on it.",
)
@click.option("--expires", type=Duration(), help="Its life, such as 30d or 12h.  [default: no end]")
@tenant_option
def create_key(actor: str, role: str, expires: timedelta | None, tenant: str | None) -> None:
    """Print a new API key for ACTOR. It is shown only this once."""
    from store.tenants import credentials

    made = for_tenant(
        tenant,
        lambda connection, tenant_id: credentials.create_key(
            connection, tenant_id, actor, Role(role), expires
        ),
    )
    say_json({"actor": actor, "api_key": made, "role": role})


@key.command("list")
@tenant_option
@json_option
def list_keys(tenant: str | None, as_json: bool) -> None:
    """Each key's id, actor, role and expiry."""
    from store.tenants import credentials

    rows = for_tenant(tenant, credentials.list_keys)
    lines = []
    for row in rows:
        until = f", until {row['expires_at'].astimezone(UTC):%Y-%m-%d %H:%M} UTC" if row["expires_at"] else ""
        lines.append(f"{row['id']}  {row['status']:7}  {row['actor']}  ({row['role']}{until})")
    show(rows, "\n".join(lines), as_json)


@key.command("revoke")
@click.argument("which")
@tenant_option
def revoke_key(which: str, tenant: str | None) -> None:
    """Revoke a key, named by its id or its value, or all the keys of an actor."""
    from store.tenants import credentials

    count = for_tenant(
        tenant, lambda connection, tenant_id: credentials.revoke_keys(connection, tenant_id, which)
    )
    say(f"Revoked {count}.")
