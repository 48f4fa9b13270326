"""The ledger's units and artifacts, with what explains them."""

from itertools import islice

from sqlalchemy import Text, select, type_coerce
from sqlalchemy.dialects.postgresql import distinct_on

from fanboard_domain.dashboard.ledger import (
    DashboardArtifacts,
    DashboardUnit,
    DashboardUnits,
    ExplainedUnit,
    FindArtifacts,
    FindUnits,
    FoundArtifact,
    ShowUnit,
    UnitLink,
    excerpt_at_match,
    has_words,
    spelling_of,
)
from fanboard_domain.ledger.arguments import SearchArtifacts
from fanboard_domain.ledger.records import PAGE_SIZE, Page, SessionRef, Unit, UnitEvent
from store.db.transaction import Call
from store.ledger import artifacts, search, sessions, units
from store.ledger.context import LedgerContext
from store.ledger.tables import ArtifactRow, EventRow, SearchRow, SessionRow, UnitRow

# A record may hold a NUL, so Postgres cannot parse it. Quotes in its strings are escaped, and do not match.
_CHANGES_STATUS = type_coerce(EventRow.record, Text).contains(',"kind":"status","reason":')


def find_units(call: Call, request: FindUnits) -> DashboardUnits:
    """A search reads every unit, since only Python can fold their case in every script."""
    ledger, end = _ledger(call), request.offset + PAGE_SIZE + 1
    listed = units.ALL.where(UnitRow.tenant_id == ledger.tenant_id).order_by(UnitRow.seq)
    if request.status:
        listed = listed.where(UnitRow.status == request.status)
    rows = ledger.connection.execute(listed if request.query else listed.limit(end))
    found = (unit for row in rows if has_words(unit := Unit(**row._mapping), request.query))
    page = Page.cut(list(islice(found, request.offset, end)), request.offset)
    explained = [ExplainedUnit(unit=unit, status_change=_status_change(ledger, unit)) for unit in page.items]
    return DashboardUnits(items=explained, next_offset=page.next_offset)


def show_unit(call: Call, request: ShowUnit) -> DashboardUnit:
    ledger = _ledger(call)
    unit = units.require_unit(ledger, request.id)
    events = select(EventRow.record).where(EventRow.unit_key == ledger.key(unit.id))
    rows = ledger.page(events.order_by(EventRow.seq.desc()), request.offset)
    page = Page.cut([row.record for row in rows], request.offset)
    return DashboardUnit(
        unit=unit,
        status_change=_status_change(ledger, unit),
        history=page.items,
        next_offset=page.next_offset,
    )


def find_artifacts(call: Call, request: FindArtifacts) -> DashboardArtifacts:
    ledger = _ledger(call)
    sought = {
        "query": request.query,
        "provider": request.provider and spelling_of(request.provider, _providers(ledger)),
        "kind": request.kind and spelling_of(request.kind, _kinds(ledger)),
    }
    given = {name: value for name, value in sought.items() if value.strip()}
    page = search.search_artifacts(
        ledger, SearchArtifacts.model_validate({**given, "offset": request.offset})
    )
    whole = artifacts.find_artifacts(ledger.connection, ledger.tenant_id, [each.id for each in page.items])
    unit_of = {ref: _unit_link(ledger, ref) for ref in {each.session for each in page.items}}
    found = [
        FoundArtifact(
            artifact=each, excerpt=excerpt_at_match(whole[each.id], request.query), unit=unit_of[each.session]
        )
        for each in page.items
    ]
    return DashboardArtifacts(items=found, next_offset=page.next_offset)


def _ledger(call: Call) -> LedgerContext:
    return LedgerContext(call.connection, call.caller.tenant_id, call.caller.actor)


def _status_change(ledger: LedgerContext, unit: Unit) -> UnitEvent | None:
    changes = select(EventRow.record).where(EventRow.unit_key == ledger.key(unit.id), _CHANGES_STATUS)
    return ledger.connection.scalar(changes.order_by(EventRow.seq.desc()).limit(1))


def _unit_link(ledger: LedgerContext, ref: SessionRef) -> UnitLink | None:
    if unit_id := sessions.unit_of(ledger, ref):
        return UnitLink(id=unit_id, title=units.require_unit(ledger, unit_id).title)
    return None


def _providers(ledger: LedgerContext) -> list[str]:
    one_of_each = select(SessionRow.ref).ext(distinct_on(SessionRow.provider_key))
    refs = ledger.connection.scalars(one_of_each.where(SessionRow.tenant_id == ledger.tenant_id))
    return [ref.provider for ref in refs]


def _kinds(ledger: LedgerContext) -> list[str]:
    one_of_each = select(SearchRow.artifact_key).ext(distinct_on(SearchRow.kind_key))
    keys = one_of_each.where(SearchRow.tenant_id == ledger.tenant_id)
    summaries = ledger.connection.scalars(select(ArtifactRow.summary).where(ArtifactRow.key.in_(keys)))
    return [summary.kind for summary in summaries]
