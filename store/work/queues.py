"""What a branch's lander asks of the service. `fanboard_domain.work.landing` says what that is.

A queue spans fan-outs, so its writes hold the tenant's leasing lock, and then each board's.
"""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import Row, any_, bindparam, select, update
from sqlalchemy.dialects.postgresql import insert

from fanboard_domain.board.evidence import excerpt
from fanboard_domain.errors import Conflict
from fanboard_domain.operations import Nothing
from fanboard_domain.work.attempts import CheckRun
from fanboard_domain.work.landing import (
    MAX_BATCH,
    AsLander,
    Entry,
    Flakiness,
    GiveVerdicts,
    HeldQueue,
    HoldQueue,
    Landing,
    Leave,
    Memory,
    QueueState,
    ReadQueue,
    StartBatch,
    Testing,
)
from fanboard_domain.work.rules import JobRules
from fanboard_domain.work.subtasks import SubtaskStatus
from store.db import locks
from store.db.tables import Board, Session, fixed
from store.db.transaction import Call, Transaction
from store.work import attempts, finishing, jobs, landing, leases, transitions
from store.work.tables import Attempt, LandingQueue, Subtask

_FLAKY_KEPT, _FLAKY_CHARS = 3, 3000

_Row = Row[*tuple[Any, ...]]

_QUEUE = select(LandingQueue).where(
    LandingQueue.tenant_id == bindparam("tenant"), LandingQueue.name == bindparam("queue")
)
_IS_RUNNING = (Attempt.session_id == Subtask.session_id) & (Subtask.status == fixed(SubtaskStatus.RUNNING))
_QUEUED = (
    select(Attempt.session_id, Subtask.board_id)
    .join_from(Attempt, Session)
    .join(Subtask, Subtask.id == Session.subtask_id)
    .where(Attempt.queue == bindparam("queue"), Session.tenant_id == bindparam("tenant"), _IS_RUNNING)
    .order_by(Attempt.queued_at, Attempt.place)
)
_STANDING = _QUEUED.add_columns(Attempt.terms, Attempt.verdict)
_ENTRIES = (
    _QUEUED.add_columns(Attempt.candidate, Attempt.landing_commit, Subtask.id, Subtask.goal, Subtask.attempts)
    .add_columns(Subtask.name, Subtask.vars, Subtask.timeout_seconds)
    .where(Attempt.terms == bindparam("terms"), Attempt.verdict.is_(None))
    .limit(MAX_BATCH)
)
_AMONG = Attempt.session_id == any_(bindparam("ids"))
_STILL_QUEUED = _QUEUED.where(_AMONG)
_LIVE = (
    select(Attempt)
    .join(Session)
    .where(_AMONG, Session.lease_expires_at > bindparam("now"), Session.ended_at.is_(None))
)
_TASKS = select(Subtask).where(Subtask.board_id == any_(bindparam("boards")), _IS_RUNNING, _AMONG)
_ITS_QUEUE = (
    select(Attempt.queue)
    .where(Subtask.board_id == bindparam("board"), _IS_RUNNING, Attempt.queue.is_not(None))
    .limit(1)
)


def hold_queue(call: Call, request: HoldQueue) -> HeldQueue:
    now, queue = call.txn.now, _find(call, request.queue)
    memory, is_own = _memory(queue), queue is not None and queue.holder == request.holder
    if queue and not is_own and queue.held_until > now:
        return HeldQueue(is_held=False, memory=memory)
    if request.memory and not is_own:  # It has lost the queue, and what it knows is stale.
        return HeldQueue(is_held=False, memory=memory)
    latest = request.memory or memory.model_copy(update={"batch": 0, "runs": 0})
    columns = {"holder": request.holder, "held_until": now + timedelta(seconds=request.seconds)}
    columns |= {"memory": latest.model_dump(), "since": queue.since if queue and latest == memory else now}
    stored = insert(LandingQueue).values(tenant_id=call.caller.tenant_id, name=request.queue, **columns)
    call.connection.execute(stored.on_conflict_do_update(index_elements=["tenant_id", "name"], set_=columns))
    return HeldQueue(is_held=True, memory=latest)


def read_queue(call: Call, request: ReadQueue) -> QueueState:
    here = {"tenant": call.caller.tenant_id, "queue": request.queue}
    queue, queued = _find(call, request.queue), call.connection.execute(_STANDING, here).all()
    waiting = [each for each in queued if each.verdict is None]
    own = call.connection.execute(_ENTRIES, here | {"terms": request.terms}) if request.terms else ()
    return QueueState(
        is_held=bool(queue and queue.held_until > call.txn.now),
        waiting=len(waiting),
        next_terms=waiting[0].terms if waiting else None,
        entries=[_entry(row) for row in own],
        verdicts=[each.verdict for each in queued if each.verdict],
        memory=_memory(queue),
    )


def start_batch(call: Call, request: StartBatch) -> Leave:
    """From here on none of its subtasks can fail until a runner has looked whether it has landed."""
    ids = [each.session_id for each in request.landings]
    txn, boards = _locked(call, request, ids)
    live = txn.connection.execute(_LIVE, {"ids": list(boards), "now": txn.now}).all()
    rules = {board_id: jobs.rules_of(txn, board_id) or JobRules() for board_id in set(boards.values())}
    records = {record.session_id: record for record in live}
    refused = [
        each.session_id
        for each in request.landings
        if each.session_id not in records
        or not _has_passed(each, records[each.session_id], rules[boards[each.session_id]], request)
    ]
    if not refused:
        running = txn.connection.execute(_TASKS, {"boards": list(rules), "ids": ids})
        tasks = {task.session_id: task for task in running}
        for each in request.landings:
            _give_leave(txn, each, tasks[each.session_id], records[each.session_id])
    return Leave(refused=refused)


def give_verdicts(call: Call, request: GiveVerdicts) -> Nothing:
    txn, boards = _locked(call, request, [each.session_id for each in request.verdicts])
    for verdict in request.verdicts:
        if verdict.session_id in boards:
            attempts.rewrite(txn, verdict.session_id, verdict=verdict.model_dump(mode="json"))
    return Nothing()


def record_flaky(call: Call, failure: CheckRun) -> Flakiness:
    board = Board.id == leases.leased(call)[1].board_id
    known = Flakiness.model_validate(
        call.connection.scalar(select(Board.flaky).where(board)) or {"trees": 0, "failures": []}
    )
    failure.output = excerpt(failure.output, _FLAKY_CHARS)
    flaky = Flakiness(trees=known.trees + 1, failures=[*known.failures, failure][-_FLAKY_KEPT:])
    call.connection.execute(update(Board).where(board).values(flaky=flaky.model_dump()))
    return flaky


def testing(call: Call) -> Testing | None:
    """For the queue in which the session's fan-out has changes."""
    name = call.connection.scalar(_ITS_QUEUE, {"board": call.session.board_id})
    queue = _find(call, name) if name else None
    if not (queue and queue.held_until > call.txn.now and (memory := _memory(queue)).runs):
        return None
    return Testing(
        batch=memory.batch, runs=memory.runs, since=queue.since, usual_seconds=memory.suite_seconds
    )


def _find(call: Call, name: str) -> _Row | None:
    return call.connection.execute(_QUEUE, {"tenant": call.caller.tenant_id, "queue": name}).first()


def _memory(queue: _Row | None) -> Memory:
    return Memory.model_validate(queue.memory) if queue else Memory()


def _entry(row: _Row) -> Entry:
    terms = dict(transitions.terms_of(row))
    return Entry(**terms, session_id=row.session_id, commit=row.candidate, landing_commit=row.landing_commit)


def _locked(
    call: Call, lander: AsLander, session_ids: Sequence[UUID]
) -> tuple[Transaction, dict[UUID, UUID]]:
    """Also gives the board of each of these attempts that is still in the queue."""
    if not (queue := _find(call, lander.queue)) or queue.holder != lander.holder:
        raise Conflict("Another runner is this branch's lander now.")

    def still_queued() -> Iterable[_Row]:
        here = {"tenant": call.caller.tenant_id, "queue": lander.queue}
        return call.connection.execute(_STILL_QUEUED, here | {"ids": list(session_ids)})

    txn, locked = call.txn, sorted({row.board_id for row in still_queued()})
    for board_id in locked:
        txn = locks.and_board(txn, board_id)
    return txn, {row.session_id: row.board_id for row in still_queued() if row.board_id in locked}


def _has_passed(each: Landing, record: attempts.Record, rules: JobRules, batch: StartBatch) -> bool:
    def counts(run: CheckRun | None, command: str | None, commit: str) -> bool:
        return bool(run and run.passed and run.commit == commit and command in (None, run.command))

    return (
        not record.has_check or counts(each.check or attempts.check_of(record), rules.check, each.commit)
    ) and (not rules.suite or counts(batch.suite, rules.suite, batch.landings[-1].commit))


def _give_leave(txn: Transaction, each: Landing, task: transitions.Task, record: attempts.Record) -> None:
    if queued := attempts.check_of(record):
        run = (each.check or queued).model_copy(update={"failed_before": queued.failed_before})
        finishing.keep_check(txn, task, each.session_id, run)
    landing.give_leave(txn, task, record, each.commit, changed_nothing=each.changed_nothing)
