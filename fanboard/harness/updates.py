"""Taking the board's updates for a session that has other takers too, such as a hook and an MCP server."""

from typing import Any, Protocol

from fanboard.client.endpoint import Endpoint
from fanboard.client.steps import Steps
from fanboard_domain import routes


class PendingRequest(Protocol):
    """`after` is the session's last update before a request whose reply never came, or None."""

    after: int | None


def take_update(endpoint: Endpoint, session_id: str, pending: PendingRequest) -> Steps[dict[str, Any] | None]:
    """`endpoint` must not repeat calls. One taker's calls must not overlap.

    A request with no `after` gets only what no one has been given, so takers never double an update. One
    with `after` is sent only to recover a lost reply.
    """
    if (after := pending.after) is None:
        if (state := (yield from endpoint.ask(routes.GET_SESSION, session_id)))["label"] is None:
            return None
        pending.after = state["last_update_id"]
    taken: dict[str, Any] | None = yield from endpoint.ask(routes.TAKE_UPDATE, session_id, after=after)
    pending.after = None
    return taken
