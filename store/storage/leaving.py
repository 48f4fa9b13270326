"""Exporting a tenant, and deleting it."""

import json
from collections.abc import Iterator
from uuid import UUID

from sqlalchemy import JSON, Connection, Text, cast, delete, func, select

from store.db.schema import current_revision
from store.db.tables import Board, Credential, Tenant
from store.ledger.tables import Document
from store.schedules.tables import Schedule
from store.storage.ownership import owned_by, tables

# Indexes of other tables, and answers that are kept only for repeats.
_NOT_EXPORTED = {"note_terms", "ledger_search", "mutation_replies", "requests", "ledger_requests"}
_SECRETS = {
    "tenants.summary_api_key",
    "tenants.summary_options",
    "credentials.digest",
    "webhooks.secret",
    "webhooks.url",
}


def export(connection: Connection, tenant_id: UUID) -> Iterator[str]:
    """Lines of JSON: a header, and then `{"table", "row"}`. Give it a connection that sees one moment."""
    name, now = connection.execute(select(Tenant.name, func.now()).where(Tenant.id == tenant_id)).one()
    yield json.dumps({"tenant": name, "schema": current_revision(connection), "exported_at": now.isoformat()})
    for table in (table for table in tables() if table.name not in _NOT_EXPORTED):
        columns = [
            cast(column, JSON).label(column.name) if isinstance(column.type, Document) else column
            for column in table.c
            if str(column) not in _SECRETS
        ]
        rows = select(*columns).where(owned_by(tenant_id, table)).order_by(*table.primary_key).subquery()
        as_json = select(cast(func.row_to_json(rows.table_valued()), Text)).execution_options(yield_per=100)
        with connection.execute(as_json) as found:
            yield from (f'{{"table":"{table.name}","row":{row}}}' for row in found.scalars())


def shut_out(connection: Connection, tenant_id: UUID) -> None:
    """Commit this before `delete_tenant`, so that no caller and no schedule adds to what is being deleted."""
    for table in (Credential, Schedule):
        connection.execute(delete(table).where(table.tenant_id == tenant_id))


def delete_tenant(connection: Connection, tenant_id: UUID) -> int:
    """Gives how many rows went. The locks let the writes that are under way finish first."""
    connection.execute(select(Tenant.id).where(Tenant.id == tenant_id).with_for_update())
    connection.execute(select(Board.id).where(Board.tenant_id == tenant_id).with_for_update())
    return sum(
        connection.execute(delete(table).where(owned_by(tenant_id, table))).rowcount
        for table in reversed(tables())
    )
