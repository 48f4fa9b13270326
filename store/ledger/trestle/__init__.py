"""Bringing a Trestle SQLite file into a tenant's ledger."""

from collections.abc import Callable
from pathlib import Path
from uuid import UUID

from sqlalchemy import Engine, func, select

from fanboard_domain.errors import Invalid
from fanboard_domain.ledger.records import LEGACY_ACTOR
from store.ledger.context import LedgerContext
from store.ledger.embedded import own_transaction
from store.ledger.trestle import current, legacy
from store.ledger.trestle.merge import Merge, Tally
from store.ledger.trestle.source import open_source
from store.tenants.tenants import lock_tenant

# Plans are made while the tables are small, and would go on scanning them as this transaction fills them.
_USE_INDEXES = select(func.set_config("enable_seqscan", "off", True))


def import_file(
    engine: Engine, tenant_id: UUID, path: Path, on_row: Callable[[], object] = lambda: None
) -> dict[str, Tally]:
    """All of the file or none of it. Raises `Invalid` for a malformed row and `Conflict` for a clash."""
    with open_source(path) as source, own_transaction(engine) as connection:
        lock_tenant(connection, tenant_id)
        connection.execute(_USE_INDEXES)
        ledger = LedgerContext(connection, tenant_id, LEGACY_ACTOR)
        if source.has(current.VERSION_TABLE):
            entries = current.read(source)
        elif any(source.has(table) for table in legacy.TABLES):
            entries = legacy.read(source, imported_at=ledger.now)
        else:
            raise Invalid(
                f"{path} has neither Trestle's {current.VERSION_TABLE} table nor its legacy tables."
            )
        merge = Merge(ledger)
        for entry in entries:
            merge.take(entry)
            on_row()
        return merge.finish()
