"""What readers of rolling boards are working on."""

from collections import defaultdict
from collections.abc import Mapping
from uuid import UUID

from sqlalchemy import Connection, any_, bindparam, select, text

from fanboard_domain.board.relevance import Interest, interest_in
from store.board.boards import ACTIVE_CLAIM
from store.db.tables import Note

_WORK = text("""
    SELECT s.id,
           left(coalesce(t.goal, (SELECT goal FROM missions WHERE board_id = s.id AND ended_at IS NULL),
                         s.title, ''), 2000),
           t.name, t.vars, left(t.context, 2000)
    FROM sessions s LEFT JOIN subtasks t ON t.id = s.subtask_id WHERE s.id = ANY(:readers)
""")
_CLAIMS = select(Note.writer_id, Note.content, Note.key).where(
    Note.board_id == any_(bindparam("boards")), ACTIVE_CLAIM, Note.writer_id == any_(bindparam("readers"))
)


def interests_of(connection: Connection, readers: Mapping[UUID, UUID]) -> dict[UUID, Interest]:
    """From each one's goal, name, variables, context and claims. `readers` gives each one's board."""
    asked = {"readers": list(readers), "boards": list(set(readers.values()))}
    claims: dict[UUID, list[str]] = defaultdict(list)
    for writer_id, content, key in connection.execute(_CLAIMS, asked):
        claims[writer_id] += [content, key or ""]
    return {
        reader: interest_in([goal, name or "", *(variables or {}).values(), *claims[reader]], context or "")
        for reader, goal, name, variables, context in connection.execute(_WORK, asked)
    }
