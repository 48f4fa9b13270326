"""The table of schedules."""

from datetime import datetime
from uuid import UUID

from sqlalchemy.orm import Mapped, mapped_column

from store.db.tables import Base, Json, TenantId


class Schedule(Base):
    """A run starts only under this row's lock."""

    __tablename__ = "schedules"

    tenant_id: Mapped[TenantId] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    cron: Mapped[str]
    zone: Mapped[str]
    job: Mapped[Json]
    # Copied from the job, so that a listing need not read megabytes.
    tasks: Mapped[int]
    needs_check: Mapped[bool]
    merge_into: Mapped[str | None]
    # It stays in the past until that run has started, however many more times go by.
    next_at: Mapped[datetime] = mapped_column(index=True)
    error: Mapped[str | None]
    failed_at: Mapped[datetime | None]
    last_group_id: Mapped[UUID | None]
    last_started_at: Mapped[datetime | None]
