"""Checks of the two servers, and of the processes that show themselves through Redis."""

import time
from collections.abc import Callable
from uuid import uuid4

from redis import AuthenticationError, Redis, RedisError

from fanboard_domain.errors import Invalid, Unavailable
from fanboard_domain.messages import (
    RECONCILED_KEY,
    SWEPT_KEY,
    WRITABLE_KEY,
    Notification,
    Queue,
    alive_key,
    reply_channel,
)
from store.db import engine, schema

# Longer than a worker's heartbeat and the reconciler's period, since Redis may have only just started.
_HEARTBEAT_SECONDS, _BEAT_SECONDS = 1.5, 6
_MISSED_SWEEPS = 3
_CAUSES = {
    "password": "refused the user or the password",
    "does not exist": "has no such database or user",
    "resolve": "has a host name that does not resolve",
    "refused": "refused the connection",
    "timeout": "did not answer in time",
    "certificate": "has a certificate that could not be verified",
    "ssl": "does not agree with the URL about TLS",
    "too many": "has no connection to spare",
}


def database(url: str) -> str:
    return _in_database(
        url, lambda db: f"PostgreSQL {(db.dialect.server_version_info or ('',))[0]} is answering."
    )


def current_schema(url: str) -> str:
    def look(connection: engine.Connection) -> str:
        schema.require_current(connection)
        return f"It is at {schema.revisions()[-1]}, as this release needs."

    return _in_database(url, look)


def redis(url: str) -> str:
    from tasks.runtime.redis_clients import known_fault

    try:
        with _redis(url) as server:
            server.exists(*Queue)  # A worker waits on both queues at once, which no cluster allows.
            server.set(WRITABLE_KEY, 1, ex=1)
    except AuthenticationError:
        raise Unavailable("Redis refused the password.") from None
    except RedisError as error:
        raise Unavailable(f"{known_fault(error) or f'Redis {_cause(error)}'}.") from None
    return "Redis is answering."


def workers(url: str, queue: Queue) -> str:
    with _redis(url) as server:
        ready, waiting = _appears(server, alive_key(queue), _HEARTBEAT_SECONDS), server.llen(queue)
    if not ready:
        raise Unavailable(f"No worker is ready. Batches waiting: {waiting}.")
    return f"A worker is ready. Batches waiting: {waiting}."


def beat(url: str) -> str:
    with _redis(url) as server:
        if not _appears(server, RECONCILED_KEY, _BEAT_SECONDS):
            raise Unavailable("The reconciler is not running, so lapsed leases and mission rounds may wait.")
    return "It is starting the reconciler."


def sweeper(url: str, interval_seconds: float) -> str:
    with _redis(url) as server:
        swept_at = server.get(SWEPT_KEY)
    if swept_at is None:
        return f"None has finished since Redis started. One is due every {interval_seconds:g} s."
    age = max(time.time() - float(swept_at), 0)
    if age > _MISSED_SWEEPS * interval_seconds:
        raise Unavailable(f"The last finished {age:.0f} s ago, and one is due every {interval_seconds:g} s.")
    return f"The last finished {age:.0f} s ago."


def model(url: str, tenant: str) -> str:
    from tasks.runtime.celery_app import Task, message_for

    with _redis(url) as server, server.pubsub() as replies:
        replies.subscribe(channel := reply_channel(uuid4()))
        while (message := replies.get_message(timeout=1)) is None or message["type"] != "message":
            if message:  # The subscription stands, so the reply cannot be missed.
                server.lpush(Task.PROBE.queue, message_for(Task.PROBE, channel, tenant))
    (reply,) = Notification.model_validate_json(message["data"]).replies
    if reply.problem:
        raise reply.problem.as_error()
    return reply.result or ""


def _in_database(url: str, look: Callable[[engine.Connection], str]) -> str:
    connections = engine.connect(url)
    try:
        return engine.transact(connections, look)
    except Unavailable as error:
        raise Unavailable(f"PostgreSQL {_cause(getattr(error.__cause__, 'orig', None))}.") from None
    finally:
        connections.dispose()


def _redis(url: str) -> Redis:
    # Importing `tasks` reads the settings, which must first have had their own check.
    from tasks.runtime import redis_clients

    try:
        return redis_clients.blocking(url)
    except ValueError:
        raise Invalid("The Redis URL must look like redis://:password@host/0.") from None


def _appears(server: Redis, key: str, seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not server.exists(key):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True


def _cause(error: object) -> str:
    said = str(error).lower()
    return next((cause for sign, cause in _CAUSES.items() if sign in said), "cannot be reached")
