"""Giving readers their snapshots and deltas. One transaction serves all who are asking, on many boards."""

import time
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from typing import Any
from uuid import UUID

from pydantic_core import to_json
from sqlalchemy import Connection, Row, any_, bindparam, select, text, update

from fanboard_domain.board.policy import BoardMode
from fanboard_domain.board.render import Window, delta, window
from fanboard_domain.board.sharing import BoardUpdate
from fanboard_domain.credentials import Caller
from fanboard_domain.errors import FanboardError
from fanboard_domain.sessions.sessions import not_a_member
from fanboard_domain.work.steering import render_messages
from store.board import boards, rolling, shown
from store.board.interests import interests_of
from store.board.rolling import Chooser
from store.db.tables import Board, Event, Session
from store.db.transaction import Transaction
from store.sessions import events, sessions
from store.tenants import credentials
from store.work import operator_messages

# No line of a delta is shorter, so this bounds how many changes one can need.
_SHORTEST_LINE = 20
# A rolling board's updates are chosen one by one, under its lock.
_CHOOSING_SECONDS = 0.1

# With one JSON value Postgres plans this once, and not for each call. `OFFSET 0` keeps each look-up by key.
_READERS = text("""
    SELECT s.id, s.label IS NOT NULL AS is_member, s.board_cursor, s.last_update_id,
           r.board_id, b.tenant_id, b.mode, b.topic, b.last_change,
           EXISTS (SELECT FROM credentials WHERE id = r.credential_id AND revoked_at IS NULL
                   AND (expires_at > clock_timestamp()) IS NOT false OFFSET 0) AS is_valid,
           CASE WHEN s.board_cursor IS NULL THEN b.active_notes > 0 OR EXISTS (
                    SELECT FROM topic_notes
                    WHERE b.topic IS NOT NULL AND tenant_id = b.tenant_id AND topic = b.topic
                      AND ended_at IS NULL OFFSET 0)
                WHEN s.board_cursor >= b.last_change THEN false
                ELSE (SELECT number FROM changes
                      WHERE board_id = b.id AND number > s.board_cursor
                        AND (r.take_all OR (kind <> 'renewed' AND caused_by IS DISTINCT FROM s.id))
                      ORDER BY number LIMIT 1) IS NOT NULL
           END OR (b.topic IS NOT NULL AND EXISTS (
               SELECT FROM shown_notes JOIN topic_notes t ON t.id = note_id
               WHERE session_id = s.id AND t.ended_at IS NOT NULL AND t.board_id <> b.id OFFSET 0)) AS is_due,
           EXISTS (SELECT FROM operator_messages WHERE pending_for = s.id OFFSET 0) AS is_told,
           EXISTS (SELECT FROM notes WHERE board_id = b.id AND status = 'active' AND type = 'CLAIM'
                   AND expires_at <= statement_timestamp() OFFSET 0) AS has_lapsed_claims
    FROM json_to_recordset(CAST(:readers AS json))
             AS r(board_id uuid, session_id uuid, credential_id uuid, take_all boolean, position int)
    LEFT JOIN LATERAL (SELECT * FROM sessions WHERE id = r.session_id OFFSET 0) s ON true
    LEFT JOIN LATERAL (SELECT * FROM boards WHERE id = r.board_id OFFSET 0) b ON true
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
_CATCH_UP = (
    update(Session)
    .where(Session.id == any_(bindparam("readers")), Board.id == Session.board_id)
    .values(board_cursor=Board.last_change)
)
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
    board_id: UUID
    session_id: UUID
    after: int | None
    take_all: bool


@dataclass(frozen=True, slots=True)
class _Text:
    kind: str
    content: str
    through: int


class Due(Enum):
    """Why a reader who is due an update was not given it."""

    NEEDS_THE_LOCK = auto()
    BOARD_IS_HELD = auto()
    # Its own is one of several, which may come free together.
    BOARDS_ARE_HELD = auto()
    # Others had used up the time for which a board may be held.
    OUT_OF_TIME = auto()


UpdateOrRefusal = BoardUpdate | FanboardError | Due | None


def answer_without_lock(connection: Connection, readers: Sequence[Reader]) -> list[UpdateOrRefusal]:
    """This settles those who are due no new update."""
    return [
        _old_news(connection, reader, row)
        or (Due.NEEDS_THE_LOCK if row.is_due or row.is_told or row.has_lapsed_claims else None)
        for reader, row in zip(readers, _look_up(connection, readers), strict=True)
    ]


def give(txn: Transaction, readers: Sequence[Reader]) -> dict[UUID, UpdateOrRefusal]:
    """Under the locks of their boards. The answers are by session, so none may be among `readers` twice."""
    if not readers:
        return {}
    rows = _look_up(txn.connection, readers)
    if lapsing := {row.board_id for row in rows if row.has_lapsed_claims}:
        for board_id in lapsing:
            boards.release_claims(txn, board_id)
        rows = _look_up(txn.connection, readers)
    answers, due = dict[UUID, UpdateOrRefusal](), list[Row[Any]]()
    for reader, row in zip(readers, rows, strict=True):
        # The operator's messages go alone, so that no note shares their update. The board's news comes next.
        answer = _old_news(txn.connection, reader, row) or (_tell(txn, row.id) if row.is_told else None)
        answers[reader.session_id] = answer
        if row.is_due and not answer:
            due.append(row)
    chosen, waiting = _choose(txn, [row for row in due if row.mode == BoardMode.ROLLING])
    rendered = _render(txn, [row for row in due if row.mode == BoardMode.FIXED])
    return answers | _append(txn, chosen | rendered) | dict.fromkeys(waiting, Due.OUT_OF_TIME)


def _look_up(connection: Connection, readers: Sequence[Reader]) -> Sequence[Row[Any]]:
    asking = [
        {"board_id": r.board_id, "session_id": r.session_id, "credential_id": r.caller.credential_id}
        | {"take_all": r.take_all, "position": position}
        for position, r in enumerate(readers)
    ]
    return connection.execute(_READERS, {"readers": to_json(asking).decode()}).all()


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
    if not texts:
        return {}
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


def _choose(txn: Transaction, readers: Sequence[Row[Any]]) -> tuple[dict[UUID, _Text], list[UUID]]:
    """On a rolling board each reader gets a text of its own. Also gives those for whom there was no time."""
    if not readers:
        return {}, []
    interests = interests_of(txn.connection, {row.id: row.board_id for row in readers})
    latest = rolling.latest_changes(txn, _cursors(readers))
    choosers = {row.board_id: Chooser(txn, row.board_id, boards.policy(row), interests) for row in readers}
    texts, given, with_no_news = dict[UUID, _Text](), list[tuple[UUID, int]](), list[UUID]()
    waiting, stop_at = list(reversed(readers)), time.monotonic() + _CHOOSING_SECONDS
    while waiting and time.monotonic() < stop_at:
        row = waiting.pop()
        if (cursor := row.board_cursor) is None:
            chosen: Window | None = choosers[row.board_id].first_update(row.id)
        else:
            chosen = choosers[row.board_id].delta(row.id, cursor, latest[row.board_id])
        if chosen:
            texts[row.id] = _Text("snapshot" if cursor is None else "delta", chosen.text, row.last_change)
            given += [(row.id, note.id) for note in chosen.shown]
        else:
            with_no_news.append(row.id)
    shown.record(txn.connection, given)
    if with_no_news:
        txn.connection.execute(_CATCH_UP, {"readers": with_no_news})
    return texts, [row.id for row in waiting]


def _render(txn: Transaction, readers: Sequence[Row[Any]]) -> dict[UUID, _Text]:
    """On a fixed board, readers at the same cursor get the same text."""
    limits = txn.settings.board
    most = limits.delta_max_chars // _SHORTEST_LINE + 1
    changes = boards.changes_after(txn, _cursors(readers), most)

    @cache
    def text_at(board_id: UUID, cursor: int | None, last_change: int) -> _Text | None:
        if cursor is None:
            snapshot = window(boards.live_notes(txn, board_id), txn.now, limits.snapshot_window_tokens)
            return _Text("snapshot", snapshot.text, last_change)
        start = bisect_right(changes[board_id], cursor, key=lambda change: change.number)
        if not (following := changes[board_id][start : start + most]):
            return None  # The sweeper purged them a moment ago.
        due = len(following) if len(following) < most else boards.count_changes_after(txn, board_id, cursor)
        rendered = delta(following, due, txn.now, limits.delta_max_chars)
        return _Text("delta", rendered.text, rendered.through)

    return {row.id: t for row in readers if (t := text_at(row.board_id, row.board_cursor, row.last_change))}


def _cursors(readers: Sequence[Row[Any]]) -> set[tuple[UUID, int]]:
    """Each with its board. A reader has none before its snapshot."""
    return {(row.board_id, row.board_cursor) for row in readers if row.board_cursor is not None}
