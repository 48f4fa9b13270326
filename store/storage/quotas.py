"""A tenant's quota, and how much it stores. Adding up its rows takes a scan, so the sweeper does it."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from sqlalchemy import Connection, bindparam, delete, exists, func, literal, select, update
from sqlalchemy.dialects.postgresql import insert

from fanboard_domain.credentials import Caller
from fanboard_domain.errors import Conflict
from fanboard_domain.sizes import in_words
from store.db.tables import RequestRecord, Tenant
from store.ledger.keys import key_of
from store.ledger.tables import RequestRow
from store.storage.ownership import owned_by, tables
from store.storage.tables import Quota

# PostgreSQL's header of a row, and the pointer to it.
_ROW_BYTES = 28
# A tenant rests this many times as long as its measurement took, so a large one is measured less often.
_REST = 20
_LONGEST = timedelta(minutes=10)
_NOW = func.clock_timestamp()
_STANDING = select(Quota.bytes, Quota.stored_bytes, Quota.measured_at)
_OF_TENANT = _STANDING.where(Quota.tenant_id == bindparam("tenant"))

LIMITS = f"SET LOCAL statement_timeout = '{_LONGEST.seconds}s'"
"""For the transaction that measures."""


@dataclass(frozen=True, slots=True)
class Standing:
    quota_bytes: int
    stored_bytes: int
    measured_at: datetime

    def require_room(self, added_since: int = 0) -> None:
        if (stored := self.stored_bytes + added_since) >= self.quota_bytes:
            raise Conflict(
                f"This tenant stores about {in_words(stored)}, "
                f"and its quota is {in_words(self.quota_bytes)}. "
                "Delete sessions, or ask the operator for a shorter retention or a larger quota."
            )


def standing_of(connection: Connection, tenant_id: UUID) -> Standing | None:
    """None if it has no quota."""
    row = connection.execute(_OF_TENANT, {"tenant": tenant_id}).first()
    return Standing(*row) if row else None


def standings(connection: Connection) -> dict[str, Standing]:
    """By tenant's name."""
    return {
        name: Standing(*rest)
        for *rest, name in connection.execute(_STANDING.add_columns(Tenant.name).join(Tenant))
    }


def is_repeat(connection: Connection, caller: Caller, request_id: str, *, of_ledger: bool) -> bool:
    """A request that has taken effect must get its answer again, and not a refusal."""
    if of_ledger:
        recorded = RequestRow.key == key_of(caller.tenant_id, caller.actor, request_id)
    else:
        own = (RequestRecord.tenant_id == caller.tenant_id) & (RequestRecord.actor == caller.actor)
        recorded = own & (RequestRecord.request_id == request_id)
    return bool(connection.scalar(select(exists().where(recorded))))


def set_quota(connection: Connection, tenant_id: UUID, size: int | None) -> None:
    connection.execute(delete(Quota).where(Quota.tenant_id == tenant_id))
    if size is not None:
        unmeasured = {"stored_bytes": 0, "measured_at": _NOW, "measure_at": _NOW}
        connection.execute(insert(Quota).values(tenant_id=tenant_id, bytes=size, **unmeasured))


def take_due(connection: Connection, measured_before: datetime) -> UUID | None:
    """A tenant to measure. Other sweepers leave it alone meanwhile."""
    due = select(Quota.tenant_id).where(Quota.measure_at <= _NOW, Quota.measured_at < measured_before)
    first = due.order_by(Quota.measured_at).limit(1).with_for_update(skip_locked=True).correlate(None)
    taking = (
        update(Quota).where(Quota.tenant_id == first.scalar_subquery()).values(measure_at=_NOW + _LONGEST)
    )
    return connection.scalar(taking.returning(Quota.tenant_id))


def measure(connection: Connection, tenant_id: UUID) -> dict[str, int]:
    """Bytes by table, as stored: after compression, and without indexes. Its quota is told the sum."""
    sizes = {}
    for table in tables():
        # Column by column, since the size of a whole row would fetch its long values.
        row = sum((func.coalesce(func.pg_column_size(column), 0) for column in table.c), literal(_ROW_BYTES))
        sizes[table.name] = connection.scalar(select(func.sum(row)).where(owned_by(tenant_id, table))) or 0
    began = func.now()
    measured = {
        "stored_bytes": sum(sizes.values()),
        "measured_at": began,
        "measure_at": _NOW + (_NOW - began).self_group().op("*", precedence=100)(_REST),
    }
    connection.execute(update(Quota).where(Quota.tenant_id == tenant_id).values(measured))
    return sizes
