"""Commands for the board."""

import sys
from typing import Any, TextIO

import click

from fanboard.cli.acting import plainly_as, session_option
from fanboard.cli.output import json_option, show
from fanboard.working_folder import own_folders
from fanboard_domain import routes
from fanboard_domain.board.evidence import excerpt
from fanboard_domain.board.keys import with_relative_keys
from fanboard_domain.board.selection import NoteType

# What is kept of an evidence file. Even with every character escaped, it fits in a request.
_EVIDENCE_CHARS = 80_000

_TYPES = click.Choice(list(NoteType.__members__), case_sensitive=False)


@click.command()
@click.argument("type", type=_TYPES)
@click.argument("content")
@session_option
@click.option("--key", help="For a CLAIM: the file, folder, glob or ticket that it holds.")
@click.option(
    "--ttl", type=click.IntRange(1, 3600), metavar="SECONDS", help="For a CLAIM: how long it lives."
)
@click.option(
    "--evidence",
    type=click.File(encoding="utf-8-sig", errors="replace"),
    help="A log to record and check the note against, or - for standard input.",
)
@click.option("--artifact", metavar="ID", help="A ledger artifact to check the note against.")
@click.option("--corrects", metavar="NOTE", help="A wrong note that this one replaces. It needs evidence.")
@json_option
def share(
    type: str,
    content: str,
    session_id: str | None,
    key: str | None,
    ttl: int | None,
    evidence: TextIO | None,
    artifact: str | None,
    corrects: str | None,
    as_json: bool,
) -> None:
    """Post a note. Exits with 1 if it is rejected."""
    if evidence and artifact:
        raise click.UsageError("A note has one ref: give --evidence or --artifact.")
    with plainly_as(session_id) as session:
        ref = {"kind": "artifact", "artifact_id": artifact} if artifact else None
        if evidence:
            data = {"content": excerpt(evidence.read(), _EVIDENCE_CHARS)}
            event = session.ask(routes.APPEND_EVENT, type="evidence", data=data)
            ref = {"kind": "event", "session_id": str(session.id), "event_id": event["id"]}
        note = {"type": type, "content": content, "ref": ref, "key": key, "corrects": corrects}
        asked = with_relative_keys({"notes": [note], "ttl_seconds": ttl}, *own_folders())
        shared = session.ask(routes.SHARE_NOTE, **asked)
    show(shared, outcome(shared), as_json)
    sys.exit(bool(shared["rejected"]))


def outcome(shared: dict[str, Any]) -> str:
    lines = [f"admitted as n{note['id']}" for note in shared["admitted"]]
    lines += [f"renewed n{note_id}" for note_id in shared["renewed_claims"]]
    return "\n".join(lines + [f"rejected ({note['code']}): {note['reason']}" for note in shared["rejected"]])


@click.command()
@session_option
@click.option("--type", "types", type=_TYPES, multiple=True, help="Only notes of this type.")
@click.option("--query", help="Words, names or paths to search for. A fixed board finds only this very text.")
@json_option
def read(session_id: str | None, types: tuple[str, ...], query: str | None, as_json: bool) -> None:
    """Print a board's active notes, or search all that it knows."""
    with plainly_as(session_id) as session:
        page = session.ask(routes.SEARCH_BOARD, query=query) if query else session.ask(routes.LIST_CHANGES)
    found = [item for item in page["changes"] if not types or item["note"]["type"] in types]
    show([item["note"] for item in found], "\n".join(item["line"] for item in found) or "No notes.", as_json)


@click.command()
@click.argument("note")
@session_option
@json_option
def expand(note: str, session_id: str | None, as_json: bool) -> None:
    """Print the evidence behind NOTE, such as n42."""
    with plainly_as(session_id) as session:
        expanded = session.ask(routes.EXPAND_NOTE, note_id=note)
    show(expanded, expanded["detail"], as_json)


@click.command()
@click.argument("note")
@session_option
@json_option
def retract(note: str, session_id: str | None, as_json: bool) -> None:
    """Withdraw NOTE, or release it if it is a claim."""
    with plainly_as(session_id) as session:
        retracted = session.ask(routes.RETRACT_NOTE, note_id=note)
    show(retracted, f"n{retracted['note_id']} is {retracted['status']}.", as_json)


@click.command()
@session_option
@json_option
def follow(session_id: str | None, as_json: bool) -> None:
    """Print a board and then each change, until interrupted. The session's own updates are left alone."""
    with plainly_as(session_id) as session:
        seen = None
        while True:
            page = session.ask(routes.LIST_CHANGES, after=seen, wait_seconds=25)
            seen = page["last"]
            for change in page["changes"]:
                show(change, change["line"], as_json)
