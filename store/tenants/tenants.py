"""Tenants, and the token cap that the operator sets for each."""

from uuid import UUID, uuid4

from sqlalchemy import Connection, bindparam, select, update
from sqlalchemy.dialects.postgresql import insert

from fanboard_domain.errors import Conflict, Invalid, NotFound
from store.db.tables import Tenant
from store.storage.tables import Quota

_LOCK = select(Tenant.id).where(Tenant.id == bindparam("id")).with_for_update(key_share=True)


def lock_tenant(connection: Connection, tenant_id: UUID) -> None:
    """Serialise the writes to a tenant's ledger. Take it before any board's lock, never after."""
    connection.execute(_LOCK, {"id": tenant_id})


def create_tenant(connection: Connection, name: str, *, exist_ok: bool = False) -> UUID:
    if not name.strip() or len(name) > 200 or not name.isprintable():
        raise Invalid("A tenant's name is 1 to 200 printable characters.")
    created = connection.scalar(
        insert(Tenant).values(id=uuid4(), name=name).on_conflict_do_nothing().returning(Tenant.id)
    )
    if created is None and not exist_ok:
        raise Conflict(
            f"Tenant {name!r} exists. `fanboard key create ACTOR --tenant NAME` gives it a new key."
        )
    return created or find_tenant(connection, name)


def find_tenant(connection: Connection, name: str | None) -> UUID:
    """With no name, the only tenant, or else the one called `default`."""
    if name is None and len(only := connection.scalars(select(Tenant.id).limit(2)).all()) == 1:
        return only[0]
    found = connection.scalar(select(Tenant.id).where(Tenant.name == ("default" if name is None else name)))
    if found is None:
        what = f"There is no tenant {name!r}." if name is not None else "Name a tenant with --tenant."
        raise NotFound(f"{what} See `fanboard tenant list`, or make one with `fanboard tenant create NAME`.")
    return found


def list_tenants(connection: Connection) -> list[dict[str, object]]:
    shown = select(
        Tenant.name,
        Tenant.summary_model,
        Tenant.summary_api_base,
        Tenant.daily_token_cap,
        Tenant.retention,
        Tenant.artifact_retention,
        Quota.bytes.label("quota_bytes"),
        Quota.stored_bytes,
    ).outerjoin(Quota)
    return [dict(row) for row in connection.execute(shown.order_by(Tenant.name)).mappings()]


def set_token_cap(connection: Connection, tenant_id: UUID, tokens: int | None) -> None:
    connection.execute(update(Tenant).where(Tenant.id == tenant_id).values(daily_token_cap=tokens))
