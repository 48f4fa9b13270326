"""What the operator does with webhooks. No route leads here, so no caller chooses an address."""

from collections.abc import Collection
from uuid import UUID, uuid4

from pydantic import SecretStr
from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from fanboard_domain.errors import NotFound, Unavailable
from fanboard_domain.webhooks import webhooks as domain
from fanboard_domain.webhooks.webhooks import TEST_EVENT, WebhookEvent
from store.tenants.encryption import decrypt, encrypt
from store.webhooks.tables import Webhook, WebhookMessage

_WAITING = select(func.count()).where(WebhookMessage.webhook_id == Webhook.id).scalar_subquery()


def add(
    connection: Connection, tenant_id: UUID, url: str, events: Collection[str], keys: SecretStr | None
) -> tuple[UUID, str]:
    """Gives its id and its secret. With no `events` it gets all that there are now."""
    webhook_id, secret = uuid4(), domain.new_secret()
    wanted = [event for event in WebhookEvent if event in events or not events]
    columns = {"url": domain.read_url(url), "secret": encrypt(secret, keys), "events": wanted}
    connection.execute(insert(Webhook).values(id=webhook_id, tenant_id=tenant_id, **columns))
    return webhook_id, secret


def list_webhooks(connection: Connection, tenant_id: UUID) -> list[domain.Webhook]:
    listed = select(Webhook, _WAITING.label("waiting")).where(Webhook.tenant_id == tenant_id)
    rows = connection.execute(listed.order_by(Webhook.created_at)).mappings()
    return [domain.Webhook.model_validate(dict(row)) for row in rows]


def remove(connection: Connection, tenant_id: UUID, webhook_id: UUID) -> None:
    connection.execute(delete(Webhook).where(_existing(connection, tenant_id, webhook_id)))


def retry(connection: Connection, tenant_id: UUID, webhook_id: UUID) -> int:
    """Enable it, and make its messages due at once, in their first order. Says how many there are."""
    _enable(connection, tenant_id, webhook_id)
    waiting = update(WebhookMessage).where(WebhookMessage.webhook_id == webhook_id)
    return connection.execute(waiting.values(due_at=WebhookMessage.created_at)).rowcount


def send_test(connection: Connection, tenant_id: UUID, webhook_id: UUID) -> None:
    _enable(connection, tenant_id, webhook_id)
    message = {"type": TEST_EVENT, "data": {}, "due_at": func.now(), "created_at": func.now()}
    connection.execute(insert(WebhookMessage).values(id=uuid4(), webhook_id=webhook_id, **message))


def encrypt_all(connection: Connection, keys: SecretStr) -> list[UUID]:
    """Put every secret under the first key. Returns the webhooks whose secrets none of the keys opens."""
    unreadable = []
    for webhook_id, stored in connection.execute(select(Webhook.id, Webhook.secret)).all():
        try:
            secret = encrypt(decrypt(stored, keys), keys)
        except Unavailable:
            unreadable.append(webhook_id)
        else:
            connection.execute(update(Webhook).where(Webhook.id == webhook_id).values(secret=secret))
    return unreadable


def _enable(connection: Connection, tenant_id: UUID, webhook_id: UUID) -> None:
    this = update(Webhook).where(_existing(connection, tenant_id, webhook_id))
    connection.execute(this.values(disabled=False, busy_until=func.now()))


def _existing(connection: Connection, tenant_id: UUID, webhook_id: UUID) -> ColumnElement[bool]:
    this = (Webhook.id == webhook_id) & (Webhook.tenant_id == tenant_id)
    if connection.scalar(select(Webhook.id).where(this)) is None:
        raise NotFound(f"This tenant has no webhook {webhook_id}. See `fanboard webhook list`.")
    return this
