"""The API's side of Redis: putting batches on the queue, and receiving replies and wake-ups."""

import asyncio
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from uuid import uuid4

import structlog
from redis import ReadOnlyError, RedisError

from fanboard_domain.messages import (
    WAKE_CHANNEL,
    WRITABLE_KEY,
    Mutation,
    Notification,
    Queue,
    gone_key,
    reply_channel,
)
from tasks.runtime import redis_clients
from tasks.runtime.celery_app import Task, age_of, message_for
from tasks.runtime.redis_clients import NOT_ANSWERING, REDIS_SECONDS

log = structlog.get_logger()

# Messages on one queue. Beyond it callers get 429 and the oldest are dropped, so Redis cannot fill up.
MAX_QUEUE_DEPTH = 10_000
_RECONNECT_SECONDS = 0.25
_LONG_ABSENCE_SECONDS = 5


class Broker:
    def __init__(self, url: str) -> None:
        self.reply_to = reply_channel(uuid4())
        self.is_connected = False
        self.redis = redis_clients.asynchronous(url)
        self._known_fault: str | None = None
        self._outbox = asyncio.Queue[tuple[Task, str]]()
        self._depths = dict.fromkeys(Queue, 0)
        self._ages = dict.fromkeys(Queue, 0.0)
        self._gone: list[Mutation] = []
        self._reached_at = self._missed_at = time.monotonic()

    @property
    def fault(self) -> str | None:
        """Why Redis cannot serve, if it cannot."""
        return self._known_fault or (None if self.is_connected and not self.is_long_away else NOT_ANSWERING)

    @property
    def is_long_away(self) -> bool:
        return (
            self._missed_at > self._reached_at and time.monotonic() - self._reached_at > _LONG_ABSENCE_SECONDS
        )

    def enqueue(self, task: Task, message: str) -> None:
        """Returns at once. A message that is lost here is sent again like any other that goes unanswered."""
        self._outbox.put_nowait((task, message))

    def is_full(self, queues: Iterable[Queue]) -> bool:
        return any(self._depths[queue] >= MAX_QUEUE_DEPTH for queue in queues)

    def backlog_seconds(self, queues: Iterable[Queue]) -> float:
        """How long a message that passes through these queues may spend just waiting in them."""
        return sum(self._ages[queue] for queue in queues)

    def mark_gone(self, mutation: Mutation) -> None:
        self._gone.append(mutation)

    async def listen(
        self,
        on_notification: Callable[[Notification], None],
        on_wake: Callable[[list[str]], None],
        on_connect: Callable[[], None],
    ) -> None:
        while True:
            try:
                async with self.redis.pubsub() as channels:
                    await channels.subscribe(self.reply_to, WAKE_CHANNEL)
                    pinged = False
                    while (message := await channels.get_message(timeout=REDIS_SECONDS)) or not pinged:
                        # A connection that has died in silence would otherwise never be noticed.
                        if pinged := message is None:
                            await channels.ping()
                        elif message["type"] == "message":
                            _deliver(message["channel"], message["data"], on_notification, on_wake)
                        elif not self.is_connected:
                            self.is_connected = True
                            on_connect()
            except (RedisError, OSError) as error:
                if self.is_connected:
                    log.warning("Redis is not answering", error=type(error).__name__)
            self.is_connected = False
            await asyncio.sleep(_RECONNECT_SECONDS)

    async def publish(self) -> None:
        while True:
            task, message = await self._outbox.get()
            # With no subscription the reply would be lost, and a try at a dead Redis blocks the next.
            if self.is_connected:
                try:
                    await self.redis.lpush(task.queue, message_for(task, message))
                except (RedisError, OSError) as error:
                    log.warning("A batch could not be enqueued", task=task, error=type(error).__name__)

    async def keep_up(self) -> None:
        while True:
            await asyncio.sleep(_RECONNECT_SECONDS)
            try:
                await self._exchange_news()
                self._known_fault, self._reached_at = None, time.monotonic()
            except (RedisError, OSError) as error:
                self._missed_at = time.monotonic()
                if (fault := redis_clients.known_fault(error)) and fault != self._known_fault:
                    log.warning(fault)
                self._known_fault = fault
                if isinstance(error, ReadOnlyError):  # After a failover. The subscription must move too.
                    with suppress(RedisError, OSError):
                        await self.redis.connection_pool.disconnect()

    async def close(self) -> None:
        await self.redis.aclose()

    async def _exchange_news(self) -> None:
        """Tell the workers which callers have hung up, and learn how deep the queues are."""
        gone, self._gone = self._gone, []
        async with self.redis.pipeline(transaction=False) as pipe:
            for queue in Queue:
                pipe.llen(queue)
            for mutation in gone:
                pipe.set(gone_key(mutation.id), 1, ex=mutation.deadline - mutation.received_at)
            pipe.set(WRITABLE_KEY, 1, ex=1)
            found = await pipe.execute()
        for queue, depth in zip(Queue, found, strict=False):
            if depth > MAX_QUEUE_DEPTH:
                await self.redis.ltrim(queue, 0, MAX_QUEUE_DEPTH - 1)
            oldest = await self.redis.lindex(queue, -1) if depth else None
            self._depths[queue], self._ages[queue] = depth, age_of(oldest)


def _deliver(
    channel: bytes,
    data: bytes,
    on_notification: Callable[[Notification], None],
    on_wake: Callable[[list[str]], None],
) -> None:
    """A message that cannot be read is as one that was lost, which costs only time."""
    try:
        if channel == WAKE_CHANNEL.encode():
            on_wake(data.decode().split())
        else:
            on_notification(Notification.model_validate_json(data))
    except Exception:
        log.warning("A message from Redis was dropped", exc_info=True)
