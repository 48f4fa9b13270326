"""The second half of `share_note`: ask the model, holding no lock, then decide everything under the lock."""

import math
from dataclasses import dataclass, field, replace
from datetime import timedelta

from fanboard_domain.board.reasons import Reason
from fanboard_domain.board.shares import ShareBatch
from fanboard_domain.board.verdicts import Candidate, SummaryModel, Usage, Verdict
from fanboard_domain.errors import Busy
from fanboard_domain.messages import COMMIT_SECONDS, Batch, model_time_counts
from store import dispatch
from store.board import admission
from store.db import locks
from store.db.engine import Connection
from store.tenants import usage
from tasks.runtime.celery_app import Task
from tasks.runtime.model_slots import too_many_notes
from tasks.runtime.notifier import HEARTBEAT_SECONDS
from tasks.runtime.process import Runtime
from tasks.runtime.serving import isolating_faults, serve

# The API may give up on a mutation that must start this soon, before a heartbeat says that it has.
_SOON = timedelta(seconds=4 * HEARTBEAT_SECONDS)


@dataclass(frozen=True, slots=True)
class _Judged:
    batch: ShareBatch
    verdicts: dict[Candidate, Verdict]
    retry_after: float | None = None
    usage: Usage = field(default_factory=Usage)
    seconds: float | None = None
    failure: str | None = None


def verify(message: str) -> None:
    serve(Task.VERIFY, ShareBatch.model_validate_json(message), _verify)


def _verify(runtime: Runtime, batch: ShareBatch) -> None:
    terms = runtime.autocommit(
        lambda connection: usage.terms_of(connection, runtime.settings, batch.tenant_id)
    )
    is_late = any(mutation.start_by - terms.now < _SOON for mutation in batch.mutations)
    batch = batch.started(terms.now)
    if not batch.shares:
        return
    if is_late:
        runtime.notifier.accept(batch.reply_to, batch.mutations)
    if terms.over_cap:
        _commit(runtime, _Judged(batch, dict.fromkeys(batch.candidates, Reason.TOKEN_CAP)))
        return
    seconds = (
        min(mutation.deadline for mutation in batch.mutations) - terms.now
    ).total_seconds() - COMMIT_SECONDS
    try:
        judged = _ask(runtime, terms.model or runtime.settings.require_model(), batch, seconds)
    except Busy as busy:
        _turn_away(runtime, batch, busy)
    else:
        _commit(runtime, judged)


def _ask(runtime: Runtime, model: SummaryModel, batch: ShareBatch, seconds: float) -> _Judged:
    notes = [(share.mutation.id, share.candidate(index)) for share in batch.shares for index in share.drafts]
    with runtime.model_slots.thread(batch.tenant_id, for_claims=batch.has_only_claims):
        ticket = runtime.line_for(model).judge(batch.tenant_id, notes, seconds)
    batch = batch.only([share for share in batch.shares if share.mutation.id not in ticket.gone])
    if batch.shares and ticket.seconds is None and ticket.retry_after is None:
        raise too_many_notes()
    verdicts = {note: ticket.verdicts.get(note, Reason.VERIFIER_UNAVAILABLE) for note in batch.candidates}
    failure = None if ticket.verdicts else ticket.outage
    return _Judged(batch, verdicts, ticket.retry_after, ticket.usage, ticket.seconds, failure)


def _commit(runtime: Runtime, judged: _Judged) -> None:
    """If a fault splits the batch, its parts keep their verdicts, and the first to commit bears the bill."""

    def commit_part(runtime: Runtime, part: ShareBatch) -> None:
        nonlocal judged
        decision = runtime.in_turn(part.tenant_id, part.board_id, lambda connection: decide(connection, part))
        if judged.seconds is not None:
            decision.effects.counts.update(model_time_counts(judged.seconds))
            decision.effects.model_failures[part.tenant_id] = judged.failure
        judged = replace(judged, usage=Usage(), seconds=None)
        runtime.notifier.send(part.reply_to, decision.replies.all, decision.effects)

    def decide(connection: Connection, part: ShareBatch) -> admission.Decision:
        txn = locks.with_board(connection, runtime.settings, part.board_id)
        usage.charge(txn, part.tenant_id, part.board_id, judged.usage)
        return admission.commit(txn, [part], judged.verdicts, math.ceil(judged.retry_after or 1))

    if judged.batch.shares:
        isolating_faults(runtime, Task.VERIFY, judged.batch, commit_part)


def _turn_away(runtime: Runtime, batch: ShareBatch, busy: Busy) -> None:
    refused = Batch(
        tenant_id=batch.tenant_id,
        board_id=batch.board_id,
        reply_to=batch.reply_to,
        mutations=batch.mutations,
    )
    replies = runtime.in_turn(
        batch.tenant_id,
        batch.board_id,
        lambda connection: dispatch.refuse(connection, runtime.settings, refused, busy),
    )
    runtime.notifier.send(batch.reply_to, replies)
