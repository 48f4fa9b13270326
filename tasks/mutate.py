"""Every mutation but `share_note`: one batch, one lock, one commit."""

from fanboard_domain.messages import Batch
from store import dispatch
from tasks.runtime.celery_app import Task
from tasks.runtime.serving import serving


def mutate(message: str) -> None:
    batch = Batch.model_validate_json(message)
    with serving(Task.MUTATE, batch.reply_to, batch.mutations) as runtime:
        replies, effects = runtime.transact(
            lambda connection: dispatch.mutate(connection, runtime.settings, batch)
        )
        runtime.notifier.send(batch.reply_to, replies, effects)
