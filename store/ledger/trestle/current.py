"""The records of a Trestle file at version 1. Each row holds one as JSON, beside columns that must agree."""

from collections.abc import Iterator

from fanboard_domain.errors import Invalid
from fanboard_domain.json_text import MAX_JSON_DEPTH
from fanboard_domain.ledger.canonical import canonical_json, well_formed
from fanboard_domain.ledger.records import (
    Artifact,
    Bookmark,
    Observation,
    RequestRecord,
    Session,
    Unit,
    UnitEvent,
)
from fanboard_domain.ledger.times import in_utc
from store.ledger.trestle.source import Entry, Searchable, Source, SourceRow, blaming

VERSION_TABLE = "coordination_version"


def read(source: Source) -> Iterator[Entry]:
    versions = [row["version"] for row in source.rows(VERSION_TABLE, "version")]
    if versions != [1]:
        raise Invalid(f"{VERSION_TABLE} holds {versions!r:.100}, and only the single value 1 is known.")
    for table, columns, record_of in (
        ("coordination_sessions", "key, provider, session_id, unit_id, data", _session),
        ("coordination_units", "id, revision, lead_key, data", _unit),
        ("coordination_observations", "session_key, observed_at, data", _observation),
        ("coordination_events", "unit_id, data", _event),
        ("coordination_artifacts", "id, session_key, kind, data, search_text", _artifact),
        ("coordination_bookmarks", "id, unit_id, artifact_id, data", _bookmark),
        ("coordination_requests", "request_id, actor, fingerprint, result", _request),
    ):
        for row in source.rows(table, columns):
            with blaming(row.where):
                record = record_of(row)
            yield Entry(row.where, record)


def _session(row: SourceRow) -> Session:
    session = Session.from_wire(row.json_object("data") | {"unitId": row["unit_id"]})
    _agree(row, key=session.ref.canonical(), provider=session.ref.provider, session_id=session.ref.session_id)
    return session


def _unit(row: SourceRow) -> Unit:
    unit = Unit.from_wire(row.json_object("data"))
    _agree(row, id=unit.id, revision=unit.revision, lead_key=unit.lead.canonical())
    return unit


def _observation(row: SourceRow) -> Observation:
    observation = Observation.from_wire(row.json_object("data"))
    _agree(row, session_key=observation.session.canonical(), observed_at=observation.observed_at)
    try:
        return observation.model_copy(update={"observed_at": in_utc(observation.observed_at)})
    except ValueError as error:
        raise Invalid(f"observedAt: {error}") from None


def _event(row: SourceRow) -> UnitEvent:
    event = UnitEvent.from_wire(row.json_object("data"))
    _agree(row, unit_id=event.unit_id)
    return event


def _artifact(row: SourceRow) -> Searchable:
    artifact = Artifact.from_wire(row.json_object("data"))
    _agree(row, id=artifact.id, session_key=artifact.session.canonical(), kind=artifact.kind)
    if not isinstance(row["search_text"], str):
        raise Invalid("search_text: must be a string")
    return Searchable(artifact, well_formed(row["search_text"]))


def _bookmark(row: SourceRow) -> Bookmark:
    bookmark = Bookmark.from_wire(row.json_object("data"))
    _agree(row, id=bookmark.id, unit_id=bookmark.unit_id, artifact_id=bookmark.artifact_id)
    if bookmark.artifact_id is None and bookmark.legacy_locator is None:
        raise Invalid("has neither an artifactId nor a legacyLocator")
    return bookmark


def _request(row: SourceRow) -> RequestRecord:
    result = row.json("result")
    # A result wraps an artifact's JSON in two more levels.
    canonical_json(result, MAX_JSON_DEPTH + 2)
    return RequestRecord(
        actor=row["actor"], request_id=row["request_id"], fingerprint=row["fingerprint"], result=result
    )


def _agree(row: SourceRow, **columns: object) -> None:
    for column, value in columns.items():
        if row[column] != value:
            raise Invalid(f"{column}: disagrees with the record in data")
