"""The tools of a spawned session."""

from typing import Any
from uuid import UUID

from sqlalchemy import any_, bindparam, select

from fanboard_domain.board.notes import NoteType
from fanboard_domain.board.render import window
from fanboard_domain.errors import Conflict, NotFound
from fanboard_domain.sessions.sessions import SessionStatus
from fanboard_domain.work import briefs
from fanboard_domain.work.subtasks import (
    AskContext,
    EarlierAttempt,
    ParentResult,
    Queued,
    SubtaskStatus,
    WorkerBlock,
    WorkerComplete,
    WorkerContext,
)
from store.board import boards
from store.board.interests import interests_of
from store.board.rolling import Chooser
from store.db.tables import Session
from store.db.transaction import Call
from store.sessions import endings
from store.work import agents, attempts, operator_messages, teaching, transitions
from store.work.tables import Attempt, Subtask

_PARENTS = (
    select(Subtask.id.label("task_id"), Subtask.goal, Subtask.status)
    .add_columns(Subtask.result.label("summary"), Subtask.result_metadata.label("metadata"))
    .where(Subtask.id == any_(bindparam("ids")))
    .order_by(Subtask.position)
)
_EARLIER = (
    select(Session.id.label("session_id"), Session.label, Session.status, Session.outcome, Attempt.ending)
    .outerjoin(Attempt)
    .where(Session.subtask_id == bindparam("task"), Session.id != bindparam("attempt"))
    .where(Session.created_at <= bindparam("started_at"))
    .order_by(Session.created_at)
)


def worker_context(call: Call, request: AskContext) -> WorkerContext:
    whole = _whole_context(call)
    if request.task_id:
        empty: dict[str, Any] = {
            "goal": "",
            "context": None,
            "agent": None,
            "parents": [],
            "earlier_attempts": [],
            "board": "",
        }
        texts, are_its_own = _texts_of(whole, request.task_id), request.task_id == whole.task_id
        part = briefs.part_of(texts, request.offset, "worker_context", are_its_own=are_its_own)
        return whole.model_copy(update=empty | part | {"operator_messages": []})
    return briefs.context(whole, request.after) if request.brief else whole


def _texts_of(work: WorkerContext, task_id: UUID) -> dict[str, Any]:
    if task_id == work.task_id:
        return work.model_dump(include={"goal", "context", "agent", "earlier_attempts", "operator_messages"})
    if parent := next((parent for parent in work.parents if parent.task_id == task_id), None):
        return parent.model_dump(exclude={"task_id"})
    raise NotFound(f"Task {task_id} is neither yours nor one of its parents.")


def _whole_context(call: Call) -> WorkerContext:
    session, txn, task = call.session, call.txn, transitions.task_of(call)
    notes = boards.live_notes(txn, session.board_id)
    if (policy := boards.policy_of(txn, session.board_id)).is_rolling and (notes or policy.topic):
        interests = interests_of(txn.connection, {session.id: session.board_id})
        chooser = Chooser(txn, session.board_id, policy, interests)
        if task.is_of_a_job:
            writers = select(Session.id).where(Session.subtask_id.in_([task.id, *task.parents]))
            lessons = teaching.note_ids(txn, session.board_id)
            board = chooser.for_a_jobs_prompt(session.id, lessons, set(txn.connection.scalars(writers)))
        else:
            board = chooser.snapshot(session.id)
    else:
        board = window(notes, txn.now, txn.settings.board.snapshot_window_tokens)
    parents = txn.connection.execute(_PARENTS, {"ids": task.parents}).mappings() if task.parents else ()
    before = {"task": task.id, "attempt": session.id, "started_at": session.created_at}
    return WorkerContext(
        session_id=session.id,
        label=session.label or "",
        group_id=session.board_id,
        task_id=task.id,
        status=task.status,
        goal=task.goal,
        context=task.context,
        verifier=task.verifier,
        agent_type=session.agent_type,
        agent=agents.find(txn.connection, session.tenant_id, session.agent_type),
        parents=[ParentResult.model_validate(row) for row in parents],
        earlier_attempts=[
            EarlierAttempt.model_validate(row) for row in txn.connection.execute(_EARLIER, before).mappings()
        ],
        claims=[
            note.view() for note in notes if note.type is NoteType.CLAIM and note.writer_id == session.id
        ],
        board=board.text,
        operator_messages=operator_messages.for_context(txn, task.id, session.id),
    )


def worker_complete(call: Call, request: WorkerComplete) -> Queued:
    task = transitions.task_of(call)
    if attempts.keep_as_report(call.txn, call.writer, request.summary, request.metadata):
        return Queued(task_id=task.id, status=SubtaskStatus.RUNNING)
    endings.stop_attempt(call.txn, call.writer, SessionStatus.COMPLETED, request.summary)
    transitions.complete(call.txn, task, request.summary, request.metadata)
    return Queued(task_id=task.id, status=SubtaskStatus.DONE)


def worker_block(call: Call, request: WorkerBlock) -> Queued:
    """A runner's attempt ends, and is not counted. A host's session stays, to go on once it is unblocked."""
    worker, task, txn = call.writer, transitions.task_of(call), call.txn
    if task.status == SubtaskStatus.BLOCKED:
        raise Conflict("This task is already blocked.")
    if worker.lease_expires_at:
        endings.stop_attempt(txn, worker, SessionStatus.CANCELLED, f"Blocked: {request.reason}")
    else:
        boards.release_claims(txn, worker.board_id, [worker.id])
    if task.doubts:  # They were about an earlier attempt.
        transitions.rewrite(txn, task, doubts=None)
    transitions.block(txn, task, request.reason)
    return Queued(task_id=task.id, status=SubtaskStatus.BLOCKED)
