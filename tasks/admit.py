"""The first half of `share_note`: settle what needs no model, and pass the rest to verification."""

from contextlib import suppress

from kombu.exceptions import KombuError

from fanboard_domain.arguments import read_json
from fanboard_domain.board.drafts import Refusal
from fanboard_domain.board.shares import Docket, Submission
from fanboard_domain.messages import Attempt, Batch
from fanboard_domain.operations import SHARE_NOTE
from store.board import admission, evidence
from store.db import locks
from tasks.runtime.celery_app import Task, enqueue
from tasks.runtime.process import Runtime
from tasks.runtime.serving import serving
from verifier import prechecks


def admit(message: str) -> None:
    batch = Batch.model_validate_json(message)
    assert batch.board_id is not None
    with serving(Task.ADMIT, batch.reply_to, batch.attempts) as runtime:
        settings = runtime.settings
        submissions = [_screen(attempt, settings.board.claim_ttl_seconds) for attempt in batch.attempts]
        docket = Docket(
            tenant_id=batch.tenant_id,
            board_id=batch.board_id,
            reply_to=batch.reply_to,
            submissions=submissions,
        )
        _attach_evidence(runtime, docket)

        settled = runtime.glance(lambda connection: admission.preview(connection, settings, docket))
        settled = settled or runtime.transact(
            lambda connection: admission.settle(
                locks.with_board(connection, settings, docket.board_id), docket, {}
            )
        )
        runtime.outbox.send(docket.reply_to, settled.replies, settled.effects)
        _pass_on(docket.only(settled.unjudged))


def _screen(attempt: Attempt, default_ttl_seconds: int) -> Submission:
    """From here on the attempt travels without its arguments, and so without the text that was refused."""
    request = SHARE_NOTE.parse(read_json(attempt.arguments))
    submission = Submission(
        attempt=attempt.model_copy(update={"arguments": ""}),
        ttl_seconds=request.ttl_seconds or default_ttl_seconds,
    )
    for index, note in enumerate(request.notes):
        checked = prechecks.check_note(note)
        if isinstance(checked, Refusal):
            submission.reject(index, checked)
        else:
            submission.drafts[index] = checked
    return submission


def _attach_evidence(runtime: Runtime, docket: Docket) -> None:
    cited = [
        (s, index, draft.ref) for s in docket.submissions for index, draft in s.drafts.items() if draft.ref
    ]
    if not cited:
        return
    refs = {ref for _, _, ref in cited}
    found = runtime.transact(lambda db: evidence.excerpts(db, docket.tenant_id, docket.board_id, refs))
    refusals = {ref: prechecks.check_evidence(found.get(ref)) for ref in refs}
    for submission, index, ref in cited:
        if refusal := refusals[ref]:
            submission.reject(index, refusal)
        else:
            submission.evidence[index] = found[ref]


def _pass_on(docket: Docket) -> None:
    """A note with evidence takes a long model call of its own, which the others need not wait for."""
    plain = [submission for submission in docket.submissions if not submission.evidence]
    grounded = [[submission] for submission in docket.submissions if submission.evidence]
    # If Redis is gone the API hears nothing more, and enqueues these attempts again.
    with suppress(KombuError):
        for part in filter(None, [plain, *grounded]):
            enqueue(Task.VERIFY, docket.only(part).model_dump_json())
