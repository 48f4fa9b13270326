"""Erasing a secret from every text that a tenant stores, the ledger included, with a record of it."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any
from uuid import UUID

from sqlalchemy import (
    ARRAY,
    JSON,
    Column,
    ColumnElement,
    Connection,
    Text,
    and_,
    any_,
    cast,
    delete,
    func,
    insert,
    literal,
    select,
    update,
)

from fanboard_domain.board.terms import terms_of
from fanboard_domain.erasing import Secrets
from fanboard_domain.errors import Invalid
from store.board.tables import NoteTerm, TopicNote
from store.db.tables import Credential, Note, Tenant
from store.ledger.search import like_pattern, replace_in_search
from store.ledger.tables import ArtifactRow, Document
from store.storage.ownership import owned_by, tables
from store.storage.tables import Erasure
from store.webhooks.tables import Webhook

_Column = Column[Any]

# Things are found by these, so they are never rewritten. Nor is a primary key.
_NAMES = {
    *("id", "name", "actor", "topic", "label", "writer_label", "agent_type", "digest", "fingerprint"),
    *("ref", "ref_provider", "ref_session_id", "cron", "zone"),
}
_THE_OPERATORS_OWN = {Tenant.__tablename__, Credential.__tablename__, Webhook.__tablename__}
_JSON_IN_TEXT = {"requests.result", "attempts.reply"}
# It lets the ledger's triggers pass an update, for this transaction alone.
_ERASING = select(func.set_config("fanboard.erasing", "on", True))


def find(connection: Connection, tenant_id: UUID, secrets: Secrets) -> dict[str, int]:
    """How many rows hold a secret, by table and column."""
    counts = {
        str(column): connection.scalar(select(func.count()).where(_holds(tenant_id, column, secrets)))
        for column in _text_columns()
    }
    return {place: count for place, count in counts.items() if count}


def erase(
    connection: Connection, tenant_id: UUID, secrets: Secrets, actor: str, reason: str
) -> dict[str, int]:
    """Gives what it changed, as `find` does."""
    if not reason.strip() or not reason.isprintable() or len(reason) > 1000:
        raise Invalid("The reason is 1 to 1,000 printable characters.")
    if secrets.erased_from(reason) != reason:
        raise Invalid("The reason is kept, so it must not quote the secret.")
    # Searching takes long, so it comes before any row is locked.
    found = [
        (column, key)
        for column in _text_columns()
        if not (column.primary_key or column.name in _NAMES or column.table.name in _THE_OPERATORS_OWN)
        for key in connection.execute(
            select(*column.table.primary_key).where(_holds(tenant_id, column, secrets))
        )
    ]
    connection.execute(_ERASING)
    changed = [(column, key) for column, key in found if _rewrite(connection, column, key, secrets)]
    for table, key in {(column.table, key[0]) for column, key in changed}:
        if table is ArtifactRow.__table__:
            replace_in_search(connection, tenant_id, key, secrets.masks)
        elif table in (Note.__table__, TopicNote.__table__):
            _drop_terms(connection, key)
    counts = dict(Counter(str(column) for column, _ in changed))
    connection.execute(insert(Erasure).values(tenant_id=tenant_id, actor=actor, reason=reason, rows=counts))
    return counts


def list_erasures(connection: Connection, tenant_id: UUID) -> list[dict[str, Any]]:
    shown = select(Erasure.erased_at, Erasure.actor, Erasure.reason, Erasure.rows)
    return [
        dict(row)
        for row in connection.execute(
            shown.where(Erasure.tenant_id == tenant_id).order_by(Erasure.id)
        ).mappings()
    ]


def _text_columns() -> Iterator[_Column]:
    for column in (column for table in tables() for column in table.c):
        kind = column.type.item_type if isinstance(column.type, ARRAY) else column.type
        if isinstance(kind, Text | JSON | Document):
            yield column


def _as_text(column: _Column) -> ColumnElement[str]:
    return cast(func.to_json(column) if isinstance(column.type, ARRAY) else column, Text)


def _holds(tenant_id: UUID, column: _Column, secrets: Secrets) -> ColumnElement[bool]:
    owned = owned_by(tenant_id, column.table)
    patterns = [like_pattern(spelling) for spelling in secrets.masks]
    return owned & _as_text(column).like(any_(literal(patterns, ARRAY(Text))))


def _rewrite(connection: Connection, column: _Column, key: Sequence[Any], secrets: Secrets) -> bool:
    table = column.table
    this = and_(*(part == value for part, value in zip(table.primary_key, key, strict=True)))
    stored = connection.scalar(select(_as_text(column)).where(this).with_for_update(key_share=True))
    is_plain = isinstance(column.type, Text) and str(column) not in _JSON_IN_TEXT
    if (
        stored is None
        or (clean := (secrets.erased_from if is_plain else secrets.erased_from_json)(stored)) == stored
    ):
        return False
    value = json.loads(clean) if isinstance(column.type, ARRAY) else cast(literal(clean, Text), column.type)
    # A column that counts updates stays, or a subtask would be news to its spawner again.
    unchanged = {other: other for other in table.c if other.onupdate}
    connection.execute(update(table).where(this).values({column: value, **unchanged}))
    return True


def _drop_terms(connection: Connection, note_id: int) -> None:
    """The index of a rolling board holds a note's words."""
    texts = select(func.concat_ws(" ", Note.content, Note.key)).where(Note.id == note_id)
    texts_now = connection.scalars(texts.union(select(TopicNote.content).where(TopicNote.id == note_id)))
    terms = {term for text in texts_now for term in terms_of(text)}
    connection.execute(delete(NoteTerm).where(NoteTerm.note_id == note_id, NoteTerm.term.not_in(terms)))
