"""Recording an event for the webhooks that want it. It is committed, or lost, with the change itself."""

from typing import Any
from uuid import UUID, uuid4

from pydantic_core import to_jsonable_python
from sqlalchemy import any_, bindparam, insert, select, update

from fanboard_domain.board.evidence import excerpt
from fanboard_domain.webhooks.webhooks import REASON_CHARS, WebhookEvent
from fanboard_secrets.masking import mask_secrets
from store.db.transaction import Transaction
from store.webhooks.tables import Webhook, WebhookMessage

_OF_TENANT = select(Webhook.id).where(Webhook.tenant_id == bindparam("tenant"))
_WANTING = _OF_TENANT.where(bindparam("event") == any_(Webhook.events), ~Webhook.disabled)


def record(
    txn: Transaction,
    tenant_id: UUID,
    event: WebhookEvent,
    data: dict[str, Any],
    *,
    reason: str | None = None,
    session_id: UUID | None = None,
) -> None:
    """`reason` is what the session said, or what its runner said of it."""
    webhook_ids = txn.connection.scalars(_WANTING, {"tenant": tenant_id, "event": event.value}).all()
    if not webhook_ids:
        return
    message = {
        "type": event,
        "data": to_jsonable_python(data),
        "reason": reason and excerpt(mask_secrets(reason), REASON_CHARS),
        "session_id": session_id,
        "due_at": txn.now,
        "created_at": txn.now,
    }
    rows = [{"id": uuid4(), "webhook_id": webhook_id, **message} for webhook_id in webhook_ids]
    txn.connection.execute(insert(WebhookMessage), rows)
    txn.effects.webhooks_to_send.update(webhook_ids)


def forget_session(txn: Transaction, tenant_id: UUID, session_id: UUID) -> None:
    """Its messages are still sent, without its words."""
    quoting = WebhookMessage.webhook_id.in_(_OF_TENANT) & (WebhookMessage.session_id == session_id)
    txn.connection.execute(update(WebhookMessage).where(quoting).values(reason=None), {"tenant": tenant_id})
