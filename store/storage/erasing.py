"""Erasing a secret from every text that a tenant stores, the ledger included, with a record of it."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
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
    case,
    cast,
    delete,
    func,
    insert,
    literal,
    null,
    select,
    update,
)
from sqlalchemy.dialects.postgresql import aggregate_order_by

from fanboard_domain import binary_patches
from fanboard_domain.board.terms import terms_of
from fanboard_domain.erasing import Secrets
from fanboard_domain.errors import Invalid
from fanboard_domain.work.attempts import LOG_EVENT
from store.board.tables import NoteTerm, TopicNote
from store.db.tables import Base, Credential, Event, Note, Tenant
from store.ledger.search import like_pattern, replace_in_search
from store.ledger.tables import ArtifactRow, Document
from store.storage.ownership import owned_by, tables
from store.storage.tables import Erasure
from store.webhooks.tables import Webhook

_Column = Column[Any]
# A column, and a row's primary key.
_Cell = tuple[_Column, tuple[Any, ...]]

_EVENT_DATA = Base.metadata.tables[Event.__tablename__].c.data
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
    found = _found(connection, tenant_id, secrets, _pieces_of_logs(connection, tenant_id, secrets))
    return _counted(found)


def erase(
    connection: Connection, tenant_id: UUID, secrets: Secrets, actor: str, reason: str
) -> dict[str, int]:
    """Gives what it changed, as `find` does."""
    if not reason.strip() or not reason.isprintable() or len(reason) > 1000:
        raise Invalid("The reason is 1 to 1,000 printable characters.")
    if secrets.erased_from(reason) != reason:
        raise Invalid("The reason is kept, so it must not quote the secret.")
    # Searching takes long, so it comes before any row is locked.
    pieces = _pieces_of_logs(connection, tenant_id, secrets)
    found = _found(connection, tenant_id, secrets, pieces)
    connection.execute(_ERASING)
    for event_id, content in pieces.items():
        connection.execute(update(Event).where(Event.id == event_id).values(data={"content": content}))
    changed = [
        (column, key)
        for column, key in found
        if not (column.primary_key or column.name in _NAMES or column.table.name in _THE_OPERATORS_OWN)
        and ((column is _EVENT_DATA and key[0] in pieces) or _rewrite(connection, column, key, secrets))
    ]
    for table, key in {(column.table, key[0]) for column, key in changed}:
        if table is ArtifactRow.__table__:
            replace_in_search(connection, tenant_id, key, secrets.masks)
        elif table in (Note.__table__, TopicNote.__table__):
            _drop_terms(connection, key)
    counts = _counted(changed)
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


def _like_any(text: ColumnElement[str], parts: Iterable[str]) -> ColumnElement[bool]:
    return text.like(any_(literal([like_pattern(part) for part in parts], ARRAY(Text))))


def _found(connection: Connection, tenant_id: UUID, secrets: Secrets, pieces: Iterable[int]) -> list[_Cell]:
    """PostgreSQL cannot look into a binary patch, so each text that has one is read here."""
    found: list[_Cell] = [(_EVENT_DATA, (event_id,)) for event_id in pieces]
    for column in _text_columns():
        text = _as_text(column)
        packed = case((_like_any(text, secrets.masks), null()), else_=text)
        suspects = select(packed, *column.table.primary_key).where(
            owned_by(tenant_id, column.table), _like_any(text, [*secrets.masks, binary_patches.HEADING])
        )
        with connection.execute(suspects.execution_options(yield_per=100)) as rows:
            found += [
                (column, tuple(key))
                for stored, *key in rows
                if stored is None or _erased(column, stored, secrets) != stored
            ]
    return list(dict.fromkeys(found))


def _pieces_of_logs(connection: Connection, tenant_id: UUID, secrets: Secrets) -> dict[int, str]:
    """An attempt's log is read as one text. Gives each piece that holds any of a secret, without it."""
    content = Event.data["content"].as_string()
    is_piece = (Event.type == LOG_EVENT) & owned_by(tenant_id, _EVENT_DATA.table)
    whole = func.string_agg(content, aggregate_order_by(literal(""), Event.id))
    logs = select(Event.session_id).where(is_piece).group_by(Event.session_id)
    erased: dict[int, str] = {}
    for session_id in connection.scalars(
        logs.having(_like_any(whole, [*secrets.masks, binary_patches.HEADING]))
    ).all():
        in_order = (
            select(Event.id, content).where(is_piece, Event.session_id == session_id).order_by(Event.id)
        )
        rows = connection.execute(in_order).all()
        clean = secrets.erased_from_pieces([piece for _, piece in rows])
        erased |= {event_id: new for (event_id, old), new in zip(rows, clean, strict=True) if new != old}
    return erased


def _counted(cells: Iterable[_Cell]) -> dict[str, int]:
    return dict(Counter(str(column) for column, _ in cells))


def _erased(column: _Column, stored: str, secrets: Secrets) -> str:
    is_plain = isinstance(column.type, Text) and str(column) not in _JSON_IN_TEXT
    return secrets.erased_from(stored) if is_plain else secrets.erased_from_json(stored)


def _rewrite(connection: Connection, column: _Column, key: Sequence[Any], secrets: Secrets) -> bool:
    table = column.table
    this = and_(*(part == value for part, value in zip(table.primary_key, key, strict=True)))
    stored = connection.scalar(select(_as_text(column)).where(this).with_for_update(key_share=True))
    if stored is None or (clean := _erased(column, stored, secrets)) == stored:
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
