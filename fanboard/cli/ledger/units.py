"""`fanboard coordination`, for scripts, and `fanboard units` and `fanboard unit`, for people."""

from collections.abc import Iterator, Sequence
from typing import Any, get_args

import click

from fanboard.cli.ledger.access import Ledger, open_ledger, tenant_option
from fanboard.cli.output import json_option, plain, say, say_json
from fanboard_domain.json_text import read_json
from fanboard_domain.ledger.arguments import OPERATIONS
from fanboard_domain.ledger.envelope import parse_call
from fanboard_domain.ledger.records import (
    BookmarkWithArtifact,
    Session,
    SessionRef,
    Unit,
    UnitEvent,
    UnitStatus,
)
from fanboard_domain.ledger.values import Record

_EXCERPT = 100


class _Dossier(Record):
    unit: Unit
    sessions: list[Session]
    history: list[UnitEvent]
    bookmarks: list[BookmarkWithArtifact]


@click.command(epilog=f"Operations: {', '.join(OPERATIONS)}.")
@click.argument("operation")
@click.argument("arguments", metavar="JSON", default="{}")
@click.argument("request_id", required=False)
@tenant_option
def coordination(operation: str, arguments: str, request_id: str | None, tenant: str | None) -> None:
    """Call one operation of the ledger, and print its result as JSON.

    JSON holds the arguments, and - reads them from standard input. A mutation needs REQUEST_ID.
    """
    source = click.open_file("-", "rb").read() if arguments == "-" else arguments.removeprefix("\ufeff")
    envelope = {"operation": operation, "arguments": read_json(source)}
    if request_id is not None:
        envelope["requestId"] = request_id
    parse_call(envelope)
    with open_ledger(tenant) as ledger:
        say_json(ledger(envelope))


@click.command()
@click.option("--status", type=click.Choice(get_args(UnitStatus)), help="Only the units with this status.")
@tenant_option
@json_option
def units(status: str | None, tenant: str | None, as_json: bool) -> None:
    """List the ledger's units of work."""
    with open_ledger(tenant) as ledger:
        items = list(_every(ledger, "listUnits", **({"status": status} if status else {})))
    if as_json:
        say_json(items)
    elif items:
        rows = [(u.id, u.status, u.revision, u.lead, u.title) for u in map(Unit.from_wire, items)]
        _say_table([("UNIT", "STATUS", "REVISION", "LEAD", "TITLE"), *rows])
    else:
        say(
            f"No {status} units." if status else "No units yet. `fanboard coordination createUnit` makes one."
        )


@click.command()
@click.argument("unit_id", metavar="ID")
@tenant_option
@json_option
def unit(unit_id: str, tenant: str | None, as_json: bool) -> None:
    """Show a unit's lead, contributors, status, history and evidence."""
    with open_ledger(tenant) as ledger:
        found = {
            "unit": _read(ledger, "getUnit", id=unit_id),
            "sessions": list(_every(ledger, "listSessions", unitId=unit_id)),
            "history": list(_every(ledger, "getUnitHistory", id=unit_id)),
            "bookmarks": [
                _read(ledger, "getBookmark", id=bookmark["id"])
                for bookmark in _every(ledger, "listBookmarks", unitId=unit_id)
            ],
        }
    if as_json:
        say_json(found)
    else:
        _say_dossier(_Dossier.from_wire(found))


def _read(ledger: Ledger, operation: str, **arguments: object) -> Any:
    return ledger({"operation": operation, "arguments": arguments})


def _every(ledger: Ledger, operation: str, **arguments: object) -> Iterator[Any]:
    offset = 0
    while offset is not None:
        page = _read(ledger, operation, offset=offset, **arguments)
        yield from page["items"]
        offset = page["nextOffset"]


def _say_dossier(dossier: _Dossier) -> None:
    unit, scope = dossier.unit, dossier.unit.scope
    graph = "" if scope.graph_revision is None else f", graph revision {scope.graph_revision}"
    _say_table(
        [
            ("Unit", f"{unit.id}: {unit.title}"),
            ("Status", f"{unit.status}, at revision {unit.revision}"),
            ("Lead", unit.lead),
            ("Objective", unit.objective),
            ("Acceptance", unit.acceptance),
            ("Scope", f"{', '.join(scope.entity_ids) or 'no entities'} at {scope.source_revision}{graph}"),
        ]
    )
    sections: dict[str, list[Sequence[object]]] = {
        "Sessions": [(s.role, s.ref, _last_seen(s), s.title or "") for s in dossier.sessions],
        "History": [(f"r{e.revision}", e.recorded_at, e.actor, _change(e)) for e in dossier.history],
        "Evidence": [row for bookmark in dossier.bookmarks for row in _evidence(bookmark)],
    }
    for heading, rows in sections.items():
        say(f"\n{heading}")
        _say_table(rows or [("none",)], indent="  ")


def _last_seen(session: Session) -> str:
    seen = session.observation
    return f"{seen.state} at {seen.observed_at}" if seen else "never observed"


def _change(event: UnitEvent) -> str:
    match event.kind, event.details:
        case "status", {"previousStatus": before, "status": after}:
            return f"{before} -> {after}: {event.reason}"
        case "handoff", {"previousLead": before, "lead": after}:
            return f"handoff {SessionRef.from_wire(before)} -> {SessionRef.from_wire(after)}: {event.reason}"
        case "attached", {"session": session}:
            return f"attached {SessionRef.from_wire(session)}"
    return event.reason


def _evidence(bookmark: BookmarkWithArtifact) -> Iterator[Sequence[object]]:
    yield bookmark.kind, f"{bookmark.description} (bookmark {bookmark.id}, {bookmark.created_at})"
    if artifact := bookmark.artifact:
        yield "", f"{artifact.kind} {artifact.native_id} of {artifact.session}, artifact {artifact.id}"
        if artifact.text:
            yield "", f"> {artifact.text[:_EXCERPT]}{'...' if len(artifact.text) > _EXCERPT else ''}"
    elif pointer := bookmark.legacy_locator:
        yield "", f"not captured: {pointer.locator} of {pointer}"


def _say_table(rows: Sequence[Sequence[object]], indent: str = "") -> None:
    """A cell stays on its line, so that an agent's text cannot pass for another row."""
    cells = [[" ".join(plain(str(cell)).split()) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        say((indent + "  ".join(map(str.ljust, row, widths))).rstrip())
