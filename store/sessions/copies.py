"""The copies of a session's text, which go when it is deleted. The caller holds the board's lock.

Its notes stay, since the group relies on them, and so does whatever was written to the ledger.
"""

import json
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from typing import Any
from uuid import UUID

from pydantic_core import to_json
from sqlalchemy import (
    ARRAY,
    ColumnElement,
    Text,
    Uuid,
    any_,
    bindparam,
    case,
    delete,
    func,
    literal,
    null,
    or_,
    select,
    update,
)
from sqlalchemy.orm import InstrumentedAttribute

from fanboard_domain.board.render import origin_of
from fanboard_domain.messages import Reply
from fanboard_domain.sessions.copies import DELETED, Author
from fanboard_domain.sessions.sessions import SessionState, SessionStatus, own_ref
from fanboard_domain.work.subtasks import SubtaskStatus
from store.board import boards
from store.board.tables import TopicNote
from store.db.tables import Event, RequestRecord, Session, StoredReply
from store.db.transaction import Transaction
from store.ledger import drop_title
from store.work.tables import Mission, OperatorMessage, Subtask, Unblocking

# An answer begins with the ids of what it describes: a session, a subtask or a mission.
_SUBJECTS = ("id", "session_id", "task_id")
_SUBJECTS_WITHIN_CHARS = 250
_ID_CHARS = 36
# A request is received before the session that it makes, by less than its deadline.
_BEFORE_CREATION = timedelta(hours=1)
_QUOTING_EVENTS = Event.type.startswith("worker.") | Event.type.startswith("task.")


def delete_copies(txn: Transaction, session: SessionState) -> None:
    spawned = txn.connection.scalars(select(Subtask.id).where(Subtask.spawner_id == session.id)).all()
    has_reported = _in_own_subtask(txn, session)
    author = Author(str(session.id), {*map(str, spawned)}, str(session.subtask_id) if has_reported else None)
    children = _in_spawned_work(txn, session) if spawned else []
    missions = txn.connection.scalars(select(Mission.id).where(Mission.board_id == session.id)).all()
    subjects = [
        str(each) for each in (session.id, session.subtask_id, *spawned, *children, *missions) if each
    ]
    _in_events(txn, author, [*filter(None, [session.parent_id]), *children])
    _in_answers(txn, author, session, subjects)
    _in_topic(txn, session)
    drop_title(txn.connection, session.tenant_id, [(session.ref, session.title)])


def _in_own_subtask(txn: Transaction, session: SessionState) -> bool:
    """A failed attempt's reason stays on the subtask while the next one runs."""
    asked = (Unblocking.subtask_id == session.subtask_id) & (Unblocking.asker_id == session.id)
    txn.connection.execute(update(Unblocking).where(asked).values(question=DELETED))
    outcome = select(Session.outcome).where(Session.id == session.id).scalar_subquery()
    reported = (Subtask.id == session.subtask_id) & (
        (Subtask.session_id == session.id) | (Subtask.reason == outcome)
    )
    emptying = (
        update(Subtask)
        .where(reported)
        .values(
            result=_emptied(Subtask.result),
            reason=_emptied(Subtask.reason),
            result_metadata=null(),
            changed=Subtask.changed,
        )
    )
    return bool(txn.connection.execute(emptying).rowcount)


def _in_spawned_work(txn: Transaction, session: SessionState) -> list[UUID]:
    """Gives the sessions that were attempts at that work."""
    connection, spawned = txn.connection, Subtask.spawner_id == session.id
    reason = case((Subtask.status == SubtaskStatus.CANCELLED, DELETED), else_=Subtask.reason)
    connection.execute(
        update(Subtask)
        .where(spawned)
        .values(goal=DELETED, context=None, vars=null(), reason=reason, changed=Subtask.changed)
    )
    for told in (OperatorMessage, Unblocking):
        connection.execute(delete(told).where(told.subtask_id == Subtask.id, spawned))
    attempts = (Session.board_id == session.board_id) & (Session.parent_id == session.id)
    children = connection.execute(select(Session.id, Session.title).where(attempts)).all()
    outcome = case((Session.status == SessionStatus.CANCELLED, DELETED), else_=Session.outcome)
    connection.execute(update(Session).where(attempts).values(title=DELETED, outcome=outcome))
    drop_title(connection, session.tenant_id, [(own_ref(child.id), child.title) for child in children])
    return [child.id for child in children]


def _in_events(txn: Transaction, author: Author, told: list[UUID]) -> None:
    """`told` are its spawner and its workers."""
    quoting = select(Event.id, Event.data).where(
        Event.session_id == any_(literal(told, ARRAY(Uuid))), _QUOTING_EVENTS
    )
    rows = [
        {"event": event_id, "data": emptied}
        for event_id, data in txn.connection.execute(quoting)
        if (emptied := author.without_text(data)) != data
    ]
    if rows:
        txn.connection.execute(update(Event).where(Event.id == bindparam("event")), rows)


def _in_answers(txn: Transaction, author: Author, session: SessionState, subjects: list[str]) -> None:
    """They stay as records, so that a repeat of a request still does nothing."""
    since = session.created_at - _BEFORE_CREATION
    records = (RequestRecord.tenant_id == session.tenant_id) & (RequestRecord.received_at > since)
    replies = StoredReply.tenant_id == session.tenant_id
    _rewrite(txn, RequestRecord.result, records & RequestRecord.has_text, subjects, partial(_result, author))
    _rewrite(txn, StoredReply.reply, replies & StoredReply.has_text, subjects, partial(_reply, author))


def _rewrite(
    txn: Transaction,
    column: InstrumentedAttribute[str],
    which: ColumnElement[bool],
    subjects: list[str],
    without_text: Callable[[str], str],
) -> None:
    table = column.class_.__table__
    # A stored reply holds its answer as a string, with the quotes escaped.
    start = func.replace(func.left(column, _SUBJECTS_WITHIN_CHARS), "\\", "")
    named = (func.left(func.split_part(start, f'"{name}":"', 2), _ID_CHARS) for name in _SUBJECTS)
    is_about = or_(*(each.in_(select(func.unnest(literal(subjects, ARRAY(Text))))) for each in named))
    quoting = select(column, *table.primary_key).where(which, is_about)
    rewriting = update(table).where(*(key == bindparam(f"its_{key.name}") for key in table.primary_key))
    # A few at a time, since an answer may hold a megabyte.
    with txn.connection.execute(quoting.execution_options(yield_per=100)) as found:
        for rows in found.partitions():
            emptied = [
                {column.key: without_text(text)}
                | {f"its_{key.name}": part for key, part in zip(table.primary_key, keys, strict=True)}
                for text, *keys in rows
            ]
            txn.connection.execute(rewriting, emptied)


def _result(author: Author, result: str) -> str:
    """A list is the ledger's answer, which may name the session too."""
    answer = json.loads(result)
    return to_json(author.without_text(answer)).decode() if isinstance(answer, dict) else result


def _reply(author: Author, stored: str) -> str:
    reply = Reply.model_validate_json(stored)
    return reply.model_copy(
        update={"result": reply.result and _result(author, reply.result)}
    ).model_dump_json()


def _in_topic(txn: Transaction, session: SessionState) -> None:
    """A topic copies the evidence of a note, and the title of its root."""
    if topic := boards.policy_of(txn, session.board_id).topic:
        here = update(TopicNote).where(
            TopicNote.tenant_id == session.tenant_id, TopicNote.topic == topic.name
        )
        cites = TopicNote.ref["session_id"].as_string() == str(session.id)
        txn.connection.execute(here.where(cites).values(evidence=None))
        txn.connection.execute(
            here.where(TopicNote.board_id == session.id).values(origin=origin_of(session.id, None))
        )


def _emptied(column: InstrumentedAttribute[str | None]) -> ColumnElement[Any]:
    return case((column.is_not(None), DELETED))
