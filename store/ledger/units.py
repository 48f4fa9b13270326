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
from fanboard_domain.ledger.ownership import UnitChange
from fanboard_domain.ledger.records import LEGACY_ACTOR, Page, Session, Unit, UnitEvent
from fanboard_domain.ledger.values import quoted
from store.ledger.bookmarks import require_bookmark
from store.ledger.context import LedgerContext
from store.ledger.sessions import join_unit, require_session, unit_of
from store.ledger.tables import EventRow, SessionRow, UnitRow

ALL = select(
    UnitRow.id,
    UnitRow.title,
    UnitRow.objective,
    UnitRow.acceptance,
    UnitRow.scope,
    SessionRow.ref.label("lead"),
    UnitRow.status,
    UnitRow.revision,
).join_from(UnitRow, SessionRow, SessionRow.key == UnitRow.lead_key)
_ONE = ALL.where(UnitRow.key == bindparam("key"))
_CREATE = insert(UnitRow)
_REVISE = update(UnitRow).where(UnitRow.key == bindparam("unit"))
_RECORD = insert(EventRow)


def create_unit(ledger: LedgerContext, request: CreateUnit) -> Unit:
    change = ownership.create(request, require_session(ledger, request.lead))
    if find_unit(ledger, request.id):
        raise Conflict(f"Unit {quoted(request.id)} exists. Choose another id.")
    return _apply(ledger, change)


def set_unit_status(ledger: LedgerContext, request: SetUnitStatus) -> Unit:
    unit = require_unit(ledger, request.id)
    ownership.require_revision(unit, request.expected_revision)
    return _apply(ledger, ownership.set_status(unit, request.status, request.reason))


def attach_session(ledger: LedgerContext, request: AttachSession) -> Session:
    unit = require_unit(ledger, request.unit_id)
    session = require_session(ledger, request.ref)
    if session.unit_id == unit.id:
        return session
    _apply(ledger, ownership.attach(unit, session))
    return session.model_copy(update={"unit_id": unit.id, "role": "contributor"})


def handoff_lead(ledger: LedgerContext, request: HandoffLead) -> Unit:
    unit = require_unit(ledger, request.id)
    ownership.require_revision(unit, request.expected_revision)
    successor = require_session(ledger, request.new_lead)
    ownership.require_successor(unit, successor)
    return _apply(ledger, ownership.hand_off(unit, successor, require_bookmark(ledger, request.bookmark_id)))


def get_unit(ledger: LedgerContext, request: GetUnit) -> Unit:
    return require_unit(ledger, request.id)


def list_units(ledger: LedgerContext, request: ListUnits) -> Page[Unit]:
    listed = ALL.where(UnitRow.tenant_id == ledger.tenant_id).order_by(UnitRow.seq)
    if request.status is not None:
        listed = listed.where(UnitRow.status == request.status)
    if ledger.scope:
        own = unit_of(ledger, ledger.scope.own)
        listed = listed.where(UnitRow.key.in_([] if own is None else [ledger.key(own)]))
    return Page.cut([Unit(**row._mapping) for row in ledger.page(listed, request.offset)], request.offset)


def get_unit_history(ledger: LedgerContext, request: GetUnitHistory) -> Page[UnitEvent]:
    require_unit(ledger, request.id)
    history = (
        select(EventRow.record).where(EventRow.unit_key == ledger.key(request.id)).order_by(EventRow.seq)
    )
    return Page.cut([row.record for row in ledger.page(history, request.offset)], request.offset)


def find_unit(ledger: LedgerContext, unit_id: str) -> Unit | None:
    row = ledger.connection.execute(_ONE, {"key": ledger.key(unit_id)}).first()
    return None if row is None else Unit(**row._mapping)


def require_unit(ledger: LedgerContext, unit_id: str) -> Unit:
    if unit := find_unit(ledger, unit_id):
        return unit
    raise NotFound(f"There is no unit {quoted(unit_id)}.")


def add_unit(ledger: LedgerContext, unit: Unit) -> None:
    """Its lead must have joined it already."""
    columns = {name: value for name, value in unit if name != "lead"}
    keys = {
        "key": ledger.key(unit.id),
        "tenant_id": ledger.tenant_id,
        "lead_key": ledger.session_key(unit.lead),
    }
    ledger.connection.execute(_CREATE, columns | keys)


def add_event(ledger: LedgerContext, event: UnitEvent) -> None:
    revision = None if event.actor == LEGACY_ACTOR else event.revision
    keys = {"key": ledger.key(event.id), "unit_key": ledger.key(event.unit_id)}
    ledger.connection.execute(_RECORD, {**keys, "revision": revision, "record": event})


def _apply(ledger: LedgerContext, change: UnitChange) -> Unit:
    unit = change.unit
    if change.joiner:
        join_unit(ledger, change.joiner, unit.id)
    if change.kind == "created":
        add_unit(ledger, unit)
    else:
        revised = {
            "lead_key": ledger.session_key(unit.lead),
            "status": unit.status,
            "revision": unit.revision,
        }
        ledger.connection.execute(_REVISE, {"unit": ledger.key(unit.id), **revised})
    event = UnitEvent(
        id=str(uuid4()),
        unit_id=unit.id,
        revision=unit.revision,
        actor=ledger.actor,
        recorded_at=ledger.now,
        kind=change.kind,
        reason=change.reason,
        details=change.details,
    )
    add_event(ledger, event)
    return unit
