"""The operator's commands for webhooks. They go straight to the database."""

from datetime import UTC
from uuid import UUID

import click

from fanboard.cli.ledger.access import tenant_option
from fanboard.cli.operator.database import for_tenant
from fanboard.cli.output import json_option, say, say_json, show
from fanboard.home import home
from fanboard.local import encryption_key
from fanboard_domain.webhooks.webhooks import Webhook, WebhookEvent

_id_argument = click.argument("webhook_id", metavar="ID", type=click.UUID)


@click.group()
def webhook() -> None:
    """Tell another system of blocked, failed and finished work."""


@webhook.command("add")
@click.argument("url")
@click.option(
    "--event",
    "events",
    type=click.Choice([event.value for event in WebhookEvent]),
    multiple=True,
    help="Send only this; repeatable.  [default: all]",
)
@tenant_option
def add(url: str, events: tuple[str, ...], tenant: str | None) -> None:
    """Send a tenant's events to URL. Prints the secret that signs them, which is shown only this once."""
    from store.webhooks import webhooks

    keys = encryption_key.find(home())
    webhook_id, secret = for_tenant(
        tenant, lambda db, tenant_id: webhooks.add(db, tenant_id, url, events, keys)
    )
    say_json({"id": webhook_id, "secret": secret})


@webhook.command("list")
@tenant_option
@json_option
def list_webhooks(tenant: str | None, as_json: bool) -> None:
    """Each webhook, and how its deliveries are going."""
    from store.webhooks import webhooks

    found = for_tenant(tenant, webhooks.list_webhooks)
    show(found, "\n".join(map(_describe, found)) or "No webhooks.", as_json)


@webhook.command("test")
@_id_argument
@tenant_option
def test(webhook_id: UUID, tenant: str | None) -> None:
    """Have a worker send it a `webhook.test` message."""
    from store.webhooks import webhooks

    for_tenant(tenant, lambda db, tenant_id: webhooks.send_test(db, tenant_id, webhook_id))
    say("A worker sends it within a few seconds. `fanboard webhook list` then shows how it went.")


@webhook.command("retry")
@_id_argument
@tenant_option
def retry(webhook_id: UUID, tenant: str | None) -> None:
    """Send its waiting messages now, and enable it if it was disabled."""
    from store.webhooks import webhooks

    count = for_tenant(tenant, lambda db, tenant_id: webhooks.retry(db, tenant_id, webhook_id))
    say(f"It is enabled. Messages now due: {count}.")


@webhook.command("remove")
@_id_argument
@tenant_option
def remove(webhook_id: UUID, tenant: str | None) -> None:
    """Remove it, with its waiting messages."""
    from store.webhooks import webhooks

    for_tenant(tenant, lambda db, tenant_id: webhooks.remove(db, tenant_id, webhook_id))
    say(f"Removed {webhook_id}.")


def _describe(each: Webhook) -> str:
    last = f"{each.delivered_at.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC" if each.delivered_at else "never"
    lines = [
        f"{each.id}  {each.url}{'  (disabled)' if each.disabled else ''}",
        f"  {', '.join(each.events)}",
        f"  {each.waiting} waiting, {each.given_up} given up, last delivery: {last}",
    ]
    return "\n".join([*lines, f"  The last try failed. {each.error}"] if each.error else lines)
