"""`/mcp`. It keeps no state between requests, so any API process can answer any of them."""

import json
from typing import Any
from urllib.parse import unquote
from uuid import uuid4

import fastapi
import structlog
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import Receive, Scope, Send

from fanboard import __version__
from fanboard.api import problems
from fanboard.api.flows import carry_out
from fanboard.api.requests import Request
from fanboard.api.service import Service
from fanboard.mcp_server import SERVER_NAME, CallerTools
from fanboard.working_folder import FOLDER_HEADER
from fanboard_domain import operations
from fanboard_domain.arguments import MAX_BODY_BYTES
from fanboard_domain.errors import FanboardError
from fanboard_domain.operations import Operation

log = structlog.get_logger()

_Context = ServerRequestContext[Any, Any]


class McpEndpoint:
    """Every request needs a bearer credential, so no check of the Host header is needed against rebinding."""

    def __init__(self, service: Service) -> None:
        self._service = service
        server = Server(
            SERVER_NAME, version=__version__, on_list_tools=self._list_tools, on_call_tool=self._call_tool
        )
        self.sessions = StreamableHTTPSessionManager(
            server, json_response=True, stateless=True, max_request_body_size=MAX_BODY_BYTES
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            caller = await self._service.callers.identify(fastapi.Request(scope).headers.get("authorization"))
            await carry_out(self._service, Request(uuid4(), caller, operations.WHOAMI, None, {}))
        except FanboardError as error:
            await problems.refusal(error)(scope, receive, send)
        else:
            await self.sessions.asgi_app({**scope, "caller": caller}, receive, send)

    async def _list_tools(self, context: _Context, _: object) -> types.ListToolsResult:
        try:
            return types.ListToolsResult.model_validate({"tools": await self._tools(context).list_tools()})
        except FanboardError as error:
            raise MCPError(types.INTERNAL_ERROR, error.detail) from None

    async def _call_tool(self, context: _Context, call: types.CallToolRequestParams) -> types.CallToolResult:
        result = await self._tools(context).call_tool(call.name, call.arguments or {})
        return types.CallToolResult.model_validate(result)

    def _tools(self, context: _Context) -> CallerTools:
        assert context.request is not None
        caller = context.request.scope["caller"]

        async def invoke(operation: Operation[Any, Any], arguments: dict[str, Any]) -> Any:
            request = Request(uuid4(), caller, operation, caller.session_id, arguments)
            log.info("mcp", operation=operation.name, request_id=request.id)
            return json.loads((await carry_out(self._service, request)).json or "null")

        folder = unquote(context.request.headers.get(FOLDER_HEADER, ""))
        return CallerTools(invoke, is_session=caller.session_id is not None, folders=(folder,))
