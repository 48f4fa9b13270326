"""The first half of `share_note`: settle what needs no model, and pass the rest to verification."""

from fanboard_domain.board.drafts import Refusal
from fanboard_domain.board.notes import EventRef, Ref
from fanboard_domain.board.shares import Share, ShareBatch
from fanboard_domain.json_text import read_json
from fanboard_domain.messages import Batch, Mutation
from fanboard_domain.operations import SHARE_NOTE
from store.board import admission, evidence
from store.db import locks
from tasks.runtime.celery_app import Task, enqueue_or_log
from tasks.runtime.process import Runtime
from tasks.runtime.serving import serve
from verifier import prechecks


def admit(message: str) -> None:
    serve(Task.ADMIT, Batch.model_validate_json(message), _admit)


def _admit(runtime: Runtime, received: Batch) -> None:
    assert received.board_id is not None
    settings = runtime.settings
    shares = [_screen(mutation, settings.board.claim_ttl_seconds) for mutation in received.mutations]
    batch = ShareBatch(
        tenant_id=received.tenant_id,
        board_id=received.board_id,
        reply_to=received.reply_to,
        shares=shares,
    )
    _attach_evidence(runtime, batch)

    decision = runtime.autocommit(lambda connection: admission.preview(connection, settings, batch))
    decision = decision or runtime.in_turn(
        batch.tenant_id,
        batch.board_id,
        lambda connection: admission.commit(
            locks.with_board(connection, settings, batch.board_id), batch, {}
        ),
    )
    runtime.notifier.send(batch.reply_to, decision.replies.all, decision.effects)
    _pass_on(batch.only(decision.unjudged))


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


def _attach_evidence(runtime: Runtime, batch: ShareBatch) -> None:
    cited = [(s, index, draft.ref) for s in batch.shares for index, draft in s.drafts.items() if draft.ref]
    if not cited:
        return
    refs = {ref for _, _, ref in cited}
    of_others = {ref for share, _, ref in cited if not _may_read(share, ref)}
    found, private = runtime.read(
        lambda db: (
            evidence.sources(db, batch.tenant_id, batch.board_id, refs),
            evidence.private_events(db, batch.board_id, of_others),
        )
    )
    for share, index, ref in cited:
        # What the writer may not read is refused like what does not exist, before any scan can tell of it.
        is_hidden = ref in private and not _may_read(share, ref)
        checked = prechecks.check_source(None if is_hidden else found.get(ref), share.drafts[index])
        if isinstance(checked, Refusal):
            share.reject(index, checked)
        else:
            share.attach(index, checked)


def _may_read(share: Share, ref: Ref) -> bool:
    """An API key reads any event of its tenant, and a token only its own session's."""
    return not isinstance(ref, EventRef) or share.mutation.caller.session_id in (None, ref.session_id)


def _pass_on(batch: ShareBatch) -> None:
    """A note with evidence takes a long model call of its own, which the others need not wait for."""
    plain = [share for share in batch.shares if not share.evidence]
    grounded = [[share] for share in batch.shares if share.evidence]
    # If Redis is gone the API hears nothing more, and enqueues these mutations again.
    for part in filter(None, [plain, *grounded]):
        enqueue_or_log(Task.VERIFY, batch.only(part).model_dump_json())
