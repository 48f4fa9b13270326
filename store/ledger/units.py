"""Units and their history. Checks come in Trestle's order, which decides the refusal that a caller gets."""

from uuid import uuid4

from sqlalchemy import bindparam, insert, select, update

from fanboard_domain.errors import Conflict, NotFound
from fanboard_domain.ledger import ownership
from fanboard_domain.ledger.arguments import (
    AttachSession,
    CreateUnit,
    GetUnit,
    GetUnitHistory,
    HandoffLead,
    ListUnits,
    SetUnitStatus,
)
from fanboard_domain.ledger.ownership import Change
from fanboard_domain.ledger.records import LEGACY_ACTOR, Page, Session, Unit, UnitEvent
from fanboard_domain.ledger.values import quoted
from store.ledger.bookmarks import require_bookmark
from store.ledger.context import Book
from store.ledger.sessions import join_unit, require_session, unit_of
from store.ledger.tables import EventRow, SessionRow, UnitRow

_UNITS = select(
    UnitRow.id,
    UnitRow.title,
    UnitRow.objective,
    UnitRow.acceptance,
    UnitRow.scope,
    SessionRow.ref.label("lead"),
    UnitRow.status,
    UnitRow.revision,
).join_from(UnitRow, SessionRow, SessionRow.key == UnitRow.lead_key)
_ONE = _UNITS.where(UnitRow.key == bindparam("key"))
_CREATE = insert(UnitRow)
_REVISE = update(UnitRow).where(UnitRow.key == bindparam("unit"))
_RECORD = insert(EventRow)


def create_unit(book: Book, request: CreateUnit) -> Unit:
    change = ownership.create(request, require_session(book, request.lead))
    if find_unit(book, request.id):
        raise Conflict(f"Unit {quoted(request.id)} exists. Choose another id.")
    return _apply(book, change)


def set_unit_status(book: Book, request: SetUnitStatus) -> Unit:
    unit = require_unit(book, request.id)
    ownership.require_revision(unit, request.expected_revision)
    return _apply(book, ownership.set_status(unit, request.status, request.reason))


def attach_session(book: Book, request: AttachSession) -> Session:
    unit = require_unit(book, request.unit_id)
    session = require_session(book, request.ref)
    if session.unit_id == unit.id:
        return session
    _apply(book, ownership.attach(unit, session))
    return session.model_copy(update={"unit_id": unit.id, "role": "contributor"})


def handoff_lead(book: Book, request: HandoffLead) -> Unit:
    unit = require_unit(book, request.id)
    ownership.require_revision(unit, request.expected_revision)
    successor = require_session(book, request.new_lead)
    ownership.require_successor(unit, successor)
    return _apply(book, ownership.hand_off(unit, successor, require_bookmark(book, request.bookmark_id)))


def get_unit(book: Book, request: GetUnit) -> Unit:
    return require_unit(book, request.id)


def list_units(book: Book, request: ListUnits) -> Page[Unit]:
    listed = _UNITS.where(UnitRow.tenant_id == book.tenant_id).order_by(UnitRow.seq)
    if request.status is not None:
        listed = listed.where(UnitRow.status == request.status)
    if book.reach:
        own = unit_of(book, book.reach.own)
        listed = listed.where(UnitRow.key.in_([] if own is None else [book.key(own)]))
    return Page.cut([Unit(**row._mapping) for row in book.page(listed, request.offset)], request.offset)


def get_unit_history(book: Book, request: GetUnitHistory) -> Page[UnitEvent]:
    require_unit(book, request.id)
    history = select(EventRow.record).where(EventRow.unit_key == book.key(request.id)).order_by(EventRow.seq)
    return Page.cut([row.record for row in book.page(history, request.offset)], request.offset)


def find_unit(book: Book, unit_id: str) -> Unit | None:
    row = book.connection.execute(_ONE, {"key": book.key(unit_id)}).first()
    return None if row is None else Unit(**row._mapping)


def require_unit(book: Book, unit_id: str) -> Unit:
    if unit := find_unit(book, unit_id):
        return unit
    raise NotFound(f"There is no unit {quoted(unit_id)}.")


def add_unit(book: Book, unit: Unit) -> None:
    """Its lead must have joined it already."""
    columns = {name: value for name, value in unit if name != "lead"}
    keys = {"key": book.key(unit.id), "tenant_id": book.tenant_id, "lead_key": book.session_key(unit.lead)}
    book.connection.execute(_CREATE, columns | keys)


def add_event(book: Book, event: UnitEvent) -> None:
    revision = None if event.actor == LEGACY_ACTOR else event.revision
    keys = {"key": book.key(event.id), "unit_key": book.key(event.unit_id)}
    book.connection.execute(_RECORD, {**keys, "revision": revision, "record": event})


def _apply(book: Book, change: Change) -> Unit:
    unit = change.unit
    if change.joiner:
        join_unit(book, change.joiner, unit.id)
    if change.kind == "created":
        add_unit(book, unit)
    else:
        revised = {"lead_key": book.session_key(unit.lead), "status": unit.status, "revision": unit.revision}
        book.connection.execute(_REVISE, {"unit": book.key(unit.id), **revised})
    event = UnitEvent(
        id=str(uuid4()),
        unit_id=unit.id,
        revision=unit.revision,
        actor=book.actor,
        recorded_at=book.now,
        kind=change.kind,
        reason=change.reason,
        details=change.details,
    )
    add_event(book, event)
    return unit
