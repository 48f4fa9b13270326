"""Every mutation but `share_note`: one batch, one lock, one commit."""

from fanboard_domain.messages import Batch
from store import dispatch
from tasks.runtime.celery_app import Task
from tasks.runtime.process import Runtime
from tasks.runtime.serving import serve


def mutate(message: str) -> None:
    serve(Task.MUTATE, Batch.model_validate_json(message), _commit)


def _commit(runtime: Runtime, batch: Batch) -> None:
    replies, effects = runtime.in_turn(
        batch.tenant_id,
        batch.board_id or dispatch.tenant_locks(batch),
        lambda connection: dispatch.mutate(connection, runtime.settings, batch),
    )
    runtime.notifier.send(batch.reply_to, replies, effects)
