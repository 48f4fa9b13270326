"""Loading the part of a board that a decision needs, and writing back what changed."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import fields
from typing import Any
from uuid import UUID

from pydantic_core import to_json
from sqlalchemy import (
    ARRAY,
    BigInteger,
    ColumnElement,
    Executable,
    Row,
    Text,
    any_,
    bindparam,
    case,
    delete,
    func,
    select,
    text,
    union_all,
    update,
)

from fanboard_domain.board.board import Board, StoredNote
from fanboard_domain.board.drafts import Draft
from fanboard_domain.board.keys import NOT_A_PLAIN_PATH, folders_over, literal_start
from fanboard_domain.board.notes import ChangeKind, NoteStatus, NoteType, read_ref
from fanboard_domain.board.policy import FIXED, REMEMBERED_TYPES, BoardMode, Policy, Topic
from fanboard_domain.board.render import NumberedChange
from fanboard_domain.messages import board_wakeup
from store.board import term_index, topics
from store.db import downtime, tables
from store.db.bulk import BulkInsert
from store.db.tables import Change, Note, fixed
from store.db.transaction import Transaction

_FIELDS = [field.name for field in fields(StoredNote) if field.name in Note.__table__.c]
NOTE = [Note.__table__.c[name] for name in _FIELDS]
ACTIVE = Note.status == fixed(NoteStatus.ACTIVE)
ACTIVE_CLAIM = ACTIVE & (Note.type == fixed(NoteType.CLAIM))

_HERE = select(*NOTE).where(Note.board_id == bindparam("board"))
_ANYWHERE = select(Note.board_id, *NOTE)
_ON_THESE = _ANYWHERE.where(Note.board_id == any_(bindparam("boards")))
_LAPSED = Note.expires_at <= bindparam("now")
_BY_WRITERS = Note.writer_id == any_(bindparam("writers"))
_NEAR_KEYS = (Note.key == any_(bindparam("folders", type_=ARRAY(Text)))) | Note.key.bool_op("^@")(
    any_(bindparam("stems", type_=ARRAY(Text)))
)
_RIVAL_KEYS = _NEAR_KEYS | (bindparam("has_keys", False) & Note.key.regexp_match(NOT_A_PLAIN_PATH))
# Each part is one index's work, so a share costs the same however many notes the board holds.
_IN_PLAY = union_all(
    _ON_THESE.where(ACTIVE, Note.digest == any_(bindparam("digests"))),
    _ON_THESE.where(ACTIVE_CLAIM, _LAPSED | _BY_WRITERS | _RIVAL_KEYS),
    _ON_THESE.where(ACTIVE, Note.id == any_(bindparam("corrected", type_=ARRAY(BigInteger)))),
    _ANYWHERE.where(ACTIVE, Note.type == fixed(NoteType.RESULT), _BY_WRITERS),
).subquery()
_POLICY = [tables.Board.tenant_id, tables.Board.mode, tables.Board.topic]
_SIZES_AND_IN_PLAY = (
    select(tables.Board.id.label("of_board"), tables.Board.active_notes, *_POLICY, _IN_PLAY)
    .outerjoin_from(tables.Board, _IN_PLAY, _IN_PLAY.c.board_id == tables.Board.id)
    .where(tables.Board.id == any_(bindparam("boards")))
)
_CLAIMS_TO_END = _HERE.where(ACTIVE_CLAIM, _LAPSED | _BY_WRITERS).order_by(Note.id)
_THIS_BOARD = tables.Board.id == bindparam("board")
# As a read must see it, before the board's next write has made up for an outage.
EXPIRY = Note.expires_at + downtime.owed_to(bindparam("board"))
AS_READ = _HERE.with_only_columns(
    *(EXPIRY.label(column.name) if column.name == "expires_at" else column for column in NOTE)
)
_UNLAPSED = AS_READ.where(ACTIVE, Note.expires_at.is_(None) | (bindparam("now") < EXPIRY))
# On a fixed board this is null, which is no limit.
_WORKING_SET = select(
    case((tables.Board.mode == fixed(BoardMode.ROLLING), bindparam("working_set", 0)))
).where(_THIS_BOARD)
_LIVE = union_all(
    _HERE.where(ACTIVE, Note.type != fixed(NoteType.CLAIM))
    .order_by(Note.id.desc())
    .limit(_WORKING_SET.scalar_subquery()),
    _UNLAPSED.where(ACTIVE_CLAIM),
).order_by("id")
_LIVE_AMONG = _UNLAPSED.where(Note.id == any_(bindparam("ids", type_=ARRAY(BigInteger))))
_POLICY_AND_SIZE = select(tables.Board.active_notes, *_POLICY).where(_THIS_BOARD)
_NEW_IDS = select(func.nextval("notes_id_seq")).select_from(func.generate_series(1, bindparam("count", 1)))
_CHANGES = text(f"""
    SELECT c.board_id, c.number, c.kind, {", ".join(f"n.{column.name}" for column in NOTE)}
    FROM (SELECT DISTINCT following.*
          FROM unnest(CAST(:boards AS uuid[]), CAST(:cursors AS bigint[])) AS r(board_id, cursor),
               LATERAL (SELECT board_id, number, kind, note_id FROM changes
                        WHERE board_id = r.board_id AND number > r.cursor
                        ORDER BY number LIMIT :most) following
         ) c
    JOIN notes n ON n.id = c.note_id
    ORDER BY c.number
""")
_LAST_CHANGE = select(tables.Board.last_change).where(tables.Board.id == bindparam("board"))
_REWRITE = update(Note).where(Note.id == bindparam("note_id"))
_NUMBER_CHANGES = text("""
    WITH new AS (
        SELECT * FROM json_to_recordset(CAST(:changes AS json))
            AS c(board_id uuid, number bigint, note_id bigint, kind text, caused_by uuid, growth int)
    ), counted AS (
        UPDATE boards SET last_change = last_change + n.count, active_notes = active_notes + n.growth
        FROM (SELECT board_id, count(*), sum(growth) AS growth FROM new GROUP BY board_id) n
        WHERE id = ANY(:boards) AND id = n.board_id RETURNING id, last_change - n.count AS before
    )
    INSERT INTO changes (board_id, number, note_id, kind, caused_by)
    SELECT board_id, before + number, note_id, kind, caused_by FROM new JOIN counted ON id = board_id
""")
_GROWTH = {ChangeKind.ADDED: 1, ChangeKind.RENEWED: 0}
# Only a claim's latest renewal is kept. Otherwise a slow reader's news would sink under them for good.
_FORGET_RENEWALS = delete(Change).where(
    Change.note_id == any_(bindparam("notes")), Change.kind == fixed(ChangeKind.RENEWED)
)
_COUNT_CHANGES = select(func.count()).where(
    Change.board_id == bindparam("board"), Change.number > bindparam("cursor")
)
_add_notes = BulkInsert(Note, ["board_id", *_FIELDS])


def stored_note(row: Sequence[Any]) -> StoredNote:
    note = StoredNote(*row)
    note.type, note.status = NoteType(note.type), NoteStatus(note.status)
    note.ref = read_ref(row[_FIELDS.index("ref")])
    return note


def numbered_change(row: Sequence[Any]) -> NumberedChange:
    return NumberedChange(row[0], ChangeKind(row[1]), stored_note(row[2:]))


def policy_of(txn: Transaction, board_id: UUID) -> Policy:
    board = txn.connection.execute(_POLICY_AND_SIZE, {"board": board_id}).first()
    return policy(board) if board else FIXED


def size(txn: Transaction, board_id: UUID) -> int:
    return txn.connection.scalar(_POLICY_AND_SIZE, {"board": board_id}) or 0


def live_notes(txn: Transaction, board_id: UUID) -> list[StoredNote]:
    """Oldest first: a fixed board's notes or a rolling one's working set, and the claims that hold."""
    sought = {"board": board_id, "now": txn.now, "working_set": txn.settings.board.max_notes_per_group}
    return [stored_note(row) for row in txn.connection.execute(_LIVE, sought)]


def live_among(txn: Transaction, board_id: UUID, note_ids: Collection[int]) -> list[StoredNote]:
    sought = {"board": board_id, "now": txn.now, "ids": list(note_ids)}
    return [stored_note(row) for row in txn.connection.execute(_LIVE_AMONG, sought)] if note_ids else []


def last_change(txn: Transaction, board_id: UUID) -> int:
    return txn.connection.scalar(_LAST_CHANGE, {"board": board_id}) or 0


def changes_after(
    txn: Transaction, cursors: Collection[tuple[UUID, int]], most: int
) -> dict[UUID, list[NumberedChange]]:
    """By board and in order, the first `most` changes after each of the cursors."""
    return changes_by_board(txn, _CHANGES, cursors, most)


def changes_by_board(
    txn: Transaction, query: Executable, cursors: Collection[tuple[UUID, int]], most: int
) -> dict[UUID, list[NumberedChange]]:
    found: dict[UUID, list[NumberedChange]] = {board_id: [] for board_id, _ in cursors}
    asked = {"boards": [board for board, _ in cursors], "cursors": [at for _, at in cursors], "most": most}
    for board_id, *change in txn.connection.execute(query, asked) if cursors else ():
        found[board_id].append(numbered_change(change))
    return found


def count_changes_after(txn: Transaction, board_id: UUID, cursor: int) -> int:
    return txn.connection.execute(_COUNT_CHANGES, {"board": board_id, "cursor": cursor}).scalar_one()


def find_note(txn: Transaction, board_id: UUID, which: ColumnElement[bool]) -> StoredNote | None:
    row = txn.connection.execute(_HERE.where(which), {"board": board_id}).first()
    return stored_note(row) if row else None


def load_for(
    txn: Transaction, drafts: Mapping[UUID, Sequence[Draft]], writers: Collection[UUID]
) -> dict[UUID, Board]:
    """`drafts` are by board. One that has been purged is given as an empty board."""
    every = [draft for of_board in drafts.values() for draft in of_board]
    keys = {draft.key for draft in every if draft.key}
    sought = {
        "boards": list(drafts),
        "now": txn.now,
        "writers": list(writers),
        "digests": list({digest for draft in every for digest in (draft.digest, draft.loose_digest)}),
        "folders": [folder for key in keys for folder in folders_over(key)],
        "stems": [literal_start(key) for key in keys],
        "has_keys": bool(keys),
        "corrected": _corrected_by(every),
    }
    found: dict[UUID, list[Row[*tuple[Any, ...]]]] = {board_id: [] for board_id in drafts}
    for row in txn.connection.execute(_SIZES_AND_IN_PLAY, sought):
        found[row.of_board].append(row)

    def board_of(rows: list[Row[*tuple[Any, ...]]], own_drafts: Sequence[Draft]) -> Board:
        notes = [stored_note(row[-len(NOTE) :]) for row in rows if row.id is not None]
        size, rules = (rows[0].active_notes, policy(rows[0])) if rows else (0, FIXED)
        remembered = [note.id for note in topics.load(txn, rules.topic, _corrected_by(own_drafts))]
        return Board(notes, size, txn.now, txn.settings.board, rules, remembered)

    return {board_id: board_of(rows, drafts[board_id]) for board_id, rows in found.items()}


def _corrected_by(drafts: Sequence[Draft]) -> list[int]:
    return [draft.corrects for draft in drafts if draft.corrects is not None]


def new_note_ids(txn: Transaction, count: int) -> list[int]:
    return sorted(txn.connection.scalars(_NEW_IDS, {"count": count})) if count else []


def save(txn: Transaction, boards: Mapping[UUID, Board]) -> None:
    """Old notes are rewritten before new ones are added, which is the order that the unique indexes need."""
    connection, changed = txn.connection, {key: board for key, board in boards.items() if board.changes}
    if not changed:
        return
    if altered := [note for board in changed.values() for note in _altered(board)]:
        connection.execute(_REWRITE, [{"note_id": note.id, **_state(note)} for note in altered])
    _add_notes(connection, [_row(key, note) for key, board in changed.items() for note in _added(board)])
    _keep_searchable(txn, changed)

    changes = [
        (key, n, change) for key, board in changed.items() for n, change in enumerate(board.changes, 1)
    ]
    if renewed := [change.note.id for _, _, change in changes if change.kind is ChangeKind.RENEWED]:
        connection.execute(_FORGET_RENEWALS, {"notes": renewed})
    numbered = [
        {"board_id": key, "number": n, "note_id": c.note.id, "kind": c.kind, "caused_by": c.caused_by}
        | {"growth": _GROWTH.get(c.kind, -1)}
        for key, n, c in changes
    ]
    connection.execute(_NUMBER_CHANGES, {"boards": list(changed), "changes": to_json(numbered).decode()})
    txn.effects.wakeups.update(board_wakeup(key) for key, _, c in changes if c.kind is not ChangeKind.RENEWED)


def release_claims(txn: Transaction, board_id: UUID, writers: Collection[UUID] = ()) -> int:
    """End the claims of `writers`, and any that have lapsed. Returns how many ended."""
    rows = txn.connection.execute(
        _CLAIMS_TO_END, {"board": board_id, "now": txn.now, "writers": list(writers)}
    )
    claims = [stored_note(row) for row in rows]
    withdraw(txn, board_id, claims, NoteStatus.RETRACTED)
    return len(claims)


def withdraw(
    txn: Transaction,
    board_id: UUID,
    notes: Sequence[StoredNote],
    status: NoteStatus,
    *,
    policy: Policy = FIXED,
    caused_by: UUID | None = None,
) -> None:
    """Active notes, under their board's lock. With its `policy`, their twins leave its topic too."""
    board = Board(notes, len(notes), txn.now, txn.settings.board, policy)
    for note in board.notes:
        board.withdraw(note, status, caused_by=caused_by)
    save(txn, {board_id: board})


def _added(board: Board) -> list[StoredNote]:
    return [change.note for change in board.changes if change.kind is ChangeKind.ADDED]


def _altered(board: Board) -> list[StoredNote]:
    """Those that were stored already."""
    new = {note.id for note in _added(board)}
    return list(
        {change.note.id: change.note for change in board.changes if change.note.id not in new}.values()
    )


def _keep_searchable(txn: Transaction, boards: Mapping[UUID, Board]) -> None:
    """The index and the topic hold the notes that stand. On a fixed board there is nothing to take out."""
    ended = [n for board in boards.values() for n in _altered(board) if n.status is not NoteStatus.ACTIVE]
    elsewhere = {old: new for board in boards.values() for old, new in board.corrected_elsewhere.items()}
    term_index.remove(txn.connection, [*(note.id for note in ended), *elsewhere])
    topics.end(
        txn, {note.id: note.corrected_by for note in ended if note.type in REMEMBERED_TYPES} | elsewhere
    )
    for board in boards.values():
        for note in _altered(board):
            if board.policy.topic and note.type in REMEMBERED_TYPES and note.status is not NoteStatus.ACTIVE:
                topics.end_twins(txn, board.policy.topic, note)

    standing = {
        board_id: [note for note in _added(board) if note.status is NoteStatus.ACTIVE]
        for board_id, board in boards.items()
        if board.policy.is_rolling
    }
    term_index.add(txn.connection, [(key, boards[key].policy, n) for key in standing for n in standing[key]])
    for board_id, notes in standing.items():
        if topic := boards[board_id].policy.topic:
            topics.remember(txn, topic, board_id, [note for note in notes if note.type in REMEMBERED_TYPES])


def policy(board: Row[*tuple[Any, ...]]) -> Policy:
    topic = Topic(board.tenant_id, board.topic) if board.topic else None
    return Policy(board.mode == BoardMode.ROLLING, topic)


def _state(note: StoredNote) -> dict[str, Any]:
    changing = "status", "posted_at", "expires_at", "ended_at", "corrected_by"
    return {name: getattr(note, name) for name in changing}


def _row(board_id: UUID, note: StoredNote) -> dict[str, Any]:
    return {name: getattr(note, name) for name in _FIELDS} | {"board_id": board_id}
