"""Ending and deleting sessions, and what that means for their work."""

from datetime import UTC, datetime

from sqlalchemy import delete, exists, update

from fanboard_domain import operations
from fanboard_domain.missions.missions import MissionStatus
from fanboard_domain.sessions.sessions import Deleted, EndSession, SessionState, SessionStatus
from fanboard_domain.sessions.sessions import Session as SessionView
from fanboard_domain.work.subtasks import SubtaskStatus
from store.db.tables import Board, Session
from store.db.transaction import Call, Transaction
from store.missions import commands, missions
from store.sessions import copies, sessions
from store.webhooks import outbox
from store.work import attempts, job_roots, transitions
from store.work.tables import Mission, Subtask

# A board with no root is due for its purge at once.
_LONG_AGO = datetime.fromtimestamp(0, UTC)


def end_session(call: Call, request: EndSession) -> SessionView:
    status = SessionStatus(request.status)
    if call.session.status != status:
        writer, claims_done = call.writer, status is SessionStatus.COMPLETED
        if not (claims_done and attempts.keep_as_report(call.txn, writer, request.reason, None)):
            end(call.txn, writer, status, request.reason)
    return sessions.load(call.connection, call.caller.tenant_id, call.session.id).view()


def delete_session(call: Call, _: operations.Nothing) -> Deleted:
    session, reason = call.session, "Its session, or the one that spawned it, was deleted."
    copies.delete_copies(call.txn, session)
    if session.is_active:
        end(call.txn, session, SessionStatus.CANCELLED, reason)
    spawned = Subtask.board_id == session.id if session.is_root else Subtask.spawner_id == session.id
    transitions.cancel(call.txn, session.board_id, spawned, reason)
    outbox.forget_session(call.txn, session.tenant_id, session.id)
    call.connection.execute(delete(Session).where(Session.id == session.id))
    call.connection.execute(delete(Mission).where(Mission.board_id == session.id))
    orphaned = update(Board).where(Board.id == session.board_id, ~exists().where(Session.id == Board.id))
    call.connection.execute(orphaned.values(closed_at=_LONG_AGO))
    return Deleted(id=session.id)


def end(
    txn: Transaction,
    session: SessionState,
    status: SessionStatus,
    outcome: str | None,
    *,
    lapsed: bool = False,
) -> None:
    """Only a durable subtask is retried when it fails, but any work is when its runner vanishes."""
    stop_attempt(txn, session, status, outcome)
    if session.is_root:
        closing = update(Board).where(Board.id == session.id).values(closed_at=txn.now)
        if txn.connection.scalar(closing.returning(Board.is_job)):
            job_roots.tell_webhooks(txn, session.tenant_id, session.id, status)
        if (mission := missions.latest(txn, session.id)) and mission.ended_at is None:
            commands.conclude(txn, mission, MissionStatus.CANCELLED)
        return
    task = transitions.load(txn, session.subtask_id)
    if task is None or task.status == SubtaskStatus.BLOCKED:
        return
    if status is SessionStatus.COMPLETED:
        transitions.complete(txn, task, outcome or "", None)
    elif status is SessionStatus.FAILED:
        if lapsed:
            task = transitions.forgive_lapse(txn, task)
        may_retry = lapsed or transitions.is_retried(task)
        transitions.fail_attempt(txn, task, outcome or "The attempt failed.", may_retry=may_retry)
    else:
        transitions.cancel(txn, task.board_id, Subtask.id == task.id, outcome or "Its session was cancelled.")


def stop_attempt(txn: Transaction, session: SessionState, status: SessionStatus, outcome: str | None) -> None:
    """Close the session and leave its own subtask to the caller.

    What it spawned goes on only if someone may still want it: it completed, or it is a root that failed.
    """
    sessions.close(txn, session.board_id, [session.id], status, outcome)
    abandoned = status is SessionStatus.CANCELLED or (status is SessionStatus.FAILED and not session.is_root)
    if abandoned and session.coordinator:
        reason = f"The session that spawned it ended ({status})."
        transitions.cancel(txn, session.board_id, Subtask.spawner_id == session.id, reason)
