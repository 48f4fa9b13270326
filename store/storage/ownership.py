"""Which rows are a tenant's. Measuring, erasing, exporting and deleting go through every table by this."""

from functools import cache
from importlib import import_module
from pathlib import Path
from uuid import UUID

from sqlalchemy import ColumnElement, Table, select

from store.board.tables import NoteTerm, TopicNote
from store.db.tables import Base, Note, Pulse, Tenant, Version

_OF_THE_SERVICE = {Pulse.__tablename__, Version.__tablename__}


@cache
def tables() -> list[Table]:
    """All that hold tenants' rows. Each comes after those that it refers to."""
    for declaring in Path(__file__).parents[1].glob("*/tables.py"):
        import_module(f"store.{declaring.parent.name}.tables")
    owned = [table for table in Base.metadata.sorted_tables if table.name not in _OF_THE_SERVICE]
    return sorted(owned, key=lambda table: table is NoteTerm.__table__)  # It refers to notes with no key.


def owned_by(tenant_id: UUID, table: Table) -> ColumnElement[bool]:
    if table is Tenant.__table__:
        return Tenant.id == tenant_id
    if table is NoteTerm.__table__:
        on_boards = select(Note.id).where(owned_by(tenant_id, Base.metadata.tables[Note.__tablename__]))
        return NoteTerm.note_id.in_(
            on_boards.union(select(TopicNote.id).where(TopicNote.tenant_id == tenant_id))
        )
    if "tenant_id" in table.c:
        return table.c.tenant_id == tenant_id
    for column in table.c:
        for key in column.foreign_keys if not column.nullable else ():
            return column.in_(select(key.column).where(owned_by(tenant_id, key.column.table)))
    raise LookupError(f"Give {table.name} a tenant_id or a foreign key, so that its rows have an owner.")
