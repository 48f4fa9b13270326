"""Loading the part of a board that a decision needs, and writing back what changed."""

from collections.abc import Collection, Sequence
from dataclasses import fields
from typing import Any
from uuid import UUID

from pydantic import TypeAdapter
from sqlalchemy import (
    ARRAY,
    ColumnElement,
    Text,
    any_,
    bindparam,
    delete,
    func,
    insert,
    select,
    text,
    union_all,
    update,
)

from fanboard_domain.board import Board, StoredNote
from fanboard_domain.drafts import Draft, folders_over
from fanboard_domain.messages import board_topic
from fanboard_domain.notes import ChangeKind, NoteStatus, NoteType, Ref
from fanboard_domain.render import NumberedChange
from store import tables
from store.tables import Change, Note, fixed
from store.transaction import Transaction

NOTE = [Note.__table__.c[field.name] for field in fields(StoredNote)]
ACTIVE = Note.status == fixed(NoteStatus.ACTIVE)
ACTIVE_CLAIM = ACTIVE & (Note.type == fixed(NoteType.CLAIM))

_REF: TypeAdapter[Ref | None] = TypeAdapter(Ref | None)
_HERE = select(*NOTE).where(Note.board_id == bindparam("board"))
_LAPSED = Note.expires_at <= bindparam("now")
_BY_WRITERS = Note.writer_id == any_(bindparam("writers"))
_NEAR_KEYS = (Note.key == any_(bindparam("folders", type_=ARRAY(Text)))) | Note.key.bool_op("^@")(
    any_(bindparam("stems", type_=ARRAY(Text)))
)
# Each part is one index's work, so a share costs the same however many notes the board holds.
_IN_PLAY = union_all(
    _HERE.where(ACTIVE, Note.digest == any_(bindparam("digests"))),
    _HERE.where(ACTIVE_CLAIM, _LAPSED | _BY_WRITERS | _NEAR_KEYS),
    select(*NOTE).where(ACTIVE, Note.type == fixed(NoteType.RESULT), _BY_WRITERS),
)
_CLAIMS_TO_END = _HERE.where(ACTIVE_CLAIM, _LAPSED | _BY_WRITERS).order_by(Note.id)
_LIVE = _HERE.where(ACTIVE, Note.expires_at.is_(None) | ~_LAPSED).order_by(Note.id)
_SIZE = select(tables.Board.active_notes).where(tables.Board.id == bindparam("board"))
_NEW_IDS = select(func.nextval("notes_id_seq")).select_from(func.generate_series(1, bindparam("count", 1)))
_CHANGES = text(f"""
    SELECT c.number, c.kind, {", ".join(f"n.{column.name}" for column in NOTE)}
    FROM (SELECT DISTINCT following.*
          FROM unnest(CAST(:cursors AS bigint[])) AS r(cursor),
               LATERAL (SELECT number, kind, note_id FROM changes
                        WHERE board_id = :board AND number > r.cursor ORDER BY number LIMIT :most) following
         ) c
    JOIN notes n ON n.id = c.note_id
    ORDER BY c.number
""")
_LAST_CHANGE = select(tables.Board.last_change).where(tables.Board.id == bindparam("board"))
_REWRITE = update(Note).where(Note.id == bindparam("note_id"))
_NUMBER = (
    update(tables.Board)
    .where(tables.Board.id == bindparam("board"))
    .values(
        last_change=tables.Board.last_change + bindparam("changes"),
        active_notes=tables.Board.active_notes + bindparam("growth"),
    )
    .returning(tables.Board.last_change)
)
# Only a claim's latest renewal is kept. Otherwise a slow reader's news would sink under them for good.
_FORGET_RENEWALS = delete(Change).where(
    Change.note_id == any_(bindparam("notes")), Change.kind == fixed(ChangeKind.RENEWED)
)
_COUNT_CHANGES = select(func.count()).where(
    Change.board_id == bindparam("board"), Change.number > bindparam("cursor")
)
_ADD_NOTES, _ADD_CHANGES = insert(Note), insert(Change)


def stored_note(row: Sequence[Any]) -> StoredNote:
    note = StoredNote(*row)
    note.type, note.status = NoteType(note.type), NoteStatus(note.status)
    note.ref = note.ref and _REF.validate_python(note.ref)
    return note


def live_notes(txn: Transaction, board_id: UUID) -> list[StoredNote]:
    """Oldest first. A lapsed claim is left out, whether or not anything has marked it yet."""
    return [stored_note(row) for row in txn.connection.execute(_LIVE, {"board": board_id, "now": txn.now})]


def last_change(txn: Transaction, board_id: UUID) -> int:
    return txn.connection.scalar(_LAST_CHANGE, {"board": board_id}) or 0


def changes_after(txn: Transaction, board_id: UUID, cursors: list[int], most: int) -> list[NumberedChange]:
    """In order, the first `most` changes after each of the cursors."""
    rows = txn.connection.execute(_CHANGES, {"board": board_id, "cursors": cursors, "most": most})
    return [NumberedChange(row[0], ChangeKind(row[1]), stored_note(row[2:])) for row in rows]


def count_changes_after(txn: Transaction, board_id: UUID, cursor: int) -> int:
    return txn.connection.execute(_COUNT_CHANGES, {"board": board_id, "cursor": cursor}).scalar_one()


def find_note(txn: Transaction, board_id: UUID, which: ColumnElement[bool]) -> StoredNote | None:
    row = txn.connection.execute(_HERE.where(which), {"board": board_id}).first()
    return stored_note(row) if row else None


def load_for(txn: Transaction, board_id: UUID, writers: Collection[UUID], drafts: Sequence[Draft]) -> Board:
    keys = {draft.key for draft in drafts if draft.key}
    sought = {
        "board": board_id,
        "now": txn.now,
        "writers": list(writers),
        "digests": [draft.digest for draft in drafts],
        "folders": [folder for key in keys for folder in folders_over(key)],
        "stems": [key.rstrip("/") for key in keys],
    }
    notes = [stored_note(row) for row in txn.connection.execute(_IN_PLAY, sought)]
    return Board(notes, txn.connection.scalar(_SIZE, {"board": board_id}) or 0, txn.now, txn.settings.board)


def new_note_ids(txn: Transaction, count: int) -> list[int]:
    return sorted(txn.connection.scalars(_NEW_IDS, {"count": count})) if count else []


def save(txn: Transaction, board_id: UUID, board: Board) -> None:
    """Old notes are rewritten before new ones are added, which is the order that the unique indexes need."""
    changes, connection = board.changes, txn.connection
    if not changes:
        return
    added = {change.note.id: change.note for change in changes if change.kind is ChangeKind.ADDED}
    altered = {change.note.id: change.note for change in changes if change.note.id not in added}
    if altered:
        connection.execute(_REWRITE, [{"note_id": note.id, **_state(note)} for note in altered.values()])
    if added:
        connection.execute(_ADD_NOTES, [_row(board_id, note) for note in added.values()])

    if renewed := [change.note.id for change in changes if change.kind is ChangeKind.RENEWED]:
        connection.execute(_FORGET_RENEWALS, {"notes": renewed})

    news = [change for change in changes if change.kind is not ChangeKind.RENEWED]
    counts = {"board": board_id, "changes": len(changes), "growth": 2 * len(added) - len(news)}
    first = connection.execute(_NUMBER, counts).scalar_one() - len(changes) + 1
    numbered = [
        {"board_id": board_id, "number": n, "note_id": c.note.id, "kind": c.kind, "caused_by": c.caused_by}
        for n, c in enumerate(changes, first)
    ]
    connection.execute(_ADD_CHANGES, numbered)
    if news:
        txn.effects.topics.add(board_topic(board_id))


def release_claims(txn: Transaction, board_id: UUID, writers: Collection[UUID] = ()) -> int:
    """End the claims of `writers`, and any that have lapsed. Returns how many ended."""
    rows = txn.connection.execute(
        _CLAIMS_TO_END, {"board": board_id, "now": txn.now, "writers": list(writers)}
    )
    claims = [stored_note(row) for row in rows]
    board = Board(claims, len(claims), txn.now, txn.settings.board)
    for claim in board.notes:
        board.withdraw(claim, NoteStatus.RETRACTED, caused_by=None)
    save(txn, board_id, board)
    return len(claims)


def _state(note: StoredNote) -> dict[str, Any]:
    return {name: getattr(note, name) for name in ("status", "posted_at", "expires_at", "ended_at")}


def _row(board_id: UUID, note: StoredNote) -> dict[str, Any]:
    row = {column.name: getattr(note, column.name) for column in NOTE}
    return row | {"board_id": board_id, "ref": note.ref and note.ref.model_dump(mode="json")}
