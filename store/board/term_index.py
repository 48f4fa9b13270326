"""The index of terms behind rolling boards and topics."""

from collections.abc import Collection, Iterable, Sequence
from uuid import UUID

from sqlalchemy import Connection, any_, bindparam, delete, text

from fanboard_domain.board.board import StoredNote
from fanboard_domain.board.notes import NoteType
from fanboard_domain.board.policy import REMEMBERED_TYPES, Policy
from fanboard_domain.board.relevance import note_terms
from store.board.tables import NoteTerm
from store.db.bulk import BulkInsert

_add = BulkInsert(NoteTerm, ["scope", "term", "note_id", "type"])
_REMOVE = delete(NoteTerm).where(NoteTerm.note_id == any_(bindparam("notes")))
_BACK_TO_BOARDS = text("""
    WITH gone AS (DELETE FROM note_terms WHERE note_id = ANY(:notes) RETURNING term, note_id, type)
    INSERT INTO note_terms (scope, term, note_id, type)
    SELECT n.board_id, gone.term, gone.note_id, gone.type
    FROM gone JOIN notes n ON n.id = gone.note_id AND n.status = 'active'
""")
_LOOK_UP = text("""
    SELECT t.term, array_agg(newest.note_id)
    FROM unnest(CAST(:terms AS text[])) AS t(term), unnest(CAST(:scopes AS uuid[])) AS s(scope),
         LATERAL (SELECT note_id FROM note_terms
                  WHERE scope = s.scope AND term = t.term AND type = ANY(CAST(:types AS text[]))
                  ORDER BY note_id DESC LIMIT :most) newest
    GROUP BY t.term
""")


def add(connection: Connection, notes: Iterable[tuple[UUID, Policy, StoredNote]]) -> None:
    """Each with its board, and that board's policy."""
    rows = []
    for board_id, policy, note in notes:
        scope = policy.topic.scope if policy.topic and note.type in REMEMBERED_TYPES else board_id
        rows += [{"scope": scope, "term": t, "note_id": note.id, "type": note.type} for t in note_terms(note)]
    _add(connection, rows)


def remove(connection: Connection, note_ids: Collection[int]) -> None:
    if note_ids:
        connection.execute(_REMOVE, {"notes": list(note_ids)})


def leave_topic(connection: Connection, note_ids: Collection[int]) -> None:
    """Their topic has dropped these notes. One that still stands on its own board can be found there."""
    if note_ids:
        connection.execute(_BACK_TO_BOARDS, {"notes": list(note_ids)})


def look_up(
    connection: Connection,
    scopes: Sequence[UUID],
    terms: Collection[str],
    most: int,
    types: Collection[str] = (),
) -> dict[str, list[int]]:
    """For each term, the newest `most` notes of each scope that have it."""
    sought = {"terms": list(terms), "scopes": list(scopes), "types": list(types or NoteType), "most": most}
    return dict(connection.execute(_LOOK_UP, sought).all()) if terms else {}
