"""The tables of webhooks, and of the messages that have yet to reach them."""

from datetime import datetime
from uuid import UUID

from sqlalchemy import ARRAY, ForeignKey, Identity, Index, Text
from sqlalchemy.orm import Mapped, mapped_column

from store.db.tables import Base, Counter, Flag, Json, Key, Stamp


class Webhook(Base):
    __tablename__ = "webhooks"

    id: Mapped[Key]
    tenant_id: Mapped[UUID] = mapped_column(ForeignKey("tenants.id", ondelete="CASCADE"), index=True)
    url: Mapped[str]
    secret: Mapped[str]
    events: Mapped[list[str]] = mapped_column(ARRAY(Text))
    disabled: Mapped[Flag]
    # No one else sends before then: a worker has a message in hand, or the receiver asked for a pause.
    busy_until: Mapped[Stamp]
    given_up: Mapped[Counter]
    delivered_at: Mapped[datetime | None]
    # Why the latest try failed, if it did.
    error: Mapped[str | None]
    created_at: Mapped[Stamp]


class WebhookMessage(Base):
    """Written by the transaction that it tells of, and deleted once it is delivered or given up."""

    __tablename__ = "webhook_messages"
    __table_args__ = (Index(None, "webhook_id", "due_at", "position"),)

    id: Mapped[Key]
    position: Mapped[int] = mapped_column(Identity())
    webhook_id: Mapped[UUID] = mapped_column(ForeignKey("webhooks.id", ondelete="CASCADE"))
    type: Mapped[str]
    data: Mapped[Json]
    # The only text of an agent's in a message, and the session that it is deleted with.
    reason: Mapped[str | None]
    session_id: Mapped[UUID | None]
    tries: Mapped[Counter]
    due_at: Mapped[datetime]
    created_at: Mapped[datetime]
