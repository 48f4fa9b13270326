"""The records that Trestle's own upgrade would make of a legacy file, in the same order."""

from collections.abc import Iterator
from typing import Any

from fanboard_domain.errors import Conflict, Invalid
from fanboard_domain.ledger.records import (
    LEGACY_ACTOR,
    Artifact,
    Bookmark,
    Session,
    SessionRef,
    Unit,
    UnitEvent,
)
from fanboard_domain.ledger.values import quoted
from store.ledger.trestle.source import Entry, Searchable, Source, SourceRow, blaming

_UNITS, _HANDOFFS, _ARTIFACTS, _BOOKMARKS, _PINS = TABLES = (
    "migration_units",
    "migration_handoffs",
    "session_artifacts",
    "migration_bookmarks",
    "bookmark_artifacts",
)
_LAYOUT = {
    _UNITS: (
        "id, title, objective, acceptance, scope, source_revision, status, revision, "
        "lead_provider, lead_session",
        "id",
    ),
    _HANDOFFS: (
        "id, unit_id, revision, previous_provider, previous_session, provider, session, bookmark_id",
        "id",
    ),
    _ARTIFACTS: (
        "id, provider, session, external_id, kind, locator, metadata, content, captured_at",
        "rowid",
    ),
    _BOOKMARKS: ("id, unit_id, kind, locator, description, provider, session, created_at", "id"),
    _PINS: ("bookmark_id, artifact_id", "rowid"),
}
# Both are data: Trestle writes these words into the history of a file that it upgrades.
_UNIT_REASON = "Imported legacy unit; earlier status history was not recorded"
_HANDOFF_REASON = "Imported legacy handoff; historical timestamp was not recorded"


def read(source: Source, imported_at: str) -> Iterator[Entry]:
    yield from _sessions(source)
    for row in _rows(source, _UNITS):
        with blaming(row.where):
            unit = _unit(row)
        yield Entry(row.where, unit)
    bookmark_ids = {row["id"] for row in _rows(source, _BOOKMARKS)}
    yield from _events(source, bookmark_ids, imported_at)
    artifact_ids = set()
    for row in _rows(source, _ARTIFACTS):
        with blaming(row.where):
            artifact = _artifact(row)
        artifact_ids.add(row["id"])
        yield Entry(row.where, artifact)
    pins = _pins(source, bookmark_ids, artifact_ids)
    for row in _rows(source, _BOOKMARKS):
        with blaming(row.where):
            bookmark = _bookmark(row, pins.get(row["id"]))
        yield Entry(row.where, bookmark)


def _rows(source: Source, table: str) -> Iterator[SourceRow]:
    return source.rows(table, *_LAYOUT[table]) if source.has(table) else iter(())


def _ref(row: SourceRow, prefix: str = "") -> SessionRef:
    return SessionRef(provider=row[f"{prefix}provider"], session_id=row[f"{prefix}session"])


def _sessions(source: Source) -> Iterator[Entry]:
    """In order of first mention. Leads, present and former, are mentioned first and belong to their unit."""
    seen: dict[SessionRef, Session] = {}
    for table, prefixes, unit_column in (
        (_UNITS, ["lead_"], "id"),
        (_HANDOFFS, ["previous_", ""], "unit_id"),
        (_ARTIFACTS, [""], None),
        (_BOOKMARKS, [""], None),
    ):
        for row in _rows(source, table):
            for prefix in prefixes:
                with blaming(row.where):
                    session = Session(
                        ref=_ref(row, prefix), unit_id=row[unit_column] if unit_column else None
                    )
                    first = seen.setdefault(session.ref, session)
                    if session.unit_id not in (None, first.unit_id):
                        raise Conflict(
                            f"session {quoted(session.ref)} is or was the lead of two units, "
                            f"{quoted(first.unit_id)} and {quoted(session.unit_id)}"
                        )
                if first is session:
                    yield Entry(row.where, session)


def _unit(row: SourceRow) -> Unit:
    copied = {name: row[name] for name in ("id", "title", "objective", "acceptance", "status", "revision")}
    scope = {"graphRevision": None, "entityIds": row.json("scope"), "sourceRevision": row["source_revision"]}
    return Unit.from_wire(copied | {"scope": scope, "lead": _ref(row, "lead_")})


def _events(source: Source, bookmark_ids: set[Any], imported_at: str) -> Iterator[Entry]:
    for row in _rows(source, _UNITS):
        event = UnitEvent(
            id=f"legacy-import-{row['id']}",
            unit_id=row["id"],
            revision=row["revision"],
            actor=LEGACY_ACTOR,
            recorded_at=imported_at,
            kind="imported",
            reason=_UNIT_REASON,
            details={"historicalStatusHistory": "unavailable"},
        )
        yield Entry(row.where, event)
    for row in _rows(source, _HANDOFFS):
        with blaming(row.where):
            if row["bookmark_id"] not in bookmark_ids:
                raise Invalid(f"bookmark_id: the file has no bookmark {quoted(row['bookmark_id'])}")
            event = UnitEvent(
                id=f"legacy-handoff-{row['id']}",
                unit_id=row["unit_id"],
                revision=row["revision"],
                actor=LEGACY_ACTOR,
                recorded_at=imported_at,
                kind="handoff",
                reason=_HANDOFF_REASON,
                details={
                    "previousLead": _ref(row, "previous_").to_wire(),
                    "lead": _ref(row).to_wire(),
                    "bookmarkId": str(row["bookmark_id"]),
                },
            )
        yield Entry(row.where, event)


def _artifact(row: SourceRow) -> Searchable:
    artifact = Artifact(
        id=row["id"],
        session=_ref(row),
        native_id=row["external_id"],
        kind=row["kind"],
        locator=row["locator"],
        metadata=row.json_object("metadata"),
        text=row["content"],
        captured_at=_time(row, "captured_at"),
    )
    return Searchable(
        artifact, f"{artifact.kind}\n{artifact.locator}\n{row['metadata']}\n{artifact.text or ''}"
    )


def _pins(source: Source, bookmark_ids: set[Any], artifact_ids: set[Any]) -> dict[Any, str]:
    pins = {}
    for row in _rows(source, _PINS):
        with blaming(row.where):
            if row["bookmark_id"] not in bookmark_ids:
                raise Invalid("the file has no such bookmark")
            if row["artifact_id"] not in artifact_ids:
                raise Invalid(f"artifact_id: the file has no artifact {quoted(row['artifact_id'])}")
            if row["bookmark_id"] in pins:
                raise Invalid("is a second pin of that bookmark")
        pins[row["bookmark_id"]] = row["artifact_id"]
    return pins


def _bookmark(row: SourceRow, artifact_id: str | None) -> Bookmark:
    pointer = {} if artifact_id else {"legacyLocator": _ref(row).to_wire() | {"locator": row["locator"]}}
    return Bookmark.from_wire(
        {
            "id": str(row["id"]),
            "unitId": row["unit_id"],
            "artifactId": artifact_id,
            "kind": row["kind"],
            "description": row["description"],
            "createdAt": _time(row, "created_at"),
            **pointer,
        }
    )


def _time(row: SourceRow, column: str) -> str:
    """Old times keep whatever format they had, so only text that no format would give is refused."""
    text = row[column]
    if not (isinstance(text, str) and any(character.isdigit() for character in text)):
        raise Invalid(f"{column}: {quoted(text)} is not a time")
    return text
