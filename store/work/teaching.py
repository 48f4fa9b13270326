"""Choosing the lessons and the example for an attempt, and saying how those that were given have fared."""

from uuid import UUID

from sqlalchemy import bindparam, func, select, union_all

from fanboard_domain.board.board import StoredNote
from fanboard_domain.work.causes import gist_of
from fanboard_domain.work.fixes import most_similar, start_of
from fanboard_domain.work.lessons import (
    COMMON,
    AskLessons,
    Example,
    GivenLesson,
    Lesson,
    Lessons,
    fix_in,
    line_in,
)
from store.board import boards, evidence, topics
from store.board.tables import TopicNote
from store.db.tables import Note
from store.db.transaction import Call, Transaction
from store.work import lessons, tables, transitions
from store.work.tables import Attempt, Subtask
from store.work.transitions import Task

_OFFERED = 12
_REPORTED = 10
_NOTE_IS_GONE = "Its note is no longer kept."
# The example is sought among so many landed tasks before this one, and as many after it.
_NEIGHBOURS = 40
_GOAL_CHARS, _PATCH_CHARS, _EXAMPLE_CHARS = 400, 20_000, 800

_ROW = tables.Lesson
_HERE = _ROW.board_id == bindparam("board")
_TASKS = _ROW.tasks + _ROW.earlier_tasks
_IS_OWN = _ROW.cause.in_(bindparam("causes", expanding=True))
_BEARING = (
    select(_ROW.cause, _TASKS.label("tasks"), _ROW.fix_note_id, _ROW.fail_note_id, _IS_OWN.label("is_own"))
    .where(_HERE, _IS_OWN | (_TASKS >= COMMON))
    .order_by(_IS_OWN.desc(), _ROW.fix_note_id.is_(None), _ROW.tasks.desc(), _TASKS.desc(), _ROW.cause)
    .limit(_OFFERED)
)
_NOTES = select(_ROW.fail_note_id, _ROW.fix_note_id).where(_HERE)
_WORDS = (
    select(table.content).where(table.id == note_id).scalar_subquery()
    for note_id in (_ROW.fix_note_id, _ROW.fail_note_id)
    for table in (Note, TopicNote)
)
_GIVEN = (
    select(_ROW.cause, func.coalesce(*_WORDS).label("note"), _ROW.given, _ROW.done, _ROW.met_again)
    .add_columns(_ROW.fix_note_id.is_not(None).label("has_fix"))
    .where(_HERE, _ROW.given > 0)
    .order_by(_ROW.given.desc(), _ROW.cause)
    .limit(_REPORTED)
)
_LANDED = select(
    *(Subtask.id, Subtask.name, Subtask.landed_commit, Subtask.session_id, Subtask.position),
    func.left(Subtask.goal, _GOAL_CHARS).label("goal"),
).where(
    Subtask.board_id == bindparam("board"),
    Subtask.landed_commit.is_not(None),
    Subtask.accepted_session_id.is_(None),
)
_NEARBY = union_all(
    _LANDED.where(Subtask.position < bindparam("at")).order_by(Subtask.position.desc()).limit(_NEIGHBOURS),
    _LANDED.where(Subtask.position > bindparam("at")).order_by(Subtask.position).limit(_NEIGHBOURS),
)
_PATCH = select(func.left(Attempt.diff, _PATCH_CHARS)).where(Attempt.session_id == bindparam("attempt"))


def get_lessons(call: Call, request: AskLessons) -> Lessons:
    txn, board_id, task = call.txn, call.session.board_id, transitions.task_of(call)
    causes = [*(task.causes or ()), *request.causes.split(",")]
    rows = txn.connection.execute(_BEARING, {"board": board_id, "causes": causes}).all()
    note_ids = {note_id for row in rows for note_id in (row.fix_note_id, row.fail_note_id) if note_id}
    notes = lessons.standing_notes(txn, board_id, note_ids)
    fixes = _fixes(call, [notes[row.fix_note_id] for row in rows if row.fix_note_id in notes])
    chosen = []
    for row in rows:
        fix = fixes.get(row.fix_note_id)
        # An attempt is shown its own failure anyway, so a FAIL would only repeat that.
        if note := (fix or not row.is_own) and notes.get(row.fix_note_id if fix else row.fail_note_id):
            chosen.append(Lesson(cause=row.cause, tasks=row.tasks, note=note.content, fix=fix))
    return Lessons(
        lessons=chosen,
        example=_example(txn, task) if task.attempts <= 1 and not task.causes else None,
    )


def note_ids(txn: Transaction, board_id: UUID) -> set[int]:
    return {each for row in txn.connection.execute(_NOTES, {"board": board_id}) for each in row if each}


def given(txn: Transaction, board_id: UUID) -> list[GivenLesson]:
    rows = txn.connection.execute(_GIVEN, {"board": board_id}).mappings()
    return [
        GivenLesson(**row, text=gist_of(line_in(row["note"])) if row["note"] else _NOTE_IS_GONE)
        for row in rows
    ]


def _fixes(call: Call, notes: list[StoredNote]) -> dict[int, str | None]:
    txn, board_id = call.txn, call.session.board_id
    own = [note for note in notes if note.origin is None]
    texts = evidence.expansions(txn.connection, call.caller.tenant_id, board_id, own) if own else {}
    if len(own) < len(notes) and (topic := boards.policy_of(txn, board_id).topic):
        texts |= {note.id: topics.evidence_of(txn, topic, note.id) or "" for note in notes if note.origin}
    return {note_id: fix_in(text) for note_id, text in texts.items()}


def _example(txn: Transaction, task: Task) -> Example | None:
    """A change that a person accepted in spite of doubts is no example."""
    nearby = txn.connection.execute(_NEARBY, {"board": task.board_id, "at": task.position}).all()
    nearby = sorted(nearby, key=lambda other: abs(other.position - task.position))
    if (best := most_similar(task.goal, [other.goal for other in nearby])) is None:
        return None
    other = nearby[best]
    diff = start_of(txn.connection.scalar(_PATCH, {"attempt": other.session_id}) or "", _EXAMPLE_CHARS)
    return Example(task=other.name or str(other.id), commit=other.landed_commit, diff=diff) if diff else None
