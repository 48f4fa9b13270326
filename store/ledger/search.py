"""Finding artifacts by a literal substring. `fanboard_domain.ledger.search` has the rules."""

from collections.abc import Mapping, Sequence
from typing import Any
from uuid import UUID

from sqlalchemy import (
    ColumnElement,
    Connection,
    Integer,
    Select,
    Text,
    Uuid,
    any_,
    bindparam,
    cast,
    insert,
    literal,
    select,
    update,
)
from sqlalchemy.dialects.postgresql import ARRAY

from fanboard_domain.ledger.arguments import SearchArtifacts
from fanboard_domain.ledger.records import PAGE_SIZE, Artifact, ArtifactSummary, Page
from fanboard_domain.ledger.search import fold, query_grams, text_grams
from store.ledger.context import LedgerContext
from store.ledger.tables import ArtifactRow, SearchRow

# How many artifacts are simply read, in order, before the index is asked.
_OPENING = 256

# The driver takes ten times as long over a list of a thousand integers as over the array's literal.
_ADD = insert(SearchRow).values(grams=cast(bindparam("gram_literal", type_=Text), ARRAY(Integer)))
_SUMMARIES = select(ArtifactRow.key, ArtifactRow.summary).where(ArtifactRow.key.in_(bindparam("keys")))


def make_searchable(ledger: LedgerContext, searchable: Sequence[tuple[Artifact, str]]) -> None:
    rows = []
    for artifact, searched in searchable:
        folded = fold(searched)
        rows.append(
            {
                "artifact_key": ledger.key(artifact.id),
                "tenant_id": ledger.tenant_id,
                "session_key": ledger.session_key(artifact.session),
                "provider_key": ledger.key(artifact.session.provider),
                "kind_key": ledger.key(artifact.kind),
                "folded": folded.encode(),
                "gram_literal": "{" + ",".join(map(str, text_grams(folded, _salt(ledger.tenant_id)))) + "}",
            }
        )
    ledger.connection.execute(_ADD, rows)


def replace_in_search(
    connection: Connection, tenant_id: UUID, key: UUID, replacements: Mapping[str, str]
) -> None:
    """For an artifact from which a secret was erased."""
    this = SearchRow.artifact_key == key
    folded = connection.execute(select(SearchRow.folded).where(this)).scalar_one().decode()
    for old, new in replacements.items():
        folded = folded.replace(fold(old), fold(new))
    grams = sorted(text_grams(folded, _salt(tenant_id)))
    connection.execute(update(SearchRow).where(this).values(folded=folded.encode(), grams=grams))


def search_artifacts(ledger: LedgerContext, request: SearchArtifacts) -> Page[ArtifactSummary]:
    keys = _matching(ledger, request)
    summaries = dict(ledger.connection.execute(_SUMMARIES, {"keys": keys}).all()) if keys else {}
    return Page.cut([summaries[key] for key in keys], request.offset)


def _matching(ledger: LedgerContext, request: SearchArtifacts) -> list[UUID]:
    """A common string fills its page early in a scan, and a rare one has few candidates in the index.

    The planner cannot tell them apart, so the scan is tried on the first few artifacts, and then the index.
    """
    listed = select(SearchRow.artifact_key).where(*_filters(ledger, request)).order_by(SearchRow.seq)
    if request.query is None:
        return _keys(ledger, listed, request.offset)
    query = fold(request.query)
    matches = SearchRow.folded.op("LIKE", is_comparison=True)(like_pattern(query).encode())
    if not (grams := query_grams(query, _salt(ledger.tenant_id))):
        return _keys(ledger, listed.where(matches), request.offset)

    opening = ledger.connection.execute(listed.add_columns(matches).limit(_OPENING)).all()
    found = [key for key, matched in opening if matched][request.offset :]
    if len(found) > PAGE_SIZE or len(opening) < _OPENING:
        return found[: PAGE_SIZE + 1]

    # Materialised, and with no filter inside, so that the index of grams is the only one to choose.
    # A small table is scanned all the same, and with the match first that seldom unpacks a row's grams.
    filtered = [SearchRow.tenant_id, SearchRow.session_key, SearchRow.provider_key, SearchRow.kind_key]
    hits = (
        select(SearchRow.artifact_key, SearchRow.seq, *filtered)
        .where(matches, SearchRow.grams.contains(sorted(grams)))
        .cte("hits")
        .prefix_with("MATERIALIZED")
    )
    indexed = select(hits.c.artifact_key).where(*_filters(ledger, request, hits.c)).order_by(hits.c.seq)
    return _keys(ledger, indexed, request.offset)


def _filters(
    ledger: LedgerContext, request: SearchArtifacts, row: Any = SearchRow
) -> list[ColumnElement[bool]]:
    """Keys cover their tenant, so the tenant is compared only where no key is."""
    filters = []
    if request.provider is not None:
        filters.append(row.provider_key == ledger.key(request.provider))
    if request.session is not None:
        filters.append(row.session_key == ledger.session_key(request.session))
    if request.kind is not None:
        filters.append(row.kind_key == ledger.key(request.kind))
    if ledger.scope:
        members = [ledger.session_key(ref) for ref in (ledger.scope.own, *ledger.scope.group)]
        filters.append(row.session_key == any_(literal(members, ARRAY(Uuid))))
    return filters or [row.tenant_id == ledger.tenant_id]


def _keys(ledger: LedgerContext, ordered: Select[UUID], offset: int) -> list[UUID]:
    return [row.artifact_key for row in ledger.page(ordered, offset)]


def like_pattern(query: str) -> str:
    """For text that contains `query`."""
    escaped = query.replace("\\", "\\\\").replace("%", "\\%").replace("_", "\\_")
    return f"%{escaped}%"


def _salt(tenant_id: UUID) -> int:
    return tenant_id.time_low
