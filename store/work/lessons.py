"""Keeping a fan-out's lessons: who is to write each note, which causes are common, and when a FAIL leaves.

A lesson's words are in notes, so they pass the gate, and go when the note is retracted or forgotten.
"""

from collections.abc import Collection, Sequence
from datetime import timedelta
from uuid import UUID

from sqlalchemy import ColumnElement, case, exists, func, literal, select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import aliased

from fanboard_domain.board.board import StoredNote
from fanboard_domain.board.notes import NoteStatus, NoteType
from fanboard_domain.board.policy import Topic
from fanboard_domain.messages import ready_wakeup
from fanboard_domain.sessions.sessions import SessionStatus
from fanboard_domain.work import lessons
from fanboard_domain.work.attempts import Ending, FinishAttempt, Finished
from fanboard_domain.work.causes import Trouble, troubles_of_command
from fanboard_domain.work.fixes import fix_between
from fanboard_domain.work.lessons import COMMON, LESSON_EVENT, DrawLessons, NotesToShare, NoteToShare
from fanboard_domain.work.subtasks import SubtaskStatus
from store.board import boards, topics
from store.board.tables import TopicNote
from store.db.tables import Session, fixed
from store.db.transaction import Call, Transaction
from store.sessions import events, holders
from store.work import attempts, transitions
from store.work.tables import Attempt, Lesson, Subtask
from store.work.transitions import Task

_INHERITED = 200
_FAILURES_COMPARED = 3
# New tasks wait for a fix only if one in so many of the attempts that end has met its cause.
_OFTEN = 10
# They wait so many times as long as the attempt that failed took, and then some.
_WAIT_FACTOR, _WAIT_MARGIN = 3, timedelta(seconds=30)
_NOTE_COLUMN = {NoteType.FAIL: "fail_note_id", NoteType.FACT: "fix_note_id"}
_WRITER_COLUMN = {NoteType.FAIL: "fail_writer_id", NoteType.FACT: "fix_writer_id"}
_TASK = aliased(Subtask)
# The tasks whose next attempt may bring a fix that new tasks are waiting for.
AWAITED = (
    select(_TASK.name)
    .join_from(Lesson, _TASK, _TASK.id == Lesson.awaited_id)
    .where(Lesson.awaited_id.is_not(None), Lesson.awaited_until > func.statement_timestamp())
    .where(_TASK.status.in_([fixed(SubtaskStatus.READY), fixed(SubtaskStatus.RUNNING)]))
)


def draw_lessons(call: Call, request: DrawLessons) -> NotesToShare:
    """The notes that the board lacks, and that no other attempt is about to write."""
    holders.require_held(call, record := attempts.load(call.txn, call.writer.id))
    task = transitions.task_of(call)
    if request.failure is None:
        return NotesToShare(notes=_fixes(call, task, record))
    name, troubles = _name(task), troubles_of_command(request.failure, task.name)
    _add(call.txn, task, troubles)
    notes = []
    for trouble in troubles:
        if _is_given_to_write(call, trouble.id, NoteType.FAIL):
            evidence = lessons.fail_evidence(name, request.failure, trouble.line)
            notes.append(_note(call, trouble, NoteType.FAIL, lessons.fail_note(name, trouble.line), evidence))
    return NotesToShare(notes=notes)


def learn(call: Call, task: Task, request: FinishAttempt, finished: Finished) -> None:
    """From an attempt that has ended. `task` is as it was before that."""
    txn, here = call.txn, Lesson.board_id == task.board_id
    met = troubles_of_command(request.text, task.name) if finished.ending is Ending.FAILED else []
    if request.lessons_given and finished.ending not in (Ending.CONFLICT, Ending.POSTPONED):
        fared = update(Lesson).values(
            given=Lesson.given + 1,
            done=Lesson.done + int(finished.ending is Ending.DONE),
            met_again=Lesson.met_again + case((Lesson.cause.in_([each.id for each in met]), 1), else_=0),
        )
        txn.connection.execute(fared.where(here, Lesson.cause.in_(request.lessons_given)))
    if task.causes and finished.ending is not Ending.CONFLICT:
        _end_wait(call, Lesson.awaited_id == task.id)
    if new := [trouble for trouble in met if trouble.id not in (task.causes or ())]:
        _count(call, task, new)
    _link(call, request.notes_shared)
    if met and finished.retry_in_seconds is not None and task.is_of_a_job and task.merge_into:
        _wait_for_fix(call, task, met, timedelta(seconds=finished.retry_in_seconds))
    if task.causes and finished.ending is Ending.DONE:
        _note_mended(txn, task)
    if causes := {*request.notes_shared, *(trouble.id for trouble in new)}:
        _mark_in_topic(txn, task.board_id, causes)


def inherit(txn: Transaction, board_id: UUID, topic: Topic) -> None:
    """A new job starts with its topic's lessons. One that was common is common from the start."""
    latest = {
        column: func.max(TopicNote.id).filter(TopicNote.type == kind) for kind, column in _NOTE_COLUMN.items()
    }
    columns = {
        "board_id": literal(board_id),
        "cause": TopicNote.cause,
        "earlier_tasks": func.max(TopicNote.cause_tasks),
        "met_at": literal(txn.now),
        **latest,
    }
    remembered = (
        select(*columns.values())
        .where(topics.standing(txn, topic), TopicNote.cause.is_not(None))
        .group_by(TopicNote.cause)
        .order_by(func.max(TopicNote.id).desc())
        .limit(_INHERITED)
    )
    txn.connection.execute(insert(Lesson).from_select(list(columns), remembered))


def standing_notes(txn: Transaction, board_id: UUID, note_ids: Collection[int]) -> dict[int, StoredNote]:
    """On the board, or in its topic."""
    own = {note.id: note for note in boards.live_among(txn, board_id, note_ids)}
    if elsewhere := set(note_ids) - own.keys():
        topic = boards.policy_of(txn, board_id).topic
        return own | {note.id: note for note in topics.load(txn, topic, elsewhere)}
    return own


def _fixes(call: Call, task: Task, record: attempts.Record) -> list[NoteToShare]:
    """Each cause is traced from the last attempt that met it."""
    if not (record.landing_commit and record.diff):
        return []
    failed = (
        select(func.coalesce(Session.outcome, ""), Attempt.diff)
        .join(Attempt)
        .where(Session.subtask_id == task.id, Attempt.ending == Ending.FAILED)
        .order_by(Session.created_at.desc())
        .limit(_FAILURES_COMPARED)
    )
    name, notes = _name(task), dict[str, NoteToShare]()
    for failure, diff in call.connection.execute(failed).all():
        for trouble in troubles_of_command(failure, task.name):
            if trouble.id in notes:
                continue
            fix = fix_between(diff or "", record.diff, trouble.line, trouble.place)
            if fix and _is_given_to_write(call, trouble.id, NoteType.FACT):
                evidence = lessons.fix_evidence(name, failure, trouble.line, fix, record.landing_commit)
                content = lessons.fix_note(name, trouble.line)
                notes[trouble.id] = _note(call, trouble, NoteType.FACT, content, evidence)
    return list(notes.values())


def _is_given_to_write(call: Call, cause: str, kind: NoteType) -> bool:
    txn, board_id = call.txn, call.session.board_id
    this = (Lesson.board_id == board_id) & (Lesson.cause == cause)
    note_id = txn.connection.scalar(select(getattr(Lesson, _NOTE_COLUMN[kind])).where(this))
    if note_id and standing_notes(txn, board_id, [note_id]):
        return False
    is_being_written = exists().where(
        Session.id == getattr(Lesson, _WRITER_COLUMN[kind]), Session.status == SessionStatus.ACTIVE
    )
    given = update(Lesson).where(this, ~is_being_written).values({_WRITER_COLUMN[kind]: call.session.id})
    return bool(txn.connection.execute(given).rowcount)


def _note(call: Call, trouble: Trouble, kind: NoteType, content: str, evidence: str) -> NoteToShare:
    ref = events.append(call.txn, events.Entry(call.session.id, LESSON_EVENT, {"content": evidence}))
    return NoteToShare(cause=trouble.id, type=kind, content=content, ref=ref)


def _add(txn: Transaction, task: Task, troubles: Sequence[Trouble]) -> None:
    if troubles:
        rows = [{"board_id": task.board_id, "cause": each.id, "met_at": txn.now} for each in troubles]
        txn.connection.execute(insert(Lesson).values(rows).on_conflict_do_nothing())


def _count(call: Call, task: Task, new: Sequence[Trouble]) -> None:
    causes = [trouble.id for trouble in new]
    _add(call.txn, task, new)
    met = update(Lesson).where(Lesson.board_id == task.board_id, Lesson.cause.in_(causes))
    call.connection.execute(met.values(tasks=Lesson.tasks + 1))
    transitions.rewrite(call.txn, task, causes=[*(task.causes or ()), *causes])


def _link(call: Call, shared: dict[str, int]) -> None:
    board_id = call.session.board_id
    notes = {note.id: note for note in boards.live_among(call.txn, board_id, shared.values())}
    for cause, note_id in shared.items():
        if (note := notes.get(note_id)) and note.writer_id == call.session.id and note.type in _NOTE_COLUMN:
            linked = update(Lesson).values({_NOTE_COLUMN[note.type]: note_id})
            call.connection.execute(linked.where(Lesson.board_id == board_id, Lesson.cause == cause))
            if note.type is NoteType.FACT:
                _end_wait(call, Lesson.cause == cause)


def _end_wait(call: Call, which: ColumnElement[bool]) -> None:
    awaited = (Lesson.board_id == call.session.board_id) & Lesson.awaited_id.is_not(None)
    if call.connection.execute(update(Lesson).where(awaited, which).values(awaited_id=None)).rowcount:
        call.txn.effects.wakeups.add(ready_wakeup(call.caller.tenant_id))


def _wait_for_fix(call: Call, task: Task, met: Sequence[Trouble], backoff: timedelta) -> None:
    """Agents that started now would be paid to meet the same cause. New tasks wait once for each cause."""
    txn, unmended = call.txn, Lesson.fix_note_id.is_(None) & Lesson.awaited_until.is_(None)
    ended_since = select(func.count()).where(
        Session.board_id == task.board_id, Session.ended_at >= Lesson.met_at
    )
    until = txn.now + backoff + _WAIT_FACTOR * (txn.now - call.session.created_at) + _WAIT_MARGIN
    txn.connection.execute(
        update(Lesson)
        .where(Lesson.board_id == task.board_id, Lesson.cause.in_([each.id for each in met]), unmended)
        .where(Lesson.tasks >= COMMON, Lesson.tasks * _OFTEN >= ended_since.scalar_subquery())
        .values(awaited_id=task.id, awaited_until=until)
    )


def _note_mended(txn: Transaction, task: Task) -> None:
    """A FAIL stands until every task that met its cause is done."""
    mended = update(Lesson).where(Lesson.board_id == task.board_id, Lesson.cause.in_(task.causes))
    rows = txn.connection.execute(mended.values(mended=Lesson.mended + 1).returning(Lesson)).all()
    transitions.rewrite(txn, task, causes=None)
    untrue = {row.fail_note_id for row in rows if row.fail_note_id and row.mended >= row.tasks}
    notes = boards.live_among(txn, task.board_id, untrue)
    boards.withdraw(txn, task.board_id, notes, NoteStatus.SUPERSEDED)
    topics.end(txn, dict.fromkeys(untrue - {note.id for note in notes}))


def _mark_in_topic(txn: Transaction, board_id: UUID, causes: Collection[str]) -> None:
    """An inherited note too, so that a cause that one task meets each night becomes common."""
    txn.connection.execute(
        update(TopicNote)
        .where(Lesson.board_id == board_id, Lesson.cause.in_(causes))
        .where(TopicNote.id.in_([Lesson.fail_note_id, Lesson.fix_note_id]))
        .values(cause=Lesson.cause, cause_tasks=Lesson.tasks + Lesson.earlier_tasks)
    )


def _name(task: Task) -> str:
    return str(task.name or task.id)
