"""The first half of `share_note`: settle what needs no model, and pass the rest to verification."""

from collections import defaultdict

from fanboard_domain.board.drafts import Refusal
from fanboard_domain.board.notes import EventRef, Ref
from fanboard_domain.board.shares import Share, ShareBatch
from fanboard_domain.bundles import Bundle
from fanboard_domain.json_text import read_json
from fanboard_domain.messages import Batch, Mutation
from fanboard_domain.operations import SHARE_NOTE
from store.board import admission, evidence
from tasks.runtime.bundling import under_locks
from tasks.runtime.celery_app import Task
from tasks.runtime.process import Runtime
from tasks.runtime.serving import serve
from verifier import prechecks

# A worker screens one of a tenant's bundles at a time, so that a flood takes only its turn at the CPU.
_SCREENING = "screening"


def admit(message: str) -> None:
    serve(Task.ADMIT, Bundle[Batch].model_validate_json(message), _admit)


def _admit(runtime: Runtime, received: Bundle[Batch]) -> None:
    bundle, preview = runtime.turns.run(
        received.tenant_id, _SCREENING, lambda: _look(runtime, received), is_urgent=received.is_urgent
    )
    commits = under_locks(runtime, bundle, lambda txn, free: admission.commit(txn, free, verdicts={}))
    for decision in [preview] if preview else commits:
        runtime.notifier.send(bundle.reply_to, decision.replies.all, decision.effects)
        _pass_on(runtime, bundle.only(decision.unjudged))


def _look(runtime: Runtime, received: Bundle[Batch]) -> tuple[Bundle[ShareBatch], admission.Decision | None]:
    settings = runtime.settings
    batches = [_screened(batch, settings.board.claim_ttl_seconds) for batch in received.batches]
    bundle = Bundle[ShareBatch](batches=batches, is_urgent=received.is_urgent)
    _attach_evidence(runtime, bundle)
    return bundle, runtime.autocommit(lambda connection: admission.preview(connection, settings, batches))


def _screened(batch: Batch, default_ttl_seconds: int) -> ShareBatch:
    assert batch.board_id is not None
    shares = [_screen(mutation, default_ttl_seconds) for mutation in batch.mutations]
    return ShareBatch(
        tenant_id=batch.tenant_id, board_id=batch.board_id, reply_to=batch.reply_to, shares=shares
    )


def _screen(mutation: Mutation, default_ttl_seconds: int) -> Share:
    """From here on the mutation travels without its arguments, and so without the text that was refused."""
    request = SHARE_NOTE.parse(read_json(mutation.arguments))
    share = Share(
        mutation=mutation.model_copy(update={"arguments": ""}),
        ttl_seconds=request.ttl_seconds or default_ttl_seconds,
    )
    for index, note in enumerate(request.notes):
        checked = prechecks.check_note(note)
        if isinstance(checked, Refusal):
            share.reject(index, checked)
        else:
            share.drafts[index] = checked
    return share


def _attach_evidence(runtime: Runtime, bundle: Bundle[ShareBatch]) -> None:
    cited = [
        (batch.board_id, share, index, draft.ref)
        for batch in bundle.batches
        for share in batch.shares
        for index, draft in share.drafts.items()
        if draft.ref
    ]
    if not cited:
        return
    refs, of_others = defaultdict(set), defaultdict(set)
    for board_id, share, _, ref in cited:
        refs[board_id].add(ref)
        if not _may_read(share, ref):
            of_others[board_id].add(ref)
    found, private = runtime.read(
        lambda db: (
            evidence.sources(db, bundle.tenant_id, refs),
            {board_id: evidence.private_events(db, board_id, of_others[board_id]) for board_id in of_others},
        )
    )
    for board_id, share, index, ref in cited:
        # What the writer may not read is refused like what does not exist, before any scan can tell of it.
        is_hidden = not _may_read(share, ref) and ref in private[board_id]
        checked = prechecks.check_source(None if is_hidden else found[board_id].get(ref), share.drafts[index])
        if isinstance(checked, Refusal):
            share.reject(index, checked)
        else:
            share.attach(index, checked)


def _may_read(share: Share, ref: Ref) -> bool:
    """An API key reads any event of its tenant, and a token only its own session's."""
    return not isinstance(ref, EventRef) or share.mutation.caller.session_id in (None, ref.session_id)


def _pass_on(runtime: Runtime, bundle: Bundle[ShareBatch]) -> None:
    """Notes with evidence take the model longer, and the others need not wait for them."""
    for grounded in False, True:
        parts = [
            batch.only([s for s in batch.shares if bool(s.evidence) is grounded]) for batch in bundle.batches
        ]
        # If Redis is gone the API hears nothing more, and enqueues these mutations again.
        if parts := [part for part in parts if part.shares]:
            runtime.notifier.enqueue(Task.VERIFY, bundle.only(parts).model_dump_json())
