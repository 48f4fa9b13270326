"""Sessions' events."""

from collections.abc import Sequence
from typing import Any, NamedTuple
from uuid import UUID

from pydantic_core import to_jsonable_python
from sqlalchemy import Text, any_, bindparam, cast, func, insert, select

from fanboard_domain.arguments import MAX_BODY_BYTES
from fanboard_domain.board.notes import EventRef
from fanboard_domain.sessions.sessions import Event as EventView
from fanboard_domain.sessions.sessions import EventPage, ListEvents
from store.db.bulk import BulkInsert
from store.db.tables import Event, Session
from store.db.transaction import Call, Transaction

PAGE_EVENTS = 200
PAGE_BYTES = 4 * MAX_BODY_BYTES

_add = BulkInsert(Event, ["session_id", "type", "data", "created_at"])
_INSERT = insert(Event)
_APPEND = _INSERT.returning(Event.id)
_TOLD = [Event.type, Event.data, Event.created_at]
_TELL = _INSERT.from_select(
    [Event.session_id, *_TOLD],
    select(Session.id, *(bindparam(column.key, type_=column.type) for column in _TOLD)).where(
        Session.id == bindparam("session_id")
    ),
)
_SIZES = (
    select(Event.id, func.octet_length(cast(Event.data, Text)))
    .where(Event.session_id == bindparam("session"), Event.id > bindparam("after"))
    .order_by(Event.id)
    .limit(PAGE_EVENTS + 1)
)
_SIZES_OF_A_TYPE = _SIZES.where(Event.type == bindparam("type"))
_PAGE = select(Event).where(Event.id == any_(bindparam("ids"))).order_by(Event.id)


class Entry(NamedTuple):
    session_id: UUID
    type: str
    data: dict[str, Any]


def record(txn: Transaction, entries: Sequence[Entry]) -> None:
    """Append the service's own events. The caller holds the board's lock."""
    _add(txn.connection, [{**entry._asdict(), "created_at": txn.now} for entry in entries])


def append(txn: Transaction, entry: Entry) -> EventRef:
    """As `record`, for one event that a note may cite."""
    event_id = txn.connection.execute(_APPEND, {**entry._asdict(), "created_at": txn.now}).scalar_one()
    return EventRef(session_id=entry.session_id, event_id=event_id)


def tell(txn: Transaction, entries: Sequence[Entry]) -> None:
    """As `record`, for sessions that may have been deleted."""
    rows = [
        {"session_id": session_id, "type": kind, "data": to_jsonable_python(data), "created_at": txn.now}
        for session_id, kind, data in entries
    ]
    if rows:
        txn.connection.execute(_TELL, rows)


def list_events(call: Call, request: ListEvents) -> EventPage:
    """A page ends at its count or its size, whichever comes first."""
    wanted = {"session": call.session.id, "after": request.after, "type": request.type}
    upcoming = call.connection.execute(_SIZES if request.type is None else _SIZES_OF_A_TYPE, wanted).all()
    page, bytes_left = [], PAGE_BYTES
    for event_id, size in upcoming[:PAGE_EVENTS]:
        if bytes_left <= 0:
            break
        page.append(event_id)
        bytes_left -= size
    rows = call.connection.execute(_PAGE, {"ids": page}).mappings() if page else ()
    items = [EventView.model_validate(row) for row in rows]
    return EventPage(items=items, next=page[-1] if len(upcoming) > len(page) else None)
