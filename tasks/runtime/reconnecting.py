"""Finding Redis again promptly, however it went away and for however long."""

import socket
from typing import Any

from celery.app.amqp import AMQP
from kombu.connection import Connection

from tasks.runtime.redis_clients import REDIS_SECONDS

# Pauses between tries grow to a second. kombu's own start at 2 s and grow to half a minute.
_PAUSES = {"interval_start": 0.25, "interval_step": 0.25, "interval_max": 1}
# A worker that waits for a message sends nothing, so only probes show that Redis's machine has vanished.
# kombu would leave them to the system, which sends the first after two hours.
_PROBES = {"TCP_KEEPIDLE": 5, "TCP_KEEPALIVE": 5, "TCP_KEEPINTVL": 2, "TCP_KEEPCNT": 3}

TRANSPORT_OPTIONS = {
    **_PAUSES,
    "socket_timeout": REDIS_SECONDS,
    "socket_connect_timeout": REDIS_SECONDS,
    # A Redis that hangs still answers probes. kombu would wait up to 50 s for it before trying another.
    "health_check_interval": REDIS_SECONDS,
    "socket_keepalive": True,
    "socket_keepalive_options": {getattr(socket, n): v for n, v in _PROBES.items() if hasattr(socket, n)},
}


class _Connection(Connection):
    def ensure_connection(self, *arguments: Any, **options: Any) -> Any:
        """Workers and beat call this, and it alone ignores the pauses in the transport's options."""
        return super().ensure_connection(*arguments, **_PAUSES | options)  # type: ignore[no-untyped-call]


class Messaging(AMQP):  # type: ignore[misc]
    Connection = _Connection
