"""A tenant's own summary model. Its key and its options, which may hold credentials, are stored encrypted."""

import json
from typing import Any
from uuid import UUID

from pydantic import SecretStr
from sqlalchemy import JSON, Connection, Row, func, select, table, update

from fanboard_domain.board.verdicts import SummaryModel
from fanboard_domain.errors import Unavailable
from store.db.tables import Tenant
from store.tenants.encryption import decrypt, encrypt, is_encrypted
from store.webhooks.tables import Webhook

COLUMNS = (Tenant.summary_model, Tenant.summary_api_base, Tenant.summary_api_key, Tenant.summary_options)
_ALL = select(Tenant.id, Tenant.name, *COLUMNS).where(Tenant.summary_model.is_not(None)).order_by(Tenant.name)


def set_model(
    connection: Connection, tenant_id: UUID, model: SummaryModel | None, keys: SecretStr | None = None
) -> None:
    """All of a model changes together, so a key never follows a tenant to another endpoint."""
    options = model.options if model else None
    connection.execute(
        update(Tenant)
        .where(Tenant.id == tenant_id)
        .values(
            summary_model=model and model.name,
            summary_api_base=model and model.api_base,
            summary_api_key=encrypt(model.api_key.get_secret_value(), keys)
            if model and model.api_key
            else None,
            summary_options=encrypt(json.dumps(options), keys) if options else options,
        )
    )


def model_in(row: Row[*tuple[Any, ...]], keys: SecretStr | None) -> SummaryModel | None:
    """`row` has the `COLUMNS`."""
    if row.summary_model is None:
        return None
    api_key, options = row.summary_api_key, row.summary_options
    return SummaryModel(
        name=row.summary_model,
        api_base=row.summary_api_base,
        api_key=SecretStr(decrypt(api_key, keys)) if api_key else None,
        options=json.loads(decrypt(options, keys)) if is_encrypted(options) else options or {},
    )


def tenants_in_the_clear(connection: Connection) -> list[str]:
    """The names of those that have a secret which is not encrypted, of a model or a webhook."""
    secrets = [(row.name, secret) for row in connection.execute(_ALL) for secret in _secrets(row)]
    secrets += connection.execute(select(Tenant.name, Webhook.secret).join_from(Webhook, Tenant))
    return sorted({name for name, secret in secrets if not is_encrypted(secret)})


def has_encrypted_secrets(connection: Connection) -> bool:
    """Of a model or a webhook. It names no column, since a backup may be of any release's schema."""
    names = [name for name in ("tenants", "webhooks") if connection.scalar(select(func.to_regclass(name)))]
    whole_rows = (select(func.to_jsonb(table(name).table_valued(), type_=JSON)) for name in names)
    rows = (row for each in whole_rows for row in connection.scalars(each).all())
    return any(is_encrypted(value) for row in rows for value in row.values())


def encrypt_all(connection: Connection, keys: SecretStr) -> list[str]:
    """Put every secret under the first key. Returns the tenants whose secrets none of the keys opens."""
    unreadable = []
    for row in connection.execute(_ALL.with_for_update(key_share=True)).all():
        try:
            if _secrets(row):
                set_model(connection, row.id, model_in(row, keys), keys)
        except Unavailable:
            unreadable.append(row.name)
    return unreadable


def _secrets(row: Row[*tuple[Any, ...]]) -> list[object]:
    return [secret for secret in (row.summary_api_key, row.summary_options) if secret]
