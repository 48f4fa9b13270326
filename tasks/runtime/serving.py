"""What every task that serves callers has around it."""

import time
from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

import fanboard_tracing as tracing
from fanboard_domain.errors import FanboardError, Unavailable
from fanboard_domain.messages import Mutation, Reply
from tasks.runtime.celery_app import Task
from tasks.runtime.logs import log
from tasks.runtime.process import Runtime, current
from tasks.runtime.turns import Crowded


class Requests(Protocol):
    """A batch or a bundle."""

    @property
    def reply_to(self) -> str: ...
    @property
    def mutations(self) -> list[Mutation]: ...
    def halves(self) -> Sequence[Any]: ...


B = TypeVar("B", bound=Requests)


def serve(task: Task, batch: B, work: Callable[[Runtime, B], None]) -> None:
    """Keep the API waiting, log the request ids, and give the callers an answer even if `work` fails."""
    runtime, started = current(), time.monotonic()
    traceparents = (mutation.traceparent for mutation in batch.mutations)
    with tracing.task(task.value, traceparents), runtime.notifier.working_on(batch.reply_to, batch.mutations):
        isolating_faults(runtime, task, batch, work)
    log.info("served", ms=round((time.monotonic() - started) * 1000), **_about(task, batch))


def isolating_faults(runtime: Runtime, task: Task, batch: B, work: Callable[[Runtime, B], None]) -> None:
    """After an unexpected error each half is tried again, until the request at fault fails alone.

    That is safe, since a mutation that was committed is only answered again.
    """
    failure: FanboardError
    try:
        work(runtime, batch)
        return
    except Crowded:
        # The API hears nothing, and sends the batch again. Meanwhile it costs the workers no thread.
        log.warning("A tenant has too many batches waiting for the database", **_about(task, batch))
        return
    except Unavailable as outage:
        log.warning(outage.detail, **_about(task, batch))
        failure = outage
    except Exception:
        if len(batch.mutations) > 1:
            log.warning("A batch failed, and is tried in halves", exc_info=True, **_about(task, batch))
            for half in batch.halves():
                isolating_faults(runtime, task, half, work)
            return
        log.exception("A task failed", **_about(task, batch))
        failure = FanboardError("The service failed. The worker's log has this request's id.")
    runtime.notifier.send(batch.reply_to, [Reply.refusing(mutation, failure) for mutation in batch.mutations])


def _about(task: Task, batch: Requests) -> dict[str, object]:
    return {"task": task, "request_ids": [str(mutation.id) for mutation in batch.mutations]}
