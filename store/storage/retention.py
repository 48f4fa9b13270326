"""Applying a tenant's retention to its fan-outs. Each call is one bounded batch, under the board's lock."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from sqlalchemy import ColumnElement, Connection, Text, cast, delete, exists, func, or_, select, update
from sqlalchemy.orm import aliased

from fanboard_domain.board.notes import NoteStatus
from fanboard_domain.work.subtasks import OVER, SubtaskKind, SubtaskStatus
from store.board.boards import ACTIVE_CLAIM
from store.board.tables import NoteTerm, ShownNote, TopicNote
from store.db.tables import Board, Credential, Event, Note, Session, Tenant
from store.db.transaction import Transaction
from store.sweep import BATCH_BOARDS, delete_some
from store.work.tables import Mission, Subtask

# A board is looked at this many times in one retention, so a row outlasts that by a tenth at most.
_LOOKS = 10
_OTHER = aliased(Subtask)
# Work that waits for a runner or a person. A host's own worker that has fallen silent waits for no one.
_AWAITED = (Subtask.status == SubtaskStatus.BLOCKED) | (
    (Subtask.status == SubtaskStatus.READY) & (Subtask.kind == SubtaskKind.TASK)
)
_LATEST_EVENT = (
    select(Event.created_at).where(Event.session_id == Session.id).order_by(Event.id.desc()).limit(1)
)
_LATEST_TOKEN = select(func.max(Credential.created_at)).where(Credential.session_id == Session.id)
_LAST_HEARD = func.greatest(
    Session.created_at, Session.ended_at, _LATEST_EVENT.scalar_subquery(), _LATEST_TOKEN.scalar_subquery()
)


@dataclass(frozen=True, slots=True)
class Retention:
    """None is for ever."""

    tenant_id: UUID
    sessions: timedelta | None
    artifacts: timedelta | None


def set_retention(connection: Connection, retention: Retention) -> None:
    periods = {"retention": retention.sessions, "artifact_retention": retention.artifacts}
    connection.execute(
        update(Tenant)
        .where(Tenant.id == retention.tenant_id)
        .values(retention_set_at=func.clock_timestamp(), **periods)
    )


def all_set(txn: Transaction) -> list[Retention]:
    """By lot, so that one tenant's backlog does not always come before the others'."""
    having = select(Tenant.id, Tenant.retention, Tenant.artifact_retention).where(
        Tenant.retention.is_not(None) | Tenant.artifact_retention.is_not(None)
    )
    return [Retention(*row) for row in txn.connection.execute(having.order_by(func.random()))]


def boards_to_trim(tenant_id: UUID, kept: timedelta, txn: Transaction, after: UUID) -> list[UUID]:
    """In the order of their ids."""
    set_at = select(Tenant.retention_set_at).where(Tenant.id == tenant_id).scalar_subquery()
    is_due = Board.trimmed_at.is_(None) | (Board.trimmed_at <= func.greatest(txn.now - kept / _LOOKS, set_at))
    due = select(Board.id).where(Board.tenant_id == tenant_id, is_due, Board.id > after)
    return list(txn.connection.scalars(due.order_by(Board.id).limit(BATCH_BOARDS)))


def trim_board(board_id: UUID, kept: timedelta, txn: Transaction) -> int:
    """Returns how many rows went, which is 0 once there are no more to go.

    A fan-out that has been idle for the whole retention goes whole. One that is in use loses its old parts,
    unless it is a job or has an open mission, whose report needs them all.
    """
    connection, cutoff = txn.connection, txn.now - kept
    has_mission = exists().where(Mission.board_id == board_id, Mission.ended_at.is_(None))
    in_use = has_mission | _is_in_use(board_id, cutoff, txn.now)
    board = connection.execute(select(in_use, has_mission | Board.is_job).where(Board.id == board_id)).first()
    if board is None:
        return 0
    is_in_use, is_kept_whole = board
    if not (is_in_use and is_kept_whole):
        for step in (_old_notes, _old_events, _old_work):
            if purged := step(connection, board_id, cutoff):
                return purged
    if not is_in_use:
        return connection.execute(delete(Board).where(Board.id == board_id)).rowcount
    connection.execute(update(Board).where(Board.id == board_id).values(trimmed_at=txn.now))
    return 0


def _is_in_use(board_id: UUID, cutoff: datetime, now: datetime) -> ColumnElement[bool]:
    return or_(
        exists().where(
            Session.board_id == board_id, (cutoff < _LAST_HEARD) | Session.lease_expires_at.is_not(None)
        ),
        exists().where(Subtask.board_id == board_id, _AWAITED | (Subtask.ended_at > cutoff)),
        exists().where(
            Note.board_id == board_id, (Note.posted_at > cutoff) | (ACTIVE_CLAIM & (Note.expires_at > now))
        ),
    )


def _old_notes(connection: Connection, board_id: UUID, cutoff: datetime) -> int:
    old = (
        (Note.board_id == board_id)
        & (Note.posted_at <= cutoff)
        & ~(ACTIVE_CLAIM & (Note.expires_at > func.now()))
    )
    gone = connection.execute(delete_some(Note, old).returning(Note.id, Note.status)).all()
    if gone:
        active = sum(note.status == NoteStatus.ACTIVE for note in gone)
        connection.execute(
            update(Board).where(Board.id == board_id).values(active_notes=Board.active_notes - active)
        )
        connection.execute(
            delete(NoteTerm).where(
                NoteTerm.scope == board_id, NoteTerm.note_id.in_([note.id for note in gone])
            )
        )
    return len(gone)


def _old_events(connection: Connection, board_id: UUID, cutoff: datetime) -> int:
    """With the rest of what a session gathers. Evidence stays as long as a note that cites it."""
    members = select(Session.id).where(Session.board_id == board_id)
    cited = exists().where(
        Note.board_id == board_id, Note.ref["event_id"].as_string() == cast(Event.id, Text)
    )
    is_known = exists().where(Note.id == ShownNote.note_id) | exists().where(
        TopicNote.id == ShownNote.note_id
    )
    old = [
        delete_some(Event, Event.session_id.in_(members) & (Event.created_at <= cutoff) & ~cited),
        delete_some(ShownNote, ShownNote.session_id.in_(members) & ~is_known),
        delete_some(Credential, Credential.session_id.in_(members) & (Credential.revoked_at <= cutoff)),
    ]
    return sum(connection.execute(deleting).rowcount for deleting in old)


def _old_work(connection: Connection, board_id: UUID, cutoff: datetime) -> int:
    """From the leaves up: a session after what it spawned, and a subtask after its attempts."""
    connection.execute(delete(Mission).where(Mission.board_id == board_id, Mission.ended_at <= cutoff))
    # A task that is not done may yet run, or be retried, and then needs its parents.
    needed = select(func.unnest(_OTHER.parents)).where(
        _OTHER.board_id == board_id, _OTHER.status != SubtaskStatus.DONE
    )
    old = (
        (Subtask.board_id == board_id)
        & Subtask.status.in_(OVER)
        & (Subtask.ended_at <= cutoff)
        & Subtask.id.not_in(needed)
        & ~exists().where(Mission.id == Subtask.mission_id)
    )
    attempts = (
        Session.subtask_id.in_(select(Subtask.id).where(old))
        & (Session.ended_at <= cutoff)
        & ~exists().where(Event.session_id == Session.id)
        & ~exists().where(_OTHER.spawner_id == Session.id)
    )
    purged = connection.execute(delete_some(Session, attempts)).rowcount
    bare = old & ~exists().where(Session.subtask_id == Subtask.id)
    return purged + connection.execute(delete_some(Subtask, bare)).rowcount
