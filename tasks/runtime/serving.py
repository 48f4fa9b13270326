"""What every task that serves callers has around it."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from fanboard_domain.errors import FanboardError, Unavailable
from fanboard_domain.messages import Mutation, Reply
from tasks.runtime.celery_app import Task
from tasks.runtime.logs import log
from tasks.runtime.process import Runtime, current


@contextmanager
def serving(task: Task, reply_to: str, mutations: Sequence[Mutation]) -> Iterator[Runtime]:
    """Keep the API waiting, log the request ids, and give the callers an answer even if the task fails."""
    runtime, started = current(), time.monotonic()
    about = {"task": task, "request_ids": [str(mutation.id) for mutation in mutations]}
    with runtime.notifier.working_on(reply_to, mutations):
        try:
            yield runtime
        except Unavailable as outage:
            log.warning(outage.detail, **about)
            runtime.notifier.send(reply_to, [Reply.refusing(mutation, outage) for mutation in mutations])
        except Exception:
            log.exception("A task failed", **about)
            fault = FanboardError("The service failed. The worker's log has this request's id.")
            runtime.notifier.send(reply_to, [Reply.refusing(mutation, fault) for mutation in mutations])
        else:
            log.info("served", ms=round((time.monotonic() - started) * 1000), **about)
