"""The second half of `share_note`: ask the model, holding no lock, then decide everything under the lock."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import timedelta
from uuid import UUID

from fanboard_domain.board.reasons import Reason
from fanboard_domain.board.shares import ShareBatch
from fanboard_domain.board.verdicts import Candidate, SummaryModel, Usage, Verdict
from fanboard_domain.bundles import Bundle
from fanboard_domain.errors import Busy
from fanboard_domain.messages import COMMIT_SECONDS, Reply, model_time_counts
from store import dispatch
from store.board import admission
from store.db.transaction import Effects, Transaction
from store.tenants import usage
from tasks.runtime.bundling import under_locks
from tasks.runtime.celery_app import Task
from tasks.runtime.model_line.tickets import Ticket
from tasks.runtime.model_slots import too_many_notes
from tasks.runtime.notifier import HEARTBEAT_SECONDS
from tasks.runtime.process import Runtime
from tasks.runtime.serving import isolating_faults, serve

# The API may give up on a mutation that must start this soon, before a heartbeat says that it has.
_SOON = timedelta(seconds=4 * HEARTBEAT_SECONDS)


@dataclass(frozen=True, slots=True)
class _Judged:
    verdicts: dict[Candidate, Verdict]
    retry_after: float = 0
    # By board.
    bills: dict[UUID, Usage] = field(default_factory=dict)
    unshown: dict[Candidate, list[str]] = field(default_factory=dict)


def verify(message: str) -> None:
    serve(Task.VERIFY, Bundle[ShareBatch].model_validate_json(message), _verify)


def _verify(runtime: Runtime, bundle: Bundle[ShareBatch]) -> None:
    terms = runtime.autocommit(lambda db: usage.terms_of(db, runtime.settings, bundle.tenant_id))
    is_late = any(mutation.start_by - terms.now < _SOON for mutation in bundle.mutations)
    bundle = bundle.only([batch for each in bundle.batches if (batch := each.started(terms.now)).shares])
    if not bundle.batches:
        return
    if is_late:
        runtime.notifier.accept(bundle.reply_to, bundle.mutations)
    if terms.over_cap:
        _commit(runtime, bundle, _Judged(dict.fromkeys(_candidates(bundle.batches), Reason.TOKEN_CAP)))
        return
    deadline = min(mutation.deadline for mutation in bundle.mutations)
    seconds = (deadline - terms.now).total_seconds() - COMMIT_SECONDS
    try:
        tickets = _ask(runtime, terms.model or runtime.settings.require_model(), bundle, seconds)
    except Busy:
        _turn_away(runtime, bundle)
        return

    heard, unheard = list[tuple[ShareBatch, Ticket]](), list[ShareBatch]()
    for whole, ticket in zip(bundle.batches, tickets, strict=True):
        batch = whole.only([share for share in whole.shares if share.mutation.id not in ticket.gone])
        if batch.shares and ticket.seconds is None and ticket.retry_after is None:
            unheard.append(batch)
        elif batch.shares:
            heard.append((batch, ticket))
    if heard:
        _report_on_the_model(runtime, [ticket for _, ticket in heard if ticket.seconds is not None])
        _commit(runtime, bundle.only([batch for batch, _ in heard]), _judged(heard))
    if unheard:
        _turn_away(runtime, bundle.only(unheard))


def _ask(runtime: Runtime, model: SummaryModel, bundle: Bundle[ShareBatch], seconds: float) -> list[Ticket]:
    notes = [
        [(share.mutation.id, share.candidate(index)) for share in batch.shares for index in share.drafts]
        for batch in bundle.batches
    ]
    for_claims = all(batch.has_only_claims for batch in bundle.batches)
    with runtime.model_slots.thread(bundle.tenant_id, for_claims=for_claims):
        return runtime.line_for(model).judge(bundle.tenant_id, notes, seconds)


def _candidates(batches: Iterable[ShareBatch]) -> list[Candidate]:
    return [note for batch in batches for note in batch.candidates]


def _judged(heard: list[tuple[ShareBatch, Ticket]]) -> _Judged:
    """A note that has no verdict fails closed."""
    batches, tickets = zip(*heard, strict=True)
    given = {note: verdict for ticket in tickets for note, verdict in ticket.verdicts.items()}
    return _Judged(
        verdicts={note: given.get(note, Reason.VERIFIER_UNAVAILABLE) for note in _candidates(batches)},
        retry_after=max(ticket.retry_after or 0 for ticket in tickets),
        bills={batch.board_id: ticket.usage for batch, ticket in heard},
        unshown={note: words for ticket in tickets for note, words in ticket.unshown.items()},
    )


def _report_on_the_model(runtime: Runtime, called: list[Ticket]) -> None:
    if called:
        counts = Counter(model_time_counts(max(ticket.seconds or 0 for ticket in called)))
        failure = None if any(ticket.verdicts for ticket in called) else called[0].outage
        runtime.notifier.send(effects=Effects(counts=counts, model_failures={called[0].tenant_id: failure}))


def _commit(runtime: Runtime, bundle: Bundle[ShareBatch], judged: _Judged) -> None:
    """If a fault splits a batch, its parts keep their verdicts, and the first to commit bears the bill."""
    unpaid = dict(judged.bills)

    def decide(txn: Transaction, batches: list[ShareBatch]) -> admission.Decision:
        bills = {batch.board_id: unpaid[batch.board_id] for batch in batches if batch.board_id in unpaid}
        usage.charge(txn, bundle.tenant_id, bills)
        return admission.commit(
            txn, batches, judged.verdicts, math.ceil(judged.retry_after or 1), judged.unshown
        )

    def commit_part(runtime: Runtime, part: Bundle[ShareBatch]) -> None:
        for decision in under_locks(runtime, part, decide):
            for board_id in decision.boards:
                unpaid.pop(board_id, None)
            runtime.notifier.send(part.reply_to, decision.replies.all, decision.effects)

    isolating_faults(runtime, Task.VERIFY, bundle, commit_part)


def _turn_away(runtime: Runtime, bundle: Bundle[ShareBatch]) -> None:
    def refuse(txn: Transaction, batches: list[ShareBatch]) -> list[Reply]:
        return dispatch.refuse(txn, bundle.only(batches).mutations, too_many_notes())

    for replies in under_locks(runtime, bundle, refuse):
        runtime.notifier.send(bundle.reply_to, replies)
