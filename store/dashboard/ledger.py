"""The ledger's units and artifacts, with what explains them."""

from itertools import islice
from typing import Any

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
from fanboard_domain.ledger.records import PAGE_SIZE, Page, SessionRef, Unit
from store.db.transaction import Call
from store.ledger import artifacts, search, sessions, units
from store.ledger.context import LedgerContext
from store.ledger.tables import ArtifactRow, BookmarkRow, EventRow, SearchRow, SessionRow, UnitRow

# A record may hold a NUL, so Postgres cannot parse it. Quotes in its strings are escaped, and do not match.
_CHANGES_STATUS = type_coerce(EventRow.record, Text).contains(',"kind":"status","reason":')
_STATUS_CHANGE = (
    select(EventRow.record)
    .where(EventRow.unit_key == UnitRow.key, _CHANGES_STATUS)
    .order_by(EventRow.seq.desc())
    .limit(1)
    .scalar_subquery()
)
_EXPLAINED = units.ALL.add_columns(_STATUS_CHANGE.label("status_change"))


def find_units(call: Call, request: FindUnits) -> DashboardUnits:
    """A search reads every unit, since only Python can fold their case in every script."""
    ledger, end = _ledger(call), request.offset + PAGE_SIZE + 1
    listed = _EXPLAINED.where(UnitRow.tenant_id == ledger.tenant_id).order_by(UnitRow.seq)
    if request.status:
        listed = listed.where(UnitRow.status == request.status)
    rows = ledger.connection.execute(listed if request.query else listed.limit(end))
    found = (each for row in rows if has_words(each := _explained(row._asdict()), request.query))
    page = Page.cut(list(islice(found, request.offset, end)), request.offset)
    return DashboardUnits(items=page.items, next_offset=page.next_offset)


def show_unit(call: Call, request: ShowUnit) -> DashboardUnit:
    ledger = _ledger(call)
    key = ledger.key(units.require_unit(ledger, request.id).id)

    def newest(table: type[EventRow | BookmarkRow], offset: int) -> Page[Any]:
        rows = ledger.page(
            select(table.record).where(table.unit_key == key).order_by(table.seq.desc()), offset
        )
        return Page.cut([row.record for row in rows], offset)

    return DashboardUnit(
        **dict(_explained(ledger.connection.execute(_EXPLAINED.where(UnitRow.key == key)).one()._asdict())),
        history=newest(EventRow, request.history_offset),
        bookmarks=newest(BookmarkRow, request.bookmarks_offset),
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
            artifact=each,
            excerpt=excerpt_at_match(whole[each.id], request.query),
            unit=unit_of[each.session],
            pinned_to=_pinned_to(ledger, each.id),
        )
        for each in page.items
    ]
    return DashboardArtifacts(items=found, next_offset=page.next_offset)


def _ledger(call: Call) -> LedgerContext:
    return LedgerContext(call.connection, call.caller.tenant_id, call.caller.actor)


def _explained(columns: dict[str, Any]) -> ExplainedUnit:
    change = columns.pop("status_change")
    return ExplainedUnit(unit=Unit(**columns), status_change=change)


def _pinned_to(ledger: LedgerContext, artifact_id: str) -> list[UnitLink]:
    pinning = select(BookmarkRow.unit_key).where(BookmarkRow.artifact_key == ledger.key(artifact_id))
    linked = select(UnitRow.id, UnitRow.title).where(UnitRow.key.in_(pinning)).order_by(UnitRow.seq)
    return [UnitLink(**row._asdict()) for row in ledger.connection.execute(linked.limit(PAGE_SIZE))]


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
