"""The second half of `share_note`: ask the model, holding no lock, then decide everything under the lock."""

import math
import time
from dataclasses import dataclass, field
from datetime import timedelta

from fanboard_domain.board.reasons import Reason
from fanboard_domain.board.shares import Docket
from fanboard_domain.board.verdicts import Candidate, SummaryModel, Usage, Verdict
from fanboard_domain.errors import Busy
from fanboard_domain.messages import COMMIT_SECONDS, Batch, model_time_counts
from store import dispatch
from store.board import admission
from store.db import locks
from store.db.engine import Connection
from store.tenants import usage
from tasks.runtime.celery_app import Task
from tasks.runtime.notifier import HEARTBEAT_SECONDS
from tasks.runtime.process import Runtime
from tasks.runtime.serving import serving
from verifier.judge import judge

# The API may give up on an attempt that must start this soon, before a heartbeat says that it has.
_SOON = timedelta(seconds=4 * HEARTBEAT_SECONDS)


@dataclass(frozen=True, slots=True)
class _Ruling:
    docket: Docket
    verdicts: dict[Candidate, Verdict]
    retry_after: float | None = None
    usage: Usage = field(default_factory=Usage)
    seconds: float | None = None
    failure: str | None = None


def verify(message: str) -> None:
    docket = Docket.model_validate_json(message)
    with serving(Task.VERIFY, docket.reply_to, docket.attempts) as runtime:
        terms = runtime.glance(lambda connection: usage.terms_of(connection, docket.tenant_id))
        is_late = any(attempt.start_by - terms.now < _SOON for attempt in docket.attempts)
        docket = docket.started(terms.now)
        if not docket.submissions:
            return
        if is_late:
            runtime.outbox.accept(docket.reply_to, docket.attempts)
        if terms.over_cap:
            _commit(runtime, _Ruling(docket, dict.fromkeys(docket.candidates, Reason.TOKEN_CAP)))
            return
        seconds = (
            min(attempt.deadline for attempt in docket.attempts) - terms.now
        ).total_seconds() - COMMIT_SECONDS
        give_up_at = time.monotonic() + seconds
        try:
            with runtime.bulkhead.slot(docket.tenant_id, wait_seconds=seconds / 2):
                ruling = _ask(runtime, terms.model or runtime.settings.require_model(), docket, give_up_at)
        except Busy as busy:
            _turn_away(runtime, docket, busy)
        else:
            _commit(runtime, ruling)


def _ask(runtime: Runtime, model: SummaryModel, docket: Docket, give_up_at: float) -> _Ruling:
    gone, pause = runtime.outbox.before_asking(model, docket.attempts)
    docket = docket.only([s for s in docket.submissions if s.attempt.id not in gone])
    candidates = docket.candidates
    # A short Retry-After is sat out here. A long one is passed on to the callers.
    if not candidates or pause >= (give_up_at - time.monotonic()) / 4:
        return _Ruling(docket, dict.fromkeys(candidates, Reason.VERIFIER_UNAVAILABLE), pause)
    time.sleep(pause)

    asked_at = time.monotonic()
    judgement = judge(model, candidates, timeout=give_up_at - asked_at)
    if judgement.retry_after:
        runtime.outbox.pause(model, judgement.retry_after)
    in_vain = all(verdict is Reason.VERIFIER_UNAVAILABLE for verdict in judgement.verdicts)
    failure, seconds = judgement.outage if in_vain else None, time.monotonic() - asked_at
    verdicts = dict(zip(candidates, judgement.verdicts, strict=True))
    return _Ruling(docket, verdicts, judgement.retry_after, judgement.usage, seconds, failure)


def _commit(runtime: Runtime, ruling: _Ruling) -> None:
    docket = ruling.docket

    def decide(connection: Connection) -> admission.Settlement:
        txn = locks.with_board(connection, runtime.settings, docket.board_id)
        usage.charge(txn, docket.tenant_id, docket.board_id, ruling.usage)
        return admission.settle(txn, docket, ruling.verdicts, math.ceil(ruling.retry_after or 1))

    if docket.submissions:
        settled = runtime.transact(decide)
        if ruling.seconds is not None:
            settled.effects.counts.update(model_time_counts(ruling.seconds))
            settled.effects.model_failures[docket.tenant_id] = ruling.failure
        runtime.outbox.send(docket.reply_to, settled.replies, settled.effects)


def _turn_away(runtime: Runtime, docket: Docket, busy: Busy) -> None:
    batch = Batch(
        tenant_id=docket.tenant_id,
        board_id=docket.board_id,
        reply_to=docket.reply_to,
        attempts=docket.attempts,
    )
    replies = runtime.transact(lambda connection: dispatch.refuse(connection, runtime.settings, batch, busy))
    runtime.outbox.send(docket.reply_to, replies)
