"""Background work, derived afresh from Postgres every few seconds, so that a lost message loses nothing."""

from functools import partial

from store.board import outdating
from store.db.transaction import Effects
from store.missions import evaluations
from store.webhooks import deliveries
from store.work import leases
from tasks.runtime.process import current


def reconcile() -> None:
    runtime = current()
    for board_id in runtime.autocommit(leases.boards_with_lapsed_leases):
        runtime.tidy_board(board_id, partial(leases.reap, board_id=board_id))
    for board_id in runtime.autocommit(outdating.boards_corrected_elsewhere):
        runtime.tidy_board(board_id, partial(outdating.apply_corrections, board_id=board_id))
    runtime.notifier.send(effects=Effects(missions_to_evaluate=set(runtime.autocommit(evaluations.due))))
    runtime.notifier.send(effects=Effects(webhooks_to_send=set(runtime.autocommit(deliveries.due))))
    runtime.notifier.mark_reconciled()
