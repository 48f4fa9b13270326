"""Notes with what a reader would look up next: the writer's task, and the text that was corrected."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from uuid import UUID

from sqlalchemy import ColumnElement, Executable, select, union

from fanboard_domain.board.board import StoredNote
from fanboard_domain.board.notes import NoteStatus
from fanboard_domain.board.policy import REMEMBERED_TYPES, Topic
from fanboard_domain.board.render import origin_of
from fanboard_domain.dashboard.board import ShownNote
from fanboard_domain.dashboard.fanouts import TaskLink
from store.board import boards, topics
from store.board.tables import TopicNote
from store.dashboard.truncation import TASK_TITLE
from store.db.tables import Board, Note, Session
from store.db.transaction import Transaction
from store.work.tables import Subtask


def is_live(txn: Transaction) -> ColumnElement[bool]:
    return boards.ACTIVE & (Note.expires_at.is_(None) | (txn.now < boards.EXPIRY))


def newest(txn: Transaction, board_id: UUID, which: ColumnElement[bool], most: int) -> list[StoredNote]:
    return read(txn, board_id, boards.AS_READ.where(which).order_by(Note.id.desc()).limit(most))


def read(txn: Transaction, board_id: UUID, listed: Executable) -> list[StoredNote]:
    """A lapsed claim is expired, whether or not the sweeper has marked it."""
    return [
        replace(note, status=NoteStatus.EXPIRED)
        if note.status is NoteStatus.ACTIVE and note.expires_at and note.expires_at <= txn.now
        else note
        for note in map(boards.stored_note, txn.connection.execute(listed, {"board": board_id}))
    ]


def in_topic(topic: Topic) -> ColumnElement[bool]:
    return (Board.tenant_id == topic.tenant_id) & (Board.topic == topic.name)


def of_topic(txn: Transaction, topic: Topic, note_id: int) -> list[StoredNote]:
    """That note, whatever has become of it: as the topic has it, or else as its own board does."""
    own = (TopicNote.tenant_id == topic.tenant_id) & (TopicNote.topic == topic.name)
    if kept := txn.connection.execute(topics.WITHOUT_EVIDENCE.where(own, TopicNote.id == note_id)).first():
        return [topics.as_note(kept)]
    on_its_board = (
        select(Board.id, Session.title, *boards.NOTE)
        .join_from(Note, Board)
        .outerjoin(Session, Session.id == Board.id)
        .where(in_topic(topic), Note.id == note_id, Note.type.in_(REMEMBERED_TYPES))
    )
    return [
        replace(boards.stored_note(note), origin=origin_of(board_id, title))
        for board_id, title, *note in txn.connection.execute(on_its_board)
    ]


def shown(txn: Transaction, board_id: UUID, notes: Sequence[StoredNote]) -> list[ShownNote]:
    """A label means nothing beyond its own board, so a note from another run has no task."""
    tasks = tasks_of_writers(txn, board_id, {note.writer_label for note in notes})
    corrected = _contents(txn, [note.corrects for note in notes if note.corrects])
    return [
        ShownNote(
            **dict(note.view()),
            task=None if note.origin else tasks.get(note.writer_label),
            corrected_content=corrected.get(note.corrects),
        )
        for note in notes
    ]


def tasks_of_writers(txn: Transaction, board_id: UUID, labels: Collection[str]) -> dict[str | None, TaskLink]:
    writers = (
        select(Session.label, Subtask.id, TASK_TITLE)
        .join_from(Session, Subtask, Subtask.id == Session.subtask_id)
        .where(Session.board_id == board_id, Session.label.in_(labels))
    )
    return {row.label: TaskLink(id=row.id, title=row.title) for row in txn.connection.execute(writers)}


def _contents(txn: Transaction, note_ids: list[int]) -> dict[int | None, str]:
    kept = (select(table.id, table.content).where(table.id.in_(note_ids)) for table in (Note, TopicNote))
    return {row.id: row.content for row in txn.connection.execute(union(*kept))} if note_ids else {}
