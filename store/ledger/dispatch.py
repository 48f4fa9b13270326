"""The one core behind every way into the ledger."""

from collections.abc import Callable, Sequence
from typing import Any
from uuid import UUID

from sqlalchemy import Connection

from fanboard_domain.errors import Conflict
from fanboard_domain.ledger import arguments as ask
from fanboard_domain.ledger.envelope import LedgerCall
from fanboard_domain.ledger.records import RequestRecord
from fanboard_domain.ledger.values import Record, quoted
from store.ledger import artifacts, bookmarks, search, sessions, units
from store.ledger.context import LedgerContext, TokenScope
from store.ledger.requests import add_request, find_request
from store.ledger.token_scope import require_within

_HANDLERS: dict[type[ask.Arguments], Callable[[LedgerContext, Any], Record | Sequence[Record]]] = {
    ask.RegisterSession: sessions.register_session,
    ask.ObserveSession: sessions.observe_session,
    ask.GetSession: sessions.get_session,
    ask.ListSessions: sessions.list_sessions,
    ask.GetSessionHistory: sessions.get_session_history,
    ask.CreateUnit: units.create_unit,
    ask.GetUnit: units.get_unit,
    ask.ListUnits: units.list_units,
    ask.SetUnitStatus: units.set_unit_status,
    ask.AttachSession: units.attach_session,
    ask.HandoffLead: units.handoff_lead,
    ask.GetUnitHistory: units.get_unit_history,
    ask.IndexArtifacts: artifacts.index_artifacts,
    ask.SearchArtifacts: search.search_artifacts,
    ask.GetArtifact: artifacts.get_artifact,
    ask.CreateBookmark: bookmarks.create_bookmark,
    ask.GetBookmark: bookmarks.get_bookmark,
    ask.ListBookmarks: bookmarks.list_bookmarks,
}


def perform(
    connection: Connection, tenant_id: UUID, actor: str, call: LedgerCall, scope: TokenScope | None = None
) -> Any:
    """Answer a call, as decoded JSON, in the caller's transaction. For a mutation, hold `lock_tenant`.

    Every refusal comes before the first write, so the transaction can go on after one.
    """
    ledger, request = LedgerContext(connection, tenant_id, actor, scope), call.arguments
    if scope:
        require_within(ledger, scope, request)
    if call.request_id is None or not isinstance(request, ask.MutatingArguments):
        return _answer(ledger, request)

    fingerprint = request.fingerprint()
    if earlier := find_request(ledger, actor, call.request_id):
        if earlier.fingerprint != fingerprint:
            raise Conflict(
                f"Request id {quoted(call.request_id)} was used for another call. Choose a new one."
            )
        return earlier.result
    result = _answer(ledger, request)
    add_request(
        ledger, RequestRecord(actor=actor, request_id=call.request_id, fingerprint=fingerprint, result=result)
    )
    return result


def _answer(ledger: LedgerContext, request: ask.Arguments) -> Any:
    result = _HANDLERS[type(request)](ledger, request)
    return result.to_wire() if isinstance(result, Record) else [record.to_wire() for record in result]
