"""Asking a tenant's failing model again, so that the dashboard learns of its return before the next note."""

from contextlib import suppress
from uuid import UUID

from fanboard_domain.board.reasons import Reason
from fanboard_domain.errors import Busy
from store.tenants import usage
from tasks.runtime.process import current
from verifier.hosted.batches import SOUND_NOTE
from verifier.judge import judge


def recheck_model(tenant: str) -> None:
    """It only ever clears the mark. A slow failure must not undo a later note's verdict."""
    runtime, tenant_id = current(), UUID(tenant)
    terms = runtime.autocommit(lambda connection: usage.terms_of(connection, runtime.settings, tenant_id))
    if terms.over_cap:
        return
    model = terms.model or runtime.settings.require_model()
    with suppress(Busy), runtime.model_slots.take(tenant_id, wait_seconds=0):
        runtime.line_for(model).await_turn()
        (verdict,) = judge(model, [SOUND_NOTE], timeout=runtime.settings.verify_seconds).verdicts
        if verdict is not Reason.VERIFIER_UNAVAILABLE:
            runtime.notifier.mark_model(tenant_id, None)
