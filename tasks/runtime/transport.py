"""kombu's way to Redis, except that a worker survives a foreign message, and takes none while cut off."""

from typing import Any

from kombu.transport import redis

from tasks.runtime import database_watch
from tasks.runtime.logs import log


class _Channel(redis.Channel):
    def _brpop_start(self, timeout: float | None = None) -> None:
        """The worker's loop calls this again at each of its turns."""
        if not database_watch.is_cut_off():
            super()._brpop_start(timeout)  # type: ignore[no-untyped-call]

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
