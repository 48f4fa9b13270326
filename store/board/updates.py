"""Giving readers their snapshots and deltas. One transaction serves every reader of a board who is asking."""

import time
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from sqlalchemy import Connection, Row, bindparam, select, text, update

from fanboard_domain.board.policy import BoardMode
from fanboard_domain.board.render import delta, window
from fanboard_domain.board.sharing import BoardUpdate
from fanboard_domain.credentials import Caller
from fanboard_domain.errors import FanboardError
from fanboard_domain.sessions.sessions import not_a_member
from fanboard_domain.settings import Settings
from fanboard_domain.work.steering import render_messages
from store.board import boards, shown
from store.board.rolling import Chooser
from store.db import locks
from store.db.tables import Event, Session
from store.db.transaction import Effects, Transaction
from store.sessions import events, sessions
from store.tenants import credentials
from store.work import operator_messages

# No line of a delta is shorter, so this bounds how many changes one can need.
_SHORTEST_LINE = 20
# A rolling board's updates are chosen one by one, under its lock.
_CHOOSING_SECONDS = 0.1

_READERS = text("""
    SELECT s.id, s.label IS NOT NULL AS is_member, s.board_cursor, s.last_update_id, b.mode,
           EXISTS (SELECT FROM credentials WHERE id = r.credential_id AND revoked_at IS NULL
                   AND (expires_at > clock_timestamp()) IS NOT false) AS is_valid,
           CASE WHEN s.board_cursor IS NULL THEN b.active_notes > 0 OR EXISTS (
                    SELECT FROM topic_notes
                    WHERE b.topic IS NOT NULL AND tenant_id = b.tenant_id AND topic = b.topic
                      AND ended_at IS NULL)
                WHEN s.board_cursor >= b.last_change THEN false
                ELSE (SELECT number FROM changes
                      WHERE board_id = b.id AND number > s.board_cursor
                        AND (r.take_all OR (kind <> 'renewed' AND caused_by IS DISTINCT FROM s.id))
                      ORDER BY number LIMIT 1) IS NOT NULL
           END OR (b.topic IS NOT NULL AND EXISTS (
               SELECT FROM shown_notes JOIN topic_notes t ON t.id = note_id
               WHERE session_id = s.id AND t.ended_at IS NOT NULL AND t.board_id <> b.id)) AS is_due,
           EXISTS (SELECT FROM operator_messages WHERE pending_for = s.id) AS is_told,
           EXISTS (SELECT FROM notes WHERE board_id = :board AND status = 'active' AND type = 'CLAIM'
                                       AND expires_at <= statement_timestamp()) AS has_lapsed_claims
    FROM unnest(CAST(:sessions AS uuid[]), CAST(:credentials AS uuid[]), CAST(:take_all AS boolean[]))
             WITH ORDINALITY AS r(session_id, credential_id, take_all, position)
    LEFT JOIN sessions s ON s.id = r.session_id
    LEFT JOIN boards b ON b.id = :board
    ORDER BY r.position
""")
_GIVE = text("""
    WITH given AS (
        SELECT * FROM unnest(CAST(:sessions AS uuid[]), CAST(:cursors AS bigint[]), CAST(:which AS int[]))
            AS g(session_id, cursor, which)
    ), appended AS (
        INSERT INTO events (session_id, type, data, created_at)
        SELECT session_id, 'board.update', json_build_object('kind', t.kind, 'content', t.content), :now
        FROM given JOIN unnest(CAST(:kinds AS text[]), CAST(:contents AS text[]))
            WITH ORDINALITY AS t(kind, content, which) USING (which)
        RETURNING id, session_id
    )
    UPDATE sessions SET board_cursor = given.cursor, last_update_id = appended.id
    FROM given JOIN appended USING (session_id) WHERE sessions.id = given.session_id
    RETURNING sessions.id, appended.id
""")
_MISSED = (
    select(Event.id, Event.data)
    .where(
        Event.session_id == bindparam("session"), Event.id > bindparam("after"), Event.type == "board.update"
    )
    .order_by(Event.id)
    .limit(1)
)


@dataclass(frozen=True, slots=True)
class Reader:
    """With `take_all`, renewals and its own changes are reason enough for a delta."""

    caller: Caller
    session_id: UUID
    after: int | None
    take_all: bool


@dataclass(frozen=True, slots=True)
class _Text:
    kind: str
    content: str
    through: int


class AskAgain:
    """The reader is due an update, but others had used up the time for which a board may be held."""


UpdateOrRefusal = BoardUpdate | FanboardError | AskAgain | None


def answer_without_lock(
    connection: Connection, board_id: UUID, readers: Sequence[Reader]
) -> list[UpdateOrRefusal] | None:
    """Answer without the lock, if no reader is due a new update. That is the common case."""
    rows = _look_up(connection, board_id, readers)
    answers = [_old_news(connection, reader, row) for reader, row in zip(readers, rows, strict=True)]
    due = (
        row.is_due or row.is_told or row.has_lapsed_claims
        for row, a in zip(rows, answers, strict=True)
        if a is None
    )
    return None if any(due) else answers


def give(
    connection: Connection, settings: Settings, board_id: UUID, readers: Sequence[Reader]
) -> tuple[list[UpdateOrRefusal], Effects]:
    """No session may appear twice among `readers`."""
    txn = locks.with_board(connection, settings, board_id)
    boards.release_claims(txn, board_id)
    rows = _look_up(connection, board_id, readers)
    answers = [_old_news(connection, reader, row) for reader, row in zip(readers, rows, strict=True)]
    # The operator's messages go alone, so that no note shares their update. The board's news comes next.
    answers = [
        a or (_tell(txn, row.id) if row.is_told else None) for row, a in zip(rows, answers, strict=True)
    ]
    cursors = {row.id: row.board_cursor for row, a in zip(rows, answers, strict=True) if row.is_due and not a}
    given: dict[UUID, BoardUpdate | AskAgain] = {}
    if cursors and rows[0].mode == BoardMode.ROLLING:
        texts, waiting = _choose(txn, board_id, cursors)
        given = {**_append(txn, texts), **dict.fromkeys(waiting, AskAgain())}
    elif cursors:
        by_cursor = _render(txn, board_id, set(cursors.values()))
        given = {**_append(txn, {reader: by_cursor[at] for reader, at in cursors.items() if at in by_cursor})}
    return [a or given.get(r.session_id) for r, a in zip(readers, answers, strict=True)], txn.effects


def _look_up(connection: Connection, board_id: UUID, readers: Sequence[Reader]) -> Sequence[Row[Any]]:
    asking = {
        "sessions": [reader.session_id for reader in readers],
        "credentials": [reader.caller.credential_id for reader in readers],
        "take_all": [reader.take_all for reader in readers],
    }
    return connection.execute(_READERS, asking | {"board": board_id}).all()


def _old_news(connection: Connection, reader: Reader, row: Row[Any]) -> UpdateOrRefusal:
    """A refusal, or an update whose reply was lost."""
    if not row.is_valid:
        return credentials.not_valid()
    if row.id is None:
        return sessions.not_found(reader.session_id)
    if not row.is_member:
        return not_a_member(reader.session_id)
    if reader.after is None or reader.after >= row.last_update_id:
        return None
    missed = connection.execute(_MISSED, {"session": row.id, "after": reader.after}).first()
    return BoardUpdate(event_id=missed.id, **missed.data) if missed else None


def _tell(txn: Transaction, session_id: UUID) -> BoardUpdate:
    content = render_messages(operator_messages.take(txn, session_id))
    data = {"kind": "delta", "content": content, "from_operator": True}
    event_id = events.append(txn, events.Entry(session_id, "board.update", data)).event_id
    txn.connection.execute(update(Session).where(Session.id == session_id).values(last_update_id=event_id))
    return BoardUpdate.model_validate({"event_id": event_id, **data})


def _append(txn: Transaction, texts: dict[UUID, _Text]) -> dict[UUID, BoardUpdate]:
    """A text that several readers get is sent to the database once."""
    position = {text: number for number, text in enumerate(dict.fromkeys(texts.values()), 1)}
    giving = {
        "now": txn.now,
        "sessions": list(texts),
        "cursors": [text.through for text in texts.values()],
        "which": [position[text] for text in texts.values()],
        "kinds": [text.kind for text in position],
        "contents": [text.content for text in position],
    }
    return {
        reader: BoardUpdate.model_validate(
            {"event_id": event_id, "kind": texts[reader].kind, "content": texts[reader].content}
        )
        for reader, event_id in txn.connection.execute(_GIVE, giving)
    }


def _choose(
    txn: Transaction, board_id: UUID, cursors: dict[UUID, int | None]
) -> tuple[dict[UUID, _Text], list[UUID]]:
    """On a rolling board each reader gets a text of its own. Also gives those for whom there was no time."""
    chooser = Chooser(txn, board_id, boards.policy_of(txn, board_id), cursors)
    last = boards.last_change(txn, board_id)
    texts, given, with_no_news = dict[UUID, _Text](), list[tuple[UUID, int]](), list[UUID]()
    waiting, stop_at = list(reversed(cursors)), time.monotonic() + _CHOOSING_SECONDS
    while waiting and time.monotonic() < stop_at:
        cursor = cursors[reader := waiting.pop()]
        if chosen := chooser.first_update(reader) if cursor is None else chooser.delta(reader, cursor):
            texts[reader] = _Text("snapshot" if cursor is None else "delta", chosen.text, last)
            given += [(reader, note.id) for note in chosen.shown]
        else:
            with_no_news.append(reader)
    shown.record(txn.connection, given)
    if with_no_news:
        txn.connection.execute(update(Session).where(Session.id.in_(with_no_news)).values(board_cursor=last))
    return texts, waiting


def _render(txn: Transaction, board_id: UUID, cursors: set[int | None]) -> dict[int | None, _Text]:
    limits, texts = txn.settings.board, dict[int | None, _Text]()
    if None in cursors:
        snapshot = window(boards.live_notes(txn, board_id), txn.now, limits.snapshot_window_tokens)
        texts[None] = _Text("snapshot", snapshot.text, boards.last_change(txn, board_id))
    if behind := [cursor for cursor in cursors if cursor is not None]:
        most = limits.delta_max_chars // _SHORTEST_LINE + 1
        changes = boards.changes_after(txn, board_id, behind, most)
        for cursor in behind:
            start = bisect_right(changes, cursor, key=lambda change: change.number)
            # Empty if the sweeper purged them a moment ago.
            if following := changes[start : start + most]:
                due = (
                    len(following)
                    if len(following) < most
                    else boards.count_changes_after(txn, board_id, cursor)
                )
                rendered = delta(following, due, txn.now, limits.delta_max_chars)
                texts[cursor] = _Text("delta", rendered.text, rendered.through)
    return texts
