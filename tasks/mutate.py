"""Every mutation but `share_note`: one bundle, its locks, one commit."""

from fanboard_domain.bundles import Bundle
from fanboard_domain.messages import Batch
from store import dispatch
from tasks.runtime.bundling import under_locks
from tasks.runtime.celery_app import Task
from tasks.runtime.process import Runtime
from tasks.runtime.serving import serve


def mutate(message: str) -> None:
    serve(Task.MUTATE, Bundle[Batch].model_validate_json(message), _commit)


def _commit(runtime: Runtime, bundle: Bundle[Batch]) -> None:
    for replies, effects in under_locks(runtime, bundle, dispatch.mutate):
        runtime.notifier.send(bundle.reply_to, replies, effects)
