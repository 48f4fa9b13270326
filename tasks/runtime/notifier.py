"""All that a worker says and asks through Redis. Any of it may be lost, at a cost in time only."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from uuid import UUID

import redis

from fanboard_domain import messages
from fanboard_domain.board.verdicts import SummaryModel
from fanboard_domain.messages import Mutation, Notification, Queue, Reply
from store.db.transaction import Effects
from tasks.runtime import database_watch, redis_clients
from tasks.runtime.celery_app import THREADS, Task, message_for
from tasks.runtime.logs import log
from tasks.runtime.model_line.pacer import Pacer

HEARTBEAT_SECONDS = 0.5
ALIVE_SECONDS = 5


class Notifier:
    def __init__(self, url: str) -> None:
        self._redis = redis_clients.blocking(url, retries=1, max_connections=THREADS + 1)
        self._in_hand: dict[object, tuple[str, list[UUID]]] = {}
        self.queues: list[Queue] = []
        """The queues that this process says it is ready for."""
        threading.Thread(target=self._beat, name="heartbeat", daemon=True).start()

    @contextmanager
    def working_on(self, reply_to: str, mutations: Sequence[Mutation]) -> Iterator[None]:
        """Meanwhile the API is told to keep waiting. If that stops, it enqueues the mutations again."""
        ticket = object()
        self._in_hand[ticket] = (reply_to, [mutation.id for mutation in mutations])
        try:
            yield
        finally:
            del self._in_hand[ticket]

    def accept(self, reply_to: str, mutations: Sequence[Mutation]) -> None:
        """Say now what the next heartbeat would."""
        with _if_redis_answers():
            self._redis.publish(
                reply_to, Notification(working=[mutation.id for mutation in mutations]).model_dump_json()
            )

    def send(self, reply_to: str = "", replies: Sequence[Reply] = (), effects: Effects | None = None) -> None:
        """Only after the commit."""
        effects = effects or Effects()
        with _if_redis_answers(), self._redis.pipeline(transaction=False) as pipe:
            for tenant_id, failure in effects.model_failures.items():
                if failure:
                    pipe.set(messages.failing_key(tenant_id), failure)
                    pipe.set(messages.failing_since_key(tenant_id), time.time(), nx=True)
                else:
                    pipe.delete(messages.failing_key(tenant_id), messages.failing_since_key(tenant_id))
            if effects.wakeups:
                pipe.publish(messages.WAKE_CHANNEL, " ".join(effects.wakeups))
            if replies:
                pipe.publish(reply_to, Notification(replies=list(replies)).model_dump_json())
            for name, count in effects.counts.items():
                pipe.hincrby(messages.COUNTS_KEY, name, count)
            for task, ids in (
                (Task.EVALUATE, effects.missions_to_evaluate),
                (Task.SEND_WEBHOOK, effects.webhooks_to_send),
            ):
                for each in ids:
                    pipe.lpush(task.queue, message_for(task, str(each)))
            pipe.execute()

    def enqueue(self, task: Task, *arguments: str) -> None:
        """What is lost is sent again: a batch by its API, and background work by beat or the reconciler."""
        with _if_redis_answers():
            self._redis.lpush(task.queue, message_for(task, *arguments))

    def gone(self, mutation_ids: Sequence[UUID]) -> set[UUID]:
        """The mutations whose callers have hung up."""
        with _if_redis_answers():
            marks = self._redis.mget([messages.gone_key(each) for each in mutation_ids])
            return {each for each, mark in zip(mutation_ids, marks, strict=True) if mark}
        return set()

    def pacer(self, model: SummaryModel) -> Pacer:
        return Pacer(self._redis, model)

    def mark_model(self, tenant_id: UUID, failure: str | None) -> None:
        self.send(effects=Effects(model_failures={tenant_id: failure}))

    def mark_swept(self) -> None:
        with _if_redis_answers():
            self._redis.set(messages.SWEPT_KEY, time.time())

    def mark_reconciled(self) -> None:
        with _if_redis_answers():
            self._redis.set(messages.RECONCILED_KEY, 1, ex=2 * ALIVE_SECONDS)

    def _beat(self) -> None:
        """No error ends it. While beats fail, the keys that say that this worker is ready lapse."""
        while True:
            try:
                self._beat_once()
            except redis.ReadOnlyError:
                # After a failover. The old primary would still take replies, and pass them to no one.
                self._redis.connection_pool.update_active_connections_for_reconnect()
                self._redis.connection_pool.disconnect(inuse_connections=False)
            except redis.RedisError:
                pass  # Celery logs the outage.
            except Exception:
                log.exception("A heartbeat failed")
            time.sleep(HEARTBEAT_SECONDS)

    def _beat_once(self) -> None:
        with self._redis.pipeline(transaction=False) as pipe:
            for reply_to, ids in self._by_api().items():
                pipe.publish(reply_to, Notification(working=ids).model_dump_json())
            for queue in self.queues:
                pipe.set(messages.alive_key(queue), 1, ex=ALIVE_SECONDS)
            pipe.execute()

    def _by_api(self) -> Mapping[str, list[UUID]]:
        working: dict[str, list[UUID]] = defaultdict(list)
        for reply_to, ids in () if database_watch.is_cut_off() else self._in_hand.copy().values():
            working[reply_to] += ids
        return working


@contextmanager
def _if_redis_answers() -> Iterator[None]:
    try:
        yield
    except redis.RedisError as error:
        log.warning("Redis is not answering", error=type(error).__name__)
