"""kombu's way to Redis, except that a message that is not Celery's does not end the worker."""

from typing import Any

from kombu.transport import redis

from tasks.runtime.logs import log


class _Channel(redis.Channel):
    def _brpop_read(self, **options: Any) -> Any:
        """The message has left its queue by the time that decoding it fails."""
        try:
            return super()._brpop_read(**options)  # type: ignore[no-untyped-call]
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            log.warning("A message from Redis was dropped", exc_info=True)
            return True


class Transport(redis.Transport):
    Channel = _Channel


class _SentinelChannel(_Channel, redis.SentinelChannel):
    pass


class SentinelTransport(redis.SentinelTransport):
    Channel = _SentinelChannel
