"""What a runner says of its attempt: the output, the check, and the ending that decides the subtask."""

from datetime import timedelta
from uuid import UUID

from fanboard_domain import operations
from fanboard_domain.board.notes import EventRef
from fanboard_domain.errors import Conflict
from fanboard_domain.sessions.sessions import SessionStatus
from fanboard_domain.work.attempts import (
    CHECK_EVENT,
    FREE_CONFLICTS,
    LOG_EVENT,
    MAX_PATHS,
    AppendLog,
    AttemptDetails,
    CheckRun,
    Ending,
    FinishAttempt,
    Finished,
    backoff,
    size_of,
)
from fanboard_domain.work.subtasks import SubtaskStatus
from fanboard_domain.work.usage import Usage
from store.board import outdating
from store.db.transaction import Call, Transaction
from store.sessions import endings, events, holders
from store.work import attempts, job_roots, jobs, lessons, pausing, transitions
from store.work.transitions import Task


def append_log(call: Call, request: AppendLog) -> EventRef:
    """A program goes on printing after it has ended its session, so this is no write of the session's."""
    holders.require_held(call, record := attempts.load(call.txn, call.session.id))
    _spend(call, record, request.usage)
    if news := _usage_and_diff(request) | ({"check_is_next": True} if request.check_is_next else {}):
        attempts.rewrite(call.txn, call.session.id, **news)
    return events.append(call.txn, events.Entry(call.session.id, LOG_EVENT, {"content": request.text}))


def record_check(call: Call, check: CheckRun) -> EventRef:
    session, task = call.writer, transitions.task_of(call)
    if not attempts.load(call.txn, session.id).has_check:
        raise Conflict("This attempt was leased to a runner without a check.")
    rules = jobs.rules_of(call.txn, task.board_id) if task.is_of_a_job else None
    if rules and rules.check not in (None, check.command):
        raise Conflict(f"This job's check is {rules.check!r}, and no other counts.")
    return keep_check(call.txn, task, session.id, check)


def keep_check(txn: Transaction, task: Task, session_id: UUID, check: CheckRun) -> EventRef:
    attempts.rewrite(txn, session_id, check_run=check.model_dump())
    evidence = check.as_evidence(f"task {task.name or task.id}")
    data = {**check.model_dump(exclude={"output"}), "content": evidence}
    return events.append(txn, events.Entry(session_id, CHECK_EVENT, data))


def finish_attempt(call: Call, request: FinishAttempt) -> Finished:
    """Output, diff and cost are kept even if the attempt has ended already, by its agent or from outside."""
    txn, session = call.txn, call.session
    record, task = attempts.load(txn, session.id), transitions.task_of(call)
    holders.require_held(call, record)
    if request.log:
        append_log(call, AppendLog(text=request.log))

    _spend(call, record, request.usage)

    # Work that has landed is done, even if the attempt was cancelled or lapsed just after it was given leave.
    has_landed = request.ending is Ending.DONE and task.landing_session_id == task.session_id == session.id
    if not (has_landed or session.may_write(txn.now)):
        holders.finish_late(call)
        finished = Finished(ending=None, retry_in_seconds=None)
    elif request.ending is Ending.DONE:
        finished = _complete(call, task, record, request)
    else:
        finished = _try_again(call, task, request)
    attempts.rewrite(
        txn, session.id, ending=finished.ending, queue=None, verdict=None, **_usage_and_diff(request)
    )
    if record.queue:
        attempts.recount_queued(txn, task.board_id)
    if finished.ending:
        lessons.learn(call, task, request, finished)
    if task.is_of_a_job and finished.ending:
        _pause_if_due(call, task, record, request, finished)
    if request.audits and task.is_of_a_job:
        finished.audit_is_due = job_roots.audit_is_due(txn, task.tenant_id, task.board_id)
    return finished


def get_attempt(call: Call, _: operations.Nothing) -> AttemptDetails:
    session, record, task = call.session, attempts.load(call.txn, call.session.id), transitions.task_of(call)
    has_usage = record.tokens is not None or record.cost is not None
    return AttemptDetails(
        session_id=session.id,
        task_id=task.id,
        ending=record.ending,
        check=attempts.check_of(record),
        commit=task.landed_commit if record.ending == Ending.DONE else None,
        diff=record.diff,
        usage=Usage(tokens=record.tokens, cost=record.cost) if has_usage else None,
        agent_is_done=record.check_is_next,
        started_at=session.created_at,
        ended_at=session.ended_at,
    )


def _spend(call: Call, record: attempts.Record, so_far: Usage | None) -> None:
    if so_far:
        pausing.spend(
            call.txn, call.session.board_id, so_far.beyond(Usage(tokens=record.tokens, cost=record.cost))
        )


def _pause_if_due(
    call: Call, task: Task, record: attempts.Record, request: FinishAttempt, finished: Finished
) -> None:
    if request.agent_finished:
        pausing.require_metered(
            call, Usage.total([Usage(tokens=record.tokens, cost=record.cost), request.usage or Usage()])
        )
    if finished.ending is Ending.DONE:
        pausing.end_streak(call.txn, task.board_id)
    elif request.may_pause and finished.retry_in_seconds is None:
        pausing.note_failure(call, task.name, request.text)
    if task.in_pilot:
        pausing.tell_if_pilot_is_over(call)


def _usage_and_diff(request: AppendLog | FinishAttempt) -> dict[str, object]:
    """The columns that it gives. What it leaves out stays as it was."""
    usage = request.usage.model_dump(exclude_none=True) if request.usage else {}
    return usage | request.model_dump(include={"diff"}, exclude_none=True)


def _complete(call: Call, task: Task, record: attempts.Record, request: FinishAttempt) -> Finished:
    txn = call.txn
    if record.merge_into:
        record = _record_of_landing(txn, task, record, request.commit)
    attempts.require_passed(record, request.commit)
    summary = record.summary or request.text
    endings.stop_attempt(txn, call.session, SessionStatus.COMPLETED, summary)
    # An attempt that changed nothing was checked on the commit of another.
    commit = request.commit if record.merge_into and not record.changed_nothing else None
    check = attempts.check_of(record)
    proven = bool(check and check.failed_before and (commit or not record.merge_into))
    if request.audits and task.is_of_a_job and record.merge_into:
        job_roots.await_audit(txn, task.board_id)
    if task.doubts and not task.accepted_session_id:
        transitions.rewrite(txn, task, doubts=None)
    metadata = record.summary_metadata
    transitions.complete(txn, task, summary, metadata, checked=record.has_check, proven=proven, commit=commit)
    if commit:
        added, removed = size_of(request.diff or record.diff or "")
        transitions.rewrite(txn, task, lines_added=added, lines_removed=removed)
        outdating.mark_older_than(txn, task.board_id, commit, record.paths or (), record.session_id)
    return Finished(ending=Ending.DONE, retry_in_seconds=None, commit=commit)


def _record_of_landing(
    txn: Transaction, task: Task, own: attempts.Record, commit: str | None
) -> attempts.Record:
    """That of this attempt, or of an earlier one that landed and never said so."""
    is_own = task.landing_session_id == own.session_id
    record = own if is_own else task.landing_session_id and attempts.find(txn, task.landing_session_id)
    if not record or record.landing_commit != commit:
        raise Conflict(f"No attempt at this task was given leave to land commit {commit}.")
    if not is_own:
        attempts.rewrite(txn, own.session_id, check_run=record.check_run)
    return record


def _try_again(call: Call, task: Task, request: FinishAttempt) -> Finished:
    txn, ending, reason = call.txn, request.ending, request.text
    since = task.postponed_since or txn.now
    waited = (txn.now - since).total_seconds()
    if (
        ending is Ending.POSTPONED
        and request.max_wait_seconds is not None
        and waited >= request.max_wait_seconds
    ):
        reason = f"It was postponed for {waited:.0f} s, which is past the limit. {reason}"
        endings.stop_attempt(txn, call.session, SessionStatus.FAILED, reason)
        transitions.fail_attempt(txn, task, reason, may_retry=False)
        return Finished(ending=Ending.FAILED, retry_in_seconds=None)

    if ending is Ending.CONFLICT:
        paths = list(dict.fromkeys([*request.conflicts, *(task.reserved_paths or ())]))
        transitions.rewrite(txn, task, reserved_paths=paths[:MAX_PATHS], conflicts=task.conflicts + 1)
        if task.conflicts >= FREE_CONFLICTS:
            ending, reason = Ending.FAILED, f"It has conflicted over {FREE_CONFLICTS} times. {reason}"
    is_used = ending in (Ending.FAILED, Ending.DOUBTED)
    endings.stop_attempt(
        txn, call.session, SessionStatus.FAILED if is_used else SessionStatus.CANCELLED, reason
    )
    if ending is not Ending.POSTPONED and (task.doubts or request.doubts):
        doubts = [doubt.model_dump() for doubt in request.doubts]
        transitions.rewrite(txn, task, doubts=doubts or None, accepted_session_id=None)
    if ending is Ending.DOUBTED and (task.attempts >= task.max_attempts or not transitions.is_retried(task)):
        transitions.block(txn, task, reason, used=task.attempts)
        return Finished(ending=ending, retry_in_seconds=None)
    if is_used:
        wait = backoff(request.backoff_seconds, task.attempts - 1)
        may_retry = transitions.is_retried(task)
        again = transitions.fail_attempt(txn, task, reason, may_retry=may_retry, wait=timedelta(seconds=wait))
        return Finished(ending=ending, retry_in_seconds=wait if again else None)

    if ending is Ending.CONFLICT:
        wait, columns = 0, dict(transitions.NOT_POSTPONED)
    else:
        wait = backoff(request.backoff_seconds, task.postponements)
        columns = {"postponements": task.postponements + 1, "postponed_since": since}
    columns |= {"attempts": task.attempts - 1, "available_at": txn.now + timedelta(seconds=wait)}
    transitions.rewrite(txn, task, status=SubtaskStatus.READY, reason=reason, **columns)
    events.tell(txn, [transitions.report(task, f"task.{ending}", reason=reason, retry_in_seconds=wait)])
    return Finished(ending=ending, retry_in_seconds=wait)
