"""Sessions' events."""

from collections.abc import Sequence
from typing import Any, NamedTuple
from uuid import UUID

from pydantic_core import to_jsonable_python
from sqlalchemy import Text, bindparam, cast, func, insert, select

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
    wanted = [Event.session_id == call.session.id, Event.id > request.after]
    if request.type is not None:
        wanted.append(Event.type == request.type)
    sizes = select(Event.id, func.octet_length(cast(Event.data, Text))).where(*wanted).order_by(Event.id)
    upcoming = call.connection.execute(sizes.limit(PAGE_EVENTS + 1)).all()
    page, bytes_left = [], PAGE_BYTES
    for event_id, size in upcoming[:PAGE_EVENTS]:
        if bytes_left <= 0:
            break
        page.append(event_id)
        bytes_left -= size
    rows = call.connection.execute(select(Event).where(Event.id.in_(page)).order_by(Event.id)).mappings()
    items = [EventView.model_validate(row) for row in rows]
    return EventPage(items=items, next=page[-1] if len(upcoming) > len(page) else None)
