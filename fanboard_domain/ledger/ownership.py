"""How a unit changes. A rule gives its next revision and the event that explains it, or refuses."""

from dataclasses import dataclass
from typing import Any

from fanboard_domain.errors import Conflict, Invalid
from fanboard_domain.ledger.arguments import CreateUnit
from fanboard_domain.ledger.records import (
    Bookmark,
    EventKind,
    Session,
    SessionRef,
    Unit,
    UnitStatus,
)
from fanboard_domain.ledger.values import quoted


@dataclass(frozen=True)
class UnitChange:
    """`unit` is as the change leaves it, and `joiner` is a session that becomes one of its own."""

    unit: Unit
    kind: EventKind
    reason: str
    details: dict[str, Any]
    joiner: SessionRef | None = None


def require_revision(unit: Unit, expected: int) -> None:
    if unit.revision != expected:
        raise Conflict(
            f"Unit {quoted(unit.id)} is at revision {unit.revision}, not {expected}. "
            "Read it again, and decide whether the change still applies."
        )


def require_unassigned(session: Session) -> None:
    if session.unit_id is not None:
        raise Conflict(
            f"Session {quoted(session.ref)} belongs to unit {quoted(session.unit_id)}, "
            "and a session has one unit for good."
        )


def require_successor(unit: Unit, session: Session) -> None:
    if session.ref == unit.lead:
        raise Invalid(f"newLead: {quoted(session.ref)} already leads this unit")
    if session.unit_id != unit.id:
        require_unassigned(session)


def create(request: CreateUnit, lead: Session) -> UnitChange:
    require_unassigned(lead)
    unit = Unit.model_validate(request.to_wire() | {"status": "planned", "revision": 1})
    return UnitChange(unit, "created", "Unit created", {}, joiner=lead.ref)


def set_status(unit: Unit, status: UnitStatus, reason: str) -> UnitChange:
    details = {"previousStatus": unit.status, "status": status}
    return UnitChange(_revised(unit, status=status), "status", reason, details)


def attach(unit: Unit, session: Session) -> UnitChange:
    require_unassigned(session)
    details = {"session": session.ref.to_wire()}
    return UnitChange(_revised(unit), "attached", "Supporting session attached", details, joiner=session.ref)


def hand_off(unit: Unit, successor: Session, bookmark: Bookmark) -> UnitChange:
    if bookmark.unit_id != unit.id:
        raise Invalid("bookmarkId: names a bookmark of another unit")
    if bookmark.kind != "handoff":
        raise Invalid(
            f"bookmarkId: names a {bookmark.kind} bookmark, and a handoff needs one of kind handoff"
        )
    if bookmark.artifact_id is None:
        raise Invalid("bookmarkId: names an imported bookmark that pins no artifact; create one that does")
    details = {
        "previousLead": unit.lead.to_wire(),
        "lead": successor.ref.to_wire(),
        "bookmarkId": bookmark.id,
    }
    joiner = successor.ref if successor.unit_id is None else None
    return UnitChange(_revised(unit, lead=successor.ref), "handoff", bookmark.description, details, joiner)


def _revised(unit: Unit, **changes: object) -> Unit:
    return unit.model_copy(update={"revision": unit.revision + 1, **changes})
