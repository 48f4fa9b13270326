"""Searching a fan-out's tasks: their whole texts, and the output of each attempt that did not succeed."""

import re
from collections.abc import Sequence
from uuid import UUID

from sqlalchemy import ColumnElement, Select, Text, and_, cast, func, or_, select, true

from fanboard_domain.dashboard.work import Sought
from fanboard_domain.sessions.sessions import SessionStatus
from fanboard_domain.work.subtasks import SubtaskStatus
from store.dashboard.patterns import pattern_of
from store.dashboard.tasks import has_status
from store.db.tables import Session
from store.db.transaction import Transaction
from store.work.tables import Attempt, Subtask

_CHARS_BEFORE, _CHARS_SHOWN = 40, 200
_OUTPUT = func.concat_ws("\n", Attempt.check_run["output"].as_string(), Session.outcome)
_FELL_SHORT = Session.status != SessionStatus.COMPLETED


def matching(board_id: UUID, sought: Sought) -> ColumnElement[bool]:
    """A word may be any part of a text. It may also be the task's id, or the label of one of its attempts."""
    has_cause = has_status(SubtaskStatus.FAILED) & (Subtask.cause == sought.cause) if sought.cause else true()
    words = (_has(board_id, word) for word in sought.query.split())
    return and_(Subtask.board_id == board_id, has_cause, *words)


def lines_found(txn: Transaction, task_ids: Sequence[UUID], query: str) -> dict[UUID, str]:
    """For each task whose output has the query's longest word, the part of a line around that."""
    if not (task_ids and (word := max(query.split(), key=len, default=""))):
        return {}
    line = func.substring(_OUTPUT, f"(?in)^.*{pattern_of(word)}.*$")
    lines = (
        _attempts(Session.subtask_id.in_(task_ids), _FELL_SHORT)
        .add_columns(line)
        .order_by(Session.created_at)
    )
    return {task_id: _around(word, text) for task_id, text in txn.connection.execute(lines) if text}


def _has(board_id: UUID, word: str) -> ColumnElement[bool]:
    pattern = pattern_of(word)
    texts = [text.regexp_match(pattern, "i") for text in (Subtask.name, Subtask.goal, Subtask.reason)]
    printed = (_FELL_SHORT & _OUTPUT.regexp_match(pattern, "i")) | (Session.label == word.lower())
    by_attempt = Subtask.id.in_(_attempts(Session.board_id == board_id, printed))
    return or_(*texts, by_attempt, cast(Subtask.id, Text) == word.lower())


def _attempts(*which: ColumnElement[bool]) -> Select[UUID | None]:
    return select(Session.subtask_id).outerjoin_from(Session, Attempt).where(*which)


def _around(word: str, line: str) -> str:
    found = re.search(re.escape(word), line, re.IGNORECASE)
    start = max(found.start() - _CHARS_BEFORE, 0) if found else 0
    return "…" * (start > 0) + line[start : start + _CHARS_SHOWN].strip()
