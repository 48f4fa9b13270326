"""Judging a mission's round. If the model gives no usable answer, nothing changes and it is tried again."""

from uuid import UUID

from fanboard_domain.board.verdicts import SummaryModel, Usage
from fanboard_domain.errors import Busy, Conflict, Unavailable
from fanboard_domain.missions.judges import require_judge
from store.db import locks
from store.db.engine import Connection, LockHeld
from store.db.transaction import Effects
from store.missions import evaluations
from store.tenants import usage
from tasks.runtime.logs import log
from tasks.runtime.process import current
from verifier.mission_judge import judge_round

RETRY_SECONDS = 5
# A round has more to read and to write than a batch of notes.
_TIME_OF_NOTES = 3


def evaluate(mission_id: str) -> None:
    runtime = current()
    seconds = runtime.settings.verify_seconds * _TIME_OF_NOTES
    try:
        case = runtime.unlocked(
            lambda txn: evaluations.take_up(txn, UUID(mission_id), seconds + RETRY_SECONDS)
        )
    except LockHeld:
        return  # The reconciler offers it again.
    if case is None:
        return
    evaluation, spent, retry_after = None, Usage(), RETRY_SECONDS
    try:
        terms = runtime.autocommit(lambda db: usage.terms_of(db, runtime.settings, case.tenant_id))
        if terms.over_cap:
            raise Busy("The tenant has used its verifier tokens for today.", retry_after=60)
        model = terms.model or runtime.settings.require_model()
        if model.is_small_gate:
            model = SummaryModel(name=runtime.settings.round_model or model.name)
            require_judge(model.name)
        with runtime.model_slots.take(case.tenant_id, wait_seconds=1):
            runtime.line_for(model).await_turn()
            evaluation, spent = judge_round(model, case, timeout=seconds)
        if evaluation is None:
            raise Unavailable("The model's answer was not a verdict.", retry_after=3 * RETRY_SECONDS)
        runtime.notifier.mark_model(case.tenant_id, None)
    except (Busy, Conflict, Unavailable) as trouble:
        if not isinstance(trouble, Busy):
            runtime.notifier.mark_model(case.tenant_id, trouble.detail)
        log.warning("A round got no verdict", mission_id=mission_id, why=trouble.detail)
        retry_after = max(trouble.retry_after or 0, RETRY_SECONDS)

    def conclude(connection: Connection) -> Effects:
        txn = locks.with_board(connection, runtime.settings, case.board_id)
        usage.charge(txn, case.tenant_id, {case.board_id: spent})
        if evaluation:
            evaluations.record(txn, case, evaluation)
        else:
            evaluations.postpone(txn, case, retry_after)
        return txn.effects

    runtime.notifier.send(effects=runtime.in_turn(case.tenant_id, case.board_id, conclude))
