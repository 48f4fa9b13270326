"""`/mcp`. It keeps no state between requests, so any API process can answer any of them."""

import json
import sys
from collections.abc import Mapping
from functools import partial
from typing import Any
from urllib.parse import unquote
from uuid import uuid4

import fastapi
import structlog
from mcp import MCPError, types
from mcp.server import NotificationOptions, Server, ServerRequestContext
from mcp.server.models import InitializationOptions
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

import fanboard_tracing as tracing
from fanboard import __version__
from fanboard.api import mcp_batches, problems
from fanboard.api.flows import carry_out
from fanboard.api.mcp_listening import listen, tools_wakeup
from fanboard.api.mcp_transport import Exchange, require_known_origin
from fanboard.api.requests import Request
from fanboard.api.routes import idempotency_key, read_body
from fanboard.api.service import Service
from fanboard.mcp_server import SERVER_NAME, SPAWNING_TOOLS, CallerTools, annotated, as_text, request_id_of
from fanboard.working_folder import FOLDER_HEADER
from fanboard_domain import operations
from fanboard_domain.arguments import MAX_BODY_BYTES
from fanboard_domain.errors import FanboardError
from fanboard_domain.operations import Operation

log = structlog.get_logger()

_Context = ServerRequestContext[Any, Any]


class _Server(Server[Any]):
    def create_initialization_options(self, *_: Any, **__: Any) -> InitializationOptions:
        return super().create_initialization_options(NotificationOptions(tools_changed=True))


class McpEndpoint:
    """Every request needs a bearer credential, so no check of the Host header is needed against rebinding."""

    def __init__(self, service: Service) -> None:
        self._service = service
        server = _Server(
            SERVER_NAME,
            version=__version__,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_subscriptions_listen=partial(listen, service),
        )
        # The body's limit is checked below. A batch's messages are written again, and may grow as they are.
        self.sessions = StreamableHTTPSessionManager(
            server, json_response=True, stateless=True, max_request_body_size=sys.maxsize
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        http = fastapi.Request(scope, receive)
        try:
            require_known_origin(http.headers, self._service.settings.mcp_origins)
            caller = await self._service.callers.identify(http.headers.get("authorization"))
            await carry_out(self._service, Request(uuid4(), caller, operations.WHOAMI, None, {}))
            exchange = Exchange(http.headers, send)
            known = {"caller": caller, "exchange": exchange, "key": idempotency_key(http)}
            body = await read_body(http, MAX_BODY_BYTES)
            batch = mcp_batches.batch_in(http.headers, body)
            for _ in batch[1:]:  # Each message counts against the credential's rate.
                await self._service.callers.identify(http.headers.get("authorization"))
        except ClientDisconnect:
            return
        except FanboardError as error:
            await problems.refusal(error)(scope, receive, send)
            return
        app, scope = self.sessions.asgi_app, {**scope, **known}
        if batch:
            await (await mcp_batches.answer(app, scope, receive, batch))(scope, receive, exchange.send)
        else:
            await app(scope, mcp_batches.replaying(body, receive), exchange.send)

    async def _list_tools(self, context: _Context, _: object) -> types.ListToolsResult:
        try:
            tools = await self._tools(context).list_tools()
        except FanboardError as error:
            raise MCPError(types.INTERNAL_ERROR, error.detail) from None
        return types.ListToolsResult.model_validate({"tools": [annotated(tool) for tool in tools]})

    async def _call_tool(self, context: _Context, call: types.CallToolRequestParams) -> types.CallToolResult:
        assert context.request is not None
        exchange, key = context.request.scope["exchange"], context.request.scope["key"]
        if call.name in SPAWNING_TOOLS and exchange.mcp_session:
            # A message's id is unique in its MCP session, so one that comes again was repeated on its way.
            key = key or request_id_of(exchange.mcp_session, context.request_id, call.name, call.arguments)
        result = await self._tools(context).call_tool(call.name, call.arguments or {}, key)
        if call.name in SPAWNING_TOOLS and not result["isError"]:
            exchange.tools_changed = True
            self._service.wakeups.wake([tools_wakeup(context.request.scope["caller"])])
        text_only = context.request.query_params.get("results") == "text"
        return types.CallToolResult.model_validate(as_text(result) if text_only else result)

    def _tools(self, context: _Context) -> CallerTools:
        assert context.request is not None
        caller = context.request.scope["caller"]

        async def invoke(operation: Operation[Any, Any], arguments: dict[str, Any], key: str | None) -> Any:
            # The ledger has a request id of its own.
            key = f"{key}-{caller.session_id}" if key and caller.session_id else None
            request = Request(uuid4(), caller, operation, caller.session_id, arguments, key)
            log.info("mcp", operation=operation.name, request_id=request.id)
            with tracing.request(operation.name, _trace_headers(context)) as span:
                span.describe({"fanboard.request_id": str(request.id)})
                return json.loads((await carry_out(self._service, request)).json or "null")

        folder = unquote(context.request.headers.get(FOLDER_HEADER, ""))
        return CallerTools(invoke, is_session=caller.session_id is not None, folders=(folder,))


def _trace_headers(context: _Context) -> Mapping[str, str]:
    """MCP's own place for `traceparent` is the message's `_meta`, which comes before the HTTP header."""
    assert context.request is not None
    in_message = {name: value for name, value in (context.meta or {}).items() if isinstance(value, str)}
    return in_message if "traceparent" in in_message else context.request.headers
