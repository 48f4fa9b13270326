"""Every client of Redis but Celery's is made here, so that each finds the primary in the same way."""

from types import ModuleType
from typing import Any, cast

import redis
import redis.asyncio
import redis.asyncio.retry
import redis.retry
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.exceptions import ClusterCrossSlotError, ClusterDownError, MovedError
from redis.sentinel import MasterNotFoundError

from fanboard_domain.redis_url import RedisUrl

REDIS_SECONDS = 3
NOT_ANSWERING = "Redis is not answering"

_LIMITS = {"socket_timeout": REDIS_SECONDS, "socket_connect_timeout": REDIS_SECONDS}
# A Sentinel that is away holds up the question to the next.
_SENTINEL_LIMITS = {"socket_timeout": 1, "socket_connect_timeout": 1}


def blocking(url: str, *, retries: int = 0, **options: Any) -> redis.Redis:
    retry = redis.retry.Retry(NoBackoff(), retries)
    return cast(redis.Redis, _client(redis, RedisUrl.read(url), retry=retry, **_LIMITS, **options))


def asynchronous(url: str) -> redis.asyncio.Redis:
    retry = redis.asyncio.retry.Retry(NoBackoff(), 0)
    return cast(redis.asyncio.Redis, _client(redis.asyncio, RedisUrl.read(url), retry=retry, **_LIMITS))


def tls_options(url: RedisUrl) -> dict[str, Any]:
    return {name: value for name, value in _options(url).items() if name.startswith("ssl_")}


def sentinel_options(url: RedisUrl) -> dict[str, Any]:
    """For the connections to the Sentinels themselves."""
    return {"password": url.sentinel_password, "ssl": url.has_tls, **tls_options(url), **_SENTINEL_LIMITS}


def known_fault(error: Exception) -> str | None:
    """Why a Redis that may well be running cannot serve, with the remedy."""
    match error:
        case redis.OutOfMemoryError():
            return "Redis is full, and takes no writes. Raise its maxmemory, or remove what else it holds"
        case redis.ReadOnlyError():
            return (
                "Redis is a read-only replica. Unless it is failing over, name its primary or its Sentinels"
            )
        case MasterNotFoundError() | redis.asyncio.sentinel.MasterNotFoundError():
            return (
                "No Sentinel names a primary for Redis. Unless it is failing over, check their addresses, "
                "sentinel_password and the service's name"
            )
    is_cluster = isinstance(error, ClusterCrossSlotError | ClusterDownError | MovedError)
    if is_cluster or "in cluster mode" in str(error):
        return "This is a Redis Cluster, which Fanboard cannot use. Use one primary, with or without Sentinel"
    if "unknown command" in str(error):
        return "This is no Redis server. If it is a Sentinel, start the URL with redis+sentinel://"
    return None


class _Reordered(list[Any]):
    """redis-py moves the Sentinel that answered to the front. Two askers at once would overwrite another."""

    def __setitem__(self, place: Any, sentinel: Any) -> None:
        order = [each for each in self.copy() if each is not sentinel]  # Another thread may be here too.
        order.insert(place, sentinel)
        super().__setitem__(slice(None), order)


def _client(library: ModuleType, url: RedisUrl, **options: Any) -> Any:
    if not url.sentinels:
        return library.Redis.from_url(url.plain, **options)
    sentinels = library.Sentinel(url.sentinels, sentinel_kwargs=sentinel_options(url))
    sentinels.sentinels = _Reordered(sentinels.sentinels)
    return sentinels.master_for(url.service, ssl=url.has_tls, **options | _options(url))


def _options(url: RedisUrl) -> dict[str, Any]:
    given = parse_url(url.plain)  # type: ignore[no-untyped-call]
    return {name: value for name, value in given.items() if name not in ("host", "connection_class")}
