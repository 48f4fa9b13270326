"""Whether the service can do its job, and how it is getting on."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from redis import RedisError

from fanboard.api.requests import Request
from fanboard.api.service import Service
from fanboard_domain.credentials import Role
from fanboard_domain.dashboard.health import Health, QueueVitals
from fanboard_domain.errors import Unavailable
from fanboard_domain.messages import (
    COUNTS_KEY,
    SWEPT_KEY,
    Queue,
    alive_key,
    failing_key,
    failing_since_key,
    rechecked_key,
)
from store.dashboard import spending
from tasks.runtime.celery_app import Task, age_of

_RECHECK_SECONDS = 15
_READ_KEYS_RECHECK_SECONDS = 60


@dataclass(frozen=True, slots=True)
class Vitals:
    """What Redis knows. It is the same through every API process."""

    queues: dict[Queue, QueueVitals]
    seconds_since_sweep: float | None
    counts: dict[str, int]


async def vitals(service: Service) -> Vitals:
    with _asking_redis():
        async with service.broker.redis.pipeline(transaction=False) as pipe:
            pipe.get(SWEPT_KEY)
            pipe.hgetall(COUNTS_KEY)
            for queue in Queue:
                pipe.llen(queue)
                pipe.lindex(queue, -1)
                pipe.exists(alive_key(queue))
            swept_at, counts, *rest = await pipe.execute()
    by_queue = zip(Queue, rest[::3], rest[1::3], rest[2::3], strict=True)
    return Vitals(
        queues={
            queue: QueueVitals(depth, age_of(oldest), bool(alive)) for queue, depth, oldest, alive in by_queue
        },
        seconds_since_sweep=time.time() - float(swept_at) if swept_at else None,
        counts={name.decode(): int(count) for name, count in counts.items()},
    )


async def for_dashboard(service: Service, request: Request) -> Health:
    """A failing model is asked again only while someone is looking, so an idle tenant makes no calls.

    The call may be paid for, so a `read` key causes one a minute at most, and none in the first minute.
    """
    now, spent = await service.read(request, lambda call: (call.txn.now, spending.of_caller(call)))
    found, redis, tenant_id = await vitals(service), service.broker.redis, request.caller.tenant_id
    with _asking_redis():
        failure, since = await redis.mget(failing_key(tenant_id), failing_since_key(tenant_id))
        seconds = time.time() - float(since) if failure and since else None
        rest = _READ_KEYS_RECHECK_SECONDS if request.caller.role is Role.READ else _RECHECK_SECONDS
        may_ask = request.caller.role is not Role.READ or (seconds or 0) > rest
        if failure and may_ask and await redis.set(rechecked_key(tenant_id), 1, ex=rest, nx=True):
            service.broker.enqueue(Task.RECHECK_MODEL, str(tenant_id))
    return Health(
        now=now,
        queues=found.queues,
        seconds_since_sweep=found.seconds_since_sweep,
        sweep_interval_seconds=service.settings.sweep_interval_seconds,
        model_failure=failure,
        seconds_failing=seconds,
        spending=spent,
    )


async def require_ready(service: Service) -> None:
    await service.database.set_clock()
    if fault := service.broker.fault:
        raise Unavailable(f"{fault}.", retry_after=2)
    queues = (await vitals(service)).queues
    if unserved := [queue for queue, state in queues.items() if not state.has_worker]:
        raise Unavailable(
            f"No worker is ready for {' or '.join(unserved)}. Run `fanboard worker`.", retry_after=2
        )


@contextmanager
def _asking_redis() -> Iterator[None]:
    try:
        yield
    except (RedisError, OSError):
        raise Unavailable("Redis is not answering.", retry_after=2) from None
