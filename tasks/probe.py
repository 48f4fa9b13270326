"""One real verdict for `fanboard doctor`. A worker asks, since the model's key and route are its own."""

import time
from uuid import uuid4

from fanboard_domain.board.reasons import Reason
from fanboard_domain.board.verdicts import ADMIT, SummaryModel
from fanboard_domain.errors import FanboardError, Invalid, Unavailable
from fanboard_domain.messages import Reply
from fanboard_domain.problems import Problem
from store.tenants import tenants, usage
from tasks.runtime.process import Runtime, current
from verifier.hosted.batches import SOUND_NOTE
from verifier.judge import judge

_LONGEST_SECONDS = 60


def probe(reply_to: str, tenant: str) -> None:
    """With no tenant's name, the default model is asked."""
    runtime = current()
    try:
        reply = Reply(mutation_id=uuid4(), result=_try_out(runtime, _model_of(runtime, tenant)))
    except FanboardError as error:
        reply = Reply(mutation_id=uuid4(), problem=Problem.of(error))
    runtime.notifier.send(reply_to, [reply])


def _model_of(runtime: Runtime, tenant: str) -> SummaryModel:
    if not tenant:
        return runtime.settings.require_model()
    terms = runtime.autocommit(
        lambda db: usage.terms_of(db, runtime.settings, tenants.find_tenant(db, tenant))
    )
    if terms.over_cap:
        raise Invalid(f"Tenant {tenant!r} has spent today's tokens. `fanboard tenant set-cap` gives it more.")
    return terms.model or runtime.settings.require_model()


def _try_out(runtime: Runtime, model: SummaryModel) -> str:
    started = time.monotonic()
    judgement = judge(model, [SOUND_NOTE], timeout=min(runtime.settings.verify_seconds, _LONGEST_SECONDS))
    (verdict,) = judgement.verdicts
    if verdict is Reason.VERIFIER_UNAVAILABLE:
        raise Unavailable(judgement.outage or f"{model.name} answered, but not with a verdict.")
    if verdict != ADMIT:
        raise Invalid(
            f"{model.name} rejected a sound note as {verdict}. `fanboard verifier eval` measures it."
        )
    return f"{model.name} admitted a sound note in {time.monotonic() - started:.1f} s."
