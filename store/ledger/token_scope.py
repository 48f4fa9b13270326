"""What a session token may do in the ledger: use its own session and its unit, and read its group's evidence.

What is out of scope is refused in the same words whether or not it exists. Lists narrow themselves instead.
"""

from fanboard_domain.errors import Forbidden
from fanboard_domain.ledger import arguments as ask
from fanboard_domain.ledger.records import SessionRef
from store.ledger.artifacts import find_artifacts
from store.ledger.bookmarks import find_bookmark, is_pinned
from store.ledger.context import LedgerContext, TokenScope
from store.ledger.sessions import unit_of


def require_within(ledger: LedgerContext, scope: TokenScope, request: ask.Arguments) -> None:
    own_unit = unit_of(ledger, scope.own)

    def itself(ref: SessionRef) -> None:
        _allow(ref == scope.own, "acts only as its own session")

    def colleague(ref: SessionRef) -> None:
        allowed = ref == scope.own or (own_unit is not None and unit_of(ledger, ref) == own_unit)
        _allow(allowed, "reaches only its own session and those already in its unit")

    def unit(unit_id: str | None) -> None:
        _allow(own_unit is not None and unit_id == own_unit, "reaches only the unit of its own session")

    def evidence(artifact_id: str) -> None:
        artifact = find_artifacts(ledger.connection, ledger.tenant_id, [artifact_id]).get(artifact_id)
        of_group = artifact is not None and artifact.session in (scope.own, *scope.group)
        allowed = of_group or (own_unit is not None and is_pinned(ledger, own_unit, artifact_id))
        _allow(allowed, "reaches only the artifacts of its fan-out and those pinned to its unit")

    match request:
        case ask.RegisterSession(ref=ref) | ask.ObserveSession(session=ref) | ask.CreateUnit(lead=ref):
            itself(ref)
        case ask.IndexArtifacts():
            for artifact in request.artifacts:
                itself(artifact.session)
        case ask.GetSession() | ask.GetSessionHistory():
            colleague(request.ref)
        case ask.GetUnit() | ask.GetUnitHistory() | ask.SetUnitStatus():
            unit(request.id)
        # Joining a unit is for good, so a token brings no other session into one.
        case ask.AttachSession(unit_id=unit_id, ref=ref) | ask.HandoffLead(id=unit_id, new_lead=ref):
            unit(unit_id)
            colleague(ref)
        case ask.GetArtifact():
            evidence(request.id)
        case ask.CreateBookmark():
            unit(request.unit_id)
            evidence(request.artifact_id)
        case ask.GetBookmark():
            bookmark = find_bookmark(ledger, request.id)
            unit(bookmark.unit_id if bookmark else None)
        case ask.ListBookmarks():
            unit(request.unit_id)
        case _:
            narrowed = isinstance(request, ask.ListSessions | ask.ListUnits | ask.SearchArtifacts)
            _allow(narrowed, f"cannot call {request.operation()}")


def _allow(allowed: bool, rule: str) -> None:
    if not allowed:
        raise Forbidden(f"A session token {rule}. An API key reaches the whole tenant.")
