"""`subscriptions/listen`, on which a client of protocol 2026-07-28 hears that its tools changed."""

import math
from contextlib import suppress
from typing import Any
from uuid import uuid4

from mcp import types
from mcp.server import ServerRequestContext
from mcp.shared.subscriptions import SUBSCRIPTION_ID_META_KEY, ToolsListChanged, event_to_notification

from fanboard.api.requests import Request
from fanboard.api.service import Service
from fanboard_domain import operations
from fanboard_domain.credentials import Caller
from fanboard_domain.errors import FanboardError

_IDLE_SECONDS = 3600


def tools_wakeup(caller: Caller) -> str:
    """Only within one process. A stream at another finds the change when it next looks."""
    return f"tools:{caller.session_id}"


async def listen(
    service: Service, context: ServerRequestContext[Any, Any], asked: types.SubscriptionsListenRequestParams
) -> types.SubscriptionsListenResult:
    """The tools change once, when a root gains its board. The stream lasts until either side stops."""
    assert context.request is not None
    caller, wanted = context.request.scope["caller"], asked.notifications.tools_list_changed or None
    meta: dict[str, Any] = {SUBSCRIPTION_ID_META_KEY: context.request_id}
    request = Request(uuid4(), caller, operations.GET_SESSION, caller.session_id, {})

    async def has_board(_last: bool) -> bool | None:
        with suppress(FanboardError):
            return await service.read(request, lambda call: call.session.is_member) or None
        return None

    async def nothing(_last: bool) -> None:
        return None

    may_change = wanted and caller.session_id and not await has_board(False)
    honoured = types.SubscriptionsAcknowledgedNotificationParams(
        notifications=types.SubscriptionFilter(tools_list_changed=wanted), _meta=meta
    )
    send = context.session.send_notification
    await send(types.SubscriptionsAcknowledgedNotification(params=honoured), context.request_id)
    if may_change and await service.wakeups.poll(tools_wakeup(caller), has_board, math.inf):
        await send(event_to_notification(ToolsListChanged(), meta), context.request_id)
    await service.wakeups.poll(tools_wakeup(caller), nothing, math.inf, recheck=_IDLE_SECONDS)
    return types.SubscriptionsListenResult(_meta=meta)
