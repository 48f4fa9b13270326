"""The tables of quotas and of erasures."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from store.db.tables import Base, Json, Serial, Stamp, TenantId


class Quota(Base):
    """Apart from the tenant's row, which is the ledger's lock."""

    __tablename__ = "quotas"

    tenant_id: Mapped[TenantId] = mapped_column(primary_key=True)
    bytes: Mapped[int]
    stored_bytes: Mapped[int]
    # When the latest measurement began, and the earliest that the next may.
    measured_at: Mapped[datetime]
    measure_at: Mapped[datetime]


class Erasure(Base):
    """That a secret was erased. It holds no hash of it, since a weak one could be guessed from that."""

    __tablename__ = "erasures"

    id: Mapped[Serial]
    tenant_id: Mapped[TenantId]
    actor: Mapped[str]
    reason: Mapped[str]
    # How many were changed, by table and column.
    rows: Mapped[Json]
    erased_at: Mapped[Stamp]
