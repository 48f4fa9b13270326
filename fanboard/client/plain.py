"""The client's core without its models, for hooks and commands that only pass JSON on."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx

from fanboard.client.endpoint import Endpoint, as_uuid
from fanboard.client.steps import run_blocking
from fanboard_domain import routes


@contextmanager
def connect(retry_seconds: float) -> Iterator[tuple[Endpoint, httpx.Client]]:
    endpoint = Endpoint(None, None, retry_seconds)
    with httpx.Client(**endpoint.http_options) as http:
        yield endpoint, http


class PlainSession:
    """Blocks, and gives plain JSON. Without an id it acts as the token's own session."""

    def __init__(self, endpoint: Endpoint, http: httpx.Client, session_id: str | None) -> None:
        self._endpoint, self._http = endpoint, http
        self.id = as_uuid(session_id or run_blocking(endpoint.own_session_id(), http))

    def ask(self, route: routes.Route, **arguments: Any) -> Any:
        return run_blocking(self._endpoint.ask(route, self.id, **arguments), self._http)

    def call_tool(self, name: str, arguments: dict[str, Any]) -> Any:
        return run_blocking(self._endpoint.exchange(routes.of_tool(name), self.id, arguments), self._http)
