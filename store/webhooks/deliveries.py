"""Sending a webhook's messages: one at a time, by one worker at a time, with no lock held meanwhile."""

import json
from dataclasses import dataclass, field
from datetime import UTC, timedelta
from uuid import UUID

from sqlalchemy import Connection, delete, exists, func, select, update

from fanboard_domain.webhooks.webhooks import ANSWER_SECONDS, GIVE_UP_AFTER, Failure, wait_after
from store.db.tables import Tenant
from store.db.transaction import Transaction
from store.webhooks.tables import Webhook, WebhookMessage

# If the worker dies, another takes the message up after this long.
_IN_HAND = timedelta(seconds=2 * ANSWER_SECONDS)
_NOW = func.statement_timestamp()
_DUE = (Webhook.busy_until <= _NOW) & exists().where(
    WebhookMessage.webhook_id == Webhook.id, WebhookMessage.due_at <= _NOW
)


@dataclass(frozen=True, slots=True)
class Delivery:
    """`secret` is as it is stored. `tries` counts this one."""

    webhook_id: UUID
    message_id: UUID
    url: str
    secret: str = field(repr=False)
    body: str
    tries: int


def due(connection: Connection) -> list[UUID]:
    return list(connection.scalars(select(Webhook.id).where(_DUE)))


def take_next(txn: Transaction, webhook_id: UUID) -> Delivery | None:
    """None if nothing is due, or if another worker is sending, which will then come to it."""
    taking = update(Webhook).where(Webhook.id == webhook_id, _DUE).values(busy_until=txn.now + _IN_HAND)
    webhook = txn.connection.execute(taking.returning(Webhook)).first()
    if webhook is None:
        return None
    waiting = select(WebhookMessage).where(WebhookMessage.webhook_id == webhook_id)
    first = waiting.order_by(WebhookMessage.due_at, WebhookMessage.position).limit(1)
    message = txn.connection.execute(first).first()
    if message is None:  # A worker that had stalled has just delivered it.
        return None
    tenant = txn.connection.scalar(select(Tenant.name).where(Tenant.id == webhook.tenant_id))
    data = {"tenant": tenant, **message.data} | ({"reason": message.reason} if message.reason else {})
    body = {"type": message.type, "timestamp": message.created_at.astimezone(UTC).isoformat(), "data": data}
    return Delivery(webhook_id, message.id, webhook.url, webhook.secret, json.dumps(body), message.tries + 1)


def settle(txn: Transaction, delivery: Delivery, failure: Failure | None) -> None:
    """Messages are given up only when their receiver fails, and never for their age alone."""
    connection, this_message = txn.connection, WebhookMessage.id == delivery.message_id
    this_webhook = update(Webhook).where(Webhook.id == delivery.webhook_id)
    if failure is None:
        connection.execute(this_webhook.values(busy_until=txn.now, delivered_at=txn.now, error=None))
        connection.execute(delete(WebhookMessage).where(this_message))
        return
    pause = txn.now + timedelta(seconds=failure.pause_seconds)
    connection.execute(this_webhook.values(busy_until=pause, error=failure.error, disabled=failure.is_gone))
    again = {"tries": delivery.tries, "due_at": txn.now + wait_after(delivery.tries)}
    connection.execute(update(WebhookMessage).where(this_message).values(again))
    lost = delete(WebhookMessage).where(WebhookMessage.webhook_id == delivery.webhook_id)
    if not failure.is_gone:
        lost = lost.where(WebhookMessage.created_at <= txn.now - GIVE_UP_AFTER)
    if count := connection.execute(lost).rowcount:
        connection.execute(this_webhook.values(given_up=Webhook.given_up + count))


def waiting_seconds(connection: Connection) -> dict[str, float]:
    """The age of the oldest message, or 0, for each tenant that has a webhook. By the tenant's name."""
    age = func.coalesce(func.extract("epoch", _NOW - func.min(WebhookMessage.created_at)), 0)
    ages = select(Tenant.name, age).select_from(Tenant).join(Webhook).outerjoin(WebhookMessage)
    return {name: float(seconds) for name, seconds in connection.execute(ages.group_by(Tenant.name))}
