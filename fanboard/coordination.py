"""The ledger inside your own program, on your own PostgreSQL connection. It needs no Redis and no worker.

ledger = Coordination(engine, actor="portal")
ledger.register_session(SessionRef(provider="codex", session_id="native-1"), request_id="register-1")
"""

# ruff: noqa: E402
from fanboard.distribution import require_whole
from fanboard.shadowing import require_own

require_whole("The embedded ledger", "Or reach the ledger over HTTP, with fanboard.client.")
require_own("store")

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from pydantic import ValidationError
from pydantic.alias_generators import to_camel
from sqlalchemy import Connection, Engine

from fanboard_domain.arguments import Name
from fanboard_domain.errors import Conflict, FanboardError, Invalid, NotFound, Unavailable
from fanboard_domain.ledger.envelope import coordination_schema, parse_call
from fanboard_domain.ledger.records import (
    Artifact,
    ArtifactInput,
    ArtifactSummary,
    Bookmark,
    BookmarkKind,
    BookmarkWithArtifact,
    Observation,
    Page,
    Scope,
    Session,
    SessionRef,
    SessionState,
    Unit,
    UnitEvent,
    UnitStatus,
)
from fanboard_domain.ledger.values import Filled, Record
from store.ledger.embedded import open_tenant, perform_alone

__all__ = [
    "Artifact", "ArtifactInput", "ArtifactSummary", "Bookmark", "BookmarkKind", "BookmarkWithArtifact",
    "Conflict", "Coordination", "FanboardError", "Invalid", "NotFound", "Observation", "Page", "Scope",
    "Session", "SessionRef", "SessionState", "Unavailable", "Unit", "UnitEvent", "UnitStatus",
    "call_coordination", "coordination_schema",
]  # fmt: skip

# A record, or the same in its JSON form.
_Ref = SessionRef | Mapping[str, str]


class _Host(Record):
    actor: Filled
    tenant: Name | None


class Coordination:
    """One tenant's ledger, used as one actor.

    `database` stays yours to close. Each call is a transaction of its own, so a connection that is in one
    is refused. On an engine, any number of threads may share this object.

    `actor` goes into unit history and scopes request ids. Take it from your own authentication, never from
    a model's arguments.

    A database without Fanboard's tables is given them. `tenant` is made if it is new, and defaults to the
    only tenant, or else the one called `default`.

    Every mutation takes a `request_id`. A repeat with it gives the first answer and changes nothing.
    """

    def __init__(self, database: Engine | Connection, actor: str, *, tenant: str | None = None) -> None:
        if not isinstance(database, Engine | Connection):
            raise Invalid(
                f"database: must be a SQLAlchemy Engine or Connection, not {type(database).__name__}"
            )
        try:
            host = _Host(actor=actor, tenant=tenant)
        except ValidationError as error:
            raise Invalid.from_validation(error) from None
        self._database = database
        self._actor = host.actor
        self._tenant_id = open_tenant(database, host.tenant, create=True)

    def register_session(
        self, ref: _Ref, *, url: str | None = None, title: str | None = None, request_id: str
    ) -> Session:
        """Record that a session exists. A `url` or `title` that is left out stays as it was."""
        return Session.from_wire(self._call("registerSession", request_id, ref=ref, url=url, title=title))

    def observe_session(
        self,
        session: _Ref,
        state: SessionState,
        observed_at: datetime | str,
        *,
        native_state: str | None = None,
        request_id: str,
    ) -> Observation:
        """Record what a session was doing at a time, which must have a zone."""
        when = observed_at.isoformat() if isinstance(observed_at, datetime) else observed_at
        seen = {"session": session, "state": state, "observed_at": when, "native_state": native_state}
        return Observation.from_wire(self._call("observeSession", request_id, **seen))

    def get_session(self, ref: _Ref) -> Session:
        return Session.from_wire(self._call("getSession", ref=ref))

    def list_sessions(
        self,
        *,
        provider: str | None = None,
        unit_id: str | None = None,
        state: SessionState | None = None,
        offset: int = 0,
    ) -> Page[Session]:
        """`state` is that of the latest observation, and `unknown` for a session never observed."""
        page = self._call("listSessions", provider=provider, unit_id=unit_id, state=state, offset=offset)
        return Page[Session].from_wire(page)

    def get_session_history(self, ref: _Ref, *, offset: int = 0) -> Page[Observation]:
        return Page[Observation].from_wire(self._call("getSessionHistory", ref=ref, offset=offset))

    def create_unit(
        self,
        id: str,
        *,
        title: str,
        objective: str,
        acceptance: str,
        scope: Scope | Mapping[str, Any],
        lead: _Ref,
        request_id: str,
    ) -> Unit:
        """Make a planned unit at revision 1. Its lead must be registered, and in no unit yet."""
        contract = {"title": title, "objective": objective, "acceptance": acceptance, "scope": scope}
        return Unit.from_wire(self._call("createUnit", request_id, id=id, lead=lead, **contract))

    def get_unit(self, id: str) -> Unit:
        return Unit.from_wire(self._call("getUnit", id=id))

    def list_units(self, *, status: UnitStatus | None = None, offset: int = 0) -> Page[Unit]:
        return Page[Unit].from_wire(self._call("listUnits", status=status, offset=offset))

    def set_unit_status(
        self, id: str, expected_revision: int, status: UnitStatus, reason: str, *, request_id: str
    ) -> Unit:
        """Raises `Conflict` if the unit is no longer at `expected_revision`."""
        change = {"expected_revision": expected_revision, "status": status, "reason": reason}
        return Unit.from_wire(self._call("setUnitStatus", request_id, id=id, **change))

    def attach_session(self, unit_id: str, ref: _Ref, *, request_id: str) -> Session:
        """Make a session a contributor, for good. The first time, this raises the unit's revision."""
        return Session.from_wire(self._call("attachSession", request_id, unit_id=unit_id, ref=ref))

    def handoff_lead(
        self, id: str, expected_revision: int, new_lead: _Ref, bookmark_id: str, *, request_id: str
    ) -> Unit:
        """Change the lead, citing a handoff bookmark of the unit. The old lead stays as a contributor."""
        change = {"expected_revision": expected_revision, "new_lead": new_lead, "bookmark_id": bookmark_id}
        return Unit.from_wire(self._call("handoffLead", request_id, id=id, **change))

    def get_unit_history(self, id: str, *, offset: int = 0) -> Page[UnitEvent]:
        return Page[UnitEvent].from_wire(self._call("getUnitHistory", id=id, offset=offset))

    def index_artifacts(
        self, artifacts: Sequence[ArtifactInput | Mapping[str, Any]], *, request_id: str
    ) -> list[Artifact]:
        """Store 1 to 20 artifacts, all or none. Content that is already there keeps its id and time."""
        stored = self._call("indexArtifacts", request_id, artifacts=[_wire(given) for given in artifacts])
        return [Artifact.from_wire(artifact) for artifact in stored]

    def search_artifacts(
        self,
        query: str | None = None,
        *,
        provider: str | None = None,
        session: _Ref | None = None,
        kind: str | None = None,
        offset: int = 0,
    ) -> Page[ArtifactSummary]:
        """`query` is a literal substring of the metadata's JSON or of the text, in any case."""
        page = self._call(
            "searchArtifacts", query=query, provider=provider, session=session, kind=kind, offset=offset
        )
        return Page[ArtifactSummary].from_wire(page)

    def get_artifact(self, id: str) -> Artifact:
        return Artifact.from_wire(self._call("getArtifact", id=id))

    def create_bookmark(
        self, unit_id: str, artifact_id: str, kind: BookmarkKind, description: str, *, request_id: str
    ) -> Bookmark:
        """Pin one version of an artifact to a unit."""
        pin = {"unit_id": unit_id, "artifact_id": artifact_id, "kind": kind, "description": description}
        return Bookmark.from_wire(self._call("createBookmark", request_id, **pin))

    def get_bookmark(self, id: str) -> BookmarkWithArtifact:
        return BookmarkWithArtifact.from_wire(self._call("getBookmark", id=id))

    def list_bookmarks(
        self, unit_id: str, *, kind: BookmarkKind | None = None, offset: int = 0
    ) -> Page[Bookmark]:
        return Page[Bookmark].from_wire(
            self._call("listBookmarks", unit_id=unit_id, kind=kind, offset=offset)
        )

    def _call(self, operation: str, request_id: str | None = None, /, **arguments: object) -> Any:
        given = {to_camel(name): _wire(value) for name, value in arguments.items() if value is not None}
        return call_coordination(self, {"operation": operation, "arguments": given, "requestId": request_id})


def call_coordination(core: Coordination, envelope: Any) -> Any:
    """Answer `{operation, arguments, requestId?}` as HTTP and MCP do, in decoded JSON."""
    return perform_alone(core._database, core._tenant_id, core._actor, parse_call(envelope))


def _wire(value: object) -> object:
    return value.to_wire() if isinstance(value, Record) else value
