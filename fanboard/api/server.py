"""Running the API as a process."""

import gc
import os
import socket
import sys

import structlog
import uvicorn

import fanboard_tracing as tracing
from fanboard.api.app import create_app
from fanboard.api.service import Service
from fanboard_domain.settings import Settings
from store.db import schema

log = structlog.get_logger()


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, service: Service) -> None:
        super().__init__(config)
        self._service = service

    async def on_tick(self, counter: int) -> bool:
        """Whether to stop."""
        return await super().on_tick(counter) or self._service.has_failed

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Mutations under way are seen through. Readers are answered at once, and ask another process."""
        self._service.wakeups.drain()
        await super().shutdown(sockets)
        tracing.stop()  # Not at exit: uvicorn raises the signal again, which ends the process at once.


def serve(settings: Settings, host: str, port: int) -> None:
    tracing.start("fanboard-api", os.environ)
    service = Service(settings)
    schema.await_current(settings.require_database_url(), log.warning)
    config = uvicorn.Config(
        create_app(service),
        host=host,
        port=port,
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        ws="none",
        # Longer than common clients and proxies keep an idle connection, so none is closed under a request.
        timeout_keep_alive=75,
        timeout_graceful_shutdown=25,
    )
    gc.freeze()
    gc.set_threshold(20_000)  # Requests in flight hold thousands of objects, and no cycles worth the search.
    # A database thread holds a board's lock across several round trips, and waits for the GIL after each.
    sys.setswitchinterval(0.001)
    log.info("listening", host=host, port=port)
    _Server(config, service).run()
    if service.has_failed:
        sys.exit(1)
