"""Adding a file's records to a tenant. What is new is added, what is there is left, and a clash is refused.

The tenant may have moved on since an earlier import of the same file, and that is no clash.
"""

from collections import Counter
from dataclasses import dataclass

from sqlalchemy import bindparam, select

from fanboard_domain.errors import Conflict, Invalid
from fanboard_domain.ledger.arguments import RegisterSession
from fanboard_domain.ledger.records import (
    LEGACY_ACTOR,
    Bookmark,
    Observation,
    RequestRecord,
    Session,
    SessionRef,
    Unit,
    UnitEvent,
)
from fanboard_domain.ledger.values import Record, quoted
from store.ledger import artifacts, bookmarks, requests, sessions, units
from store.ledger.context import LedgerContext
from store.ledger.tables import EventRow, ObservationRow
from store.ledger.trestle.source import Entry, Searchable, blaming

_KINDS = ("sessions", "units", "observations", "events", "artifacts", "bookmarks", "requests")
_OBSERVATIONS = select(ObservationRow.record).where(ObservationRow.session_key == bindparam("key"))
_EVENT = select(EventRow.record).where(EventRow.key == bindparam("key"))


@dataclass
class Tally:
    added: int = 0
    present: int = 0


class Merge:
    """Takes sessions, then units, and artifacts before bookmarks. References must stay within the file."""

    def __init__(self, ledger: LedgerContext) -> None:
        self._ledger = ledger
        self._tallies = {kind: Tally() for kind in _KINDS}
        self._unit_of: dict[SessionRef, str | None] = {}
        self._revision_of: dict[str, int] = {}
        self._artifact_ids: set[str] = set()
        self._written: set[tuple[str, int]] = set()
        self._new_units: set[str] = set()
        self._joined_units: set[str] = set()
        # The units that sessions name, with the first row to name each.
        self._awaited: dict[str, str] = {}
        # Observations have no ids, so each of the tenant's answers for one equal row of the file.
        self._unmatched: dict[SessionRef, Counter[Observation]] = {}

    def take(self, entry: Entry) -> None:
        with blaming(entry.where):
            match entry.record:
                case Session() as session:
                    kind, added = "sessions", self._session(session, entry.where)
                case Unit() as unit:
                    kind, added = "units", self._unit(unit)
                case Observation() as observation:
                    kind, added = "observations", self._observation(observation)
                case UnitEvent() as event:
                    kind, added = "events", self._event(event)
                case Searchable() as searchable:
                    kind, added = "artifacts", self._artifact(searchable)
                case Bookmark() as bookmark:
                    kind, added = "bookmarks", self._bookmark(bookmark)
                case RequestRecord() as request:
                    kind, added = "requests", self._request(request)
        self._tallies[kind].added += added
        self._tallies[kind].present += not added

    def finish(self) -> dict[str, Tally]:
        for unit_id, where in self._awaited.items():
            with blaming(where):
                self._require_unit(unit_id)
        return self._tallies

    def _session(self, session: Session, where: str) -> bool:
        """A title or URL that the tenant already has is kept: either may have been changed since."""
        ref, unit_id = session.ref, session.unit_id
        self._unit_of[ref] = unit_id
        found = sessions.find_session(self._ledger, ref)
        known = found or Session(ref=ref)
        filled = RegisterSession(ref=ref, url=known.url or session.url, title=known.title or session.title)
        if not found or (filled.url, filled.title) != (known.url, known.title):
            sessions.register_session(self._ledger, filled)
        if unit_id is not None:
            self._awaited.setdefault(unit_id, where)
            if known.unit_id is None:
                sessions.join_unit(self._ledger, ref, unit_id)
                self._joined_units.add(unit_id)
            elif known.unit_id != unit_id:
                raise Conflict(
                    f"in the tenant, session {quoted(ref)} belongs to unit {quoted(known.unit_id)}"
                )
        return not found

    def _unit(self, unit: Unit) -> bool:
        if self._unit_of.get(unit.lead) != unit.id:
            raise Invalid(f"its lead {quoted(unit.lead)} is not one of its sessions")
        self._revision_of[unit.id] = unit.revision
        known = units.find_unit(self._ledger, unit.id)
        if known is None:
            units.add_unit(self._ledger, unit)
            self._new_units.add(unit.id)
            return True
        moved_on = {"lead", "status", "revision"} if known.revision > unit.revision else set()
        _require_same("unit", known, unit, but_for=moved_on)
        if unit.id in self._joined_units:
            raise Conflict("the tenant has this unit, with other sessions")
        return False

    def _observation(self, observation: Observation) -> bool:
        ref = observation.session
        self._require_session(ref)
        if ref not in self._unmatched:
            stored = self._ledger.connection.scalars(_OBSERVATIONS, {"key": self._ledger.session_key(ref)})
            self._unmatched[ref] = Counter(stored)
        if self._unmatched[ref][observation]:
            self._unmatched[ref][observation] -= 1
            return False
        sessions.add_observation(self._ledger, observation)
        return True

    def _event(self, event: UnitEvent) -> bool:
        self._require_unit(event.unit_id)
        legacy = event.actor == LEGACY_ACTOR
        if not legacy:
            step = event.unit_id, event.revision
            if step in self._written or event.revision > self._revision_of[event.unit_id]:
                raise Invalid(f"revision {event.revision} repeats, or is beyond its unit's")
            self._written.add(step)
        if known := self._ledger.connection.scalar(_EVENT, {"key": self._ledger.key(event.id)}):
            # A legacy event's time is only that of its import.
            _require_same("event", known, event, but_for={"recorded_at"} if legacy else set())
            return False
        if event.unit_id not in self._new_units:
            raise Conflict(f"the tenant has unit {quoted(event.unit_id)}, with another history")
        units.add_event(self._ledger, event)
        return True

    def _artifact(self, searchable: Searchable) -> bool:
        artifact, ledger = searchable.artifact, self._ledger
        self._require_session(artifact.session)
        self._artifact_ids.add(artifact.id)
        if known := artifacts.find_artifacts(ledger.connection, ledger.tenant_id, [artifact.id]).get(
            artifact.id
        ):
            _require_same("artifact", known, artifact, but_for={"captured_at"})
            return False
        artifacts.add_artifacts(ledger, [searchable])
        return True

    def _bookmark(self, bookmark: Bookmark) -> bool:
        self._require_unit(bookmark.unit_id)
        if bookmark.artifact_id is not None and bookmark.artifact_id not in self._artifact_ids:
            raise Invalid(f"the file has no artifact {quoted(bookmark.artifact_id)}")
        if known := bookmarks.find_bookmark(self._ledger, bookmark.id):
            _require_same("bookmark", known, bookmark, but_for=set())
            return False
        bookmarks.add_bookmark(self._ledger, bookmark)
        return True

    def _request(self, request: RequestRecord) -> bool:
        if known := requests.find_request(self._ledger, request.actor, request.request_id):
            _require_same("request", known, request, but_for=set())
            return False
        requests.add_request(self._ledger, request)
        return True

    def _require_session(self, ref: SessionRef) -> None:
        if ref not in self._unit_of:
            raise Invalid(f"the file has no session {quoted(ref)}")

    def _require_unit(self, unit_id: str) -> None:
        if unit_id not in self._revision_of:
            raise Invalid(f"the file has no unit {quoted(unit_id)}")


def _require_same(kind: str, known: Record, given: Record, *, but_for: set[str]) -> None:
    if differing := [name for name, value in given if name not in but_for and getattr(known, name) != value]:
        raise Conflict(f"the tenant's {kind} of this id has another {', '.join(differing)}")
