"""Fanboard as an MCP server, for `/mcp` and for `fanboard mcp` alike.

An API key gives the ledger's one tool. A session's token gives that session's tools.
"""

import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext

from fanboard_domain import operations
from fanboard_domain.errors import FanboardError, Unavailable
from fanboard_domain.ledger.envelope import coordination_schema
from fanboard_domain.operations import TOOLS, Operation

_Context = ServerRequestContext[Any, Any]

LEDGER = types.Tool(
    name=operations.COORDINATION.name,
    description="Read or change the ledger: which session owns which unit of work, and the evidence for it.",
    input_schema=coordination_schema,
)


@dataclass(frozen=True, slots=True)
class Door:
    """One caller's way into the service. `invoke` gives decoded JSON, or None if there is nothing to give."""

    invoke: Callable[[Operation[Any, Any], dict[str, Any]], Awaitable[Any]]
    is_session: bool


def build_server(door_of: Callable[[_Context], Awaitable[Door]]) -> Server[Any]:
    async def list_tools(context: _Context, _: object) -> types.ListToolsResult:
        try:
            door = await door_of(context)
            return types.ListToolsResult(tools=await _session_tools(door) if door.is_session else [LEDGER])
        except FanboardError as error:
            raise MCPError(types.INTERNAL_ERROR, error.detail) from None

    async def call_tool(context: _Context, call: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            door = await door_of(context)
            operation = _named(door, call.name)
        except FanboardError as error:
            return refusal(error)
        try:
            result = success(await door.invoke(operation, call.arguments or {}))
        except Unavailable as error:
            return refusal(error)  # Asking for an update too would only double the wait.
        except FanboardError as error:
            result = refusal(error)
        if door.is_session:
            await _add_update(door, result)
        if operation in (operations.SPAWN_WORKER, operations.DELEGATE_TASK, operations.SPAWN_TASK):
            await context.session.send_tool_list_changed()  # A first spawn brings the board's tools.
        return result

    return Server("fanboard", version=version("fanboard"), on_list_tools=list_tools, on_call_tool=call_tool)


async def _session_tools(door: Door) -> list[types.Tool]:
    """The host's own tools are left out, since only the host can run them."""
    return [
        types.Tool(name=tool["name"], description=tool["description"], input_schema=tool["parameters"])
        for tool in (await door.invoke(operations.LIST_TOOLS, {}))["tools"]
        if tool["name"] in TOOLS
    ]


def _named(door: Door, name: str) -> Operation[Any, Any]:
    """The SDK would run a tool that it never listed. The service checks a session's own again."""
    offered = TOOLS if door.is_session else {LEDGER.name: operations.COORDINATION}
    if name not in offered:
        raise operations.no_such_tool(name)
    return offered[name]


async def _add_update(door: Door, result: types.CallToolResult) -> None:
    with suppress(FanboardError):  # A session with no board has no updates.
        if update := await door.invoke(operations.TAKE_UPDATE, {}):
            # In both forms, because some clients show the model only one.
            result.content.append(types.TextContent(text=update["content"]))
            if result.structured_content is not None:
                result.structured_content["board_update"] = update["content"]


def success(value: Any) -> types.CallToolResult:
    text = types.TextContent(text=json.dumps(value, ensure_ascii=False))
    return types.CallToolResult(content=[text], structured_content=value if isinstance(value, dict) else None)


def refusal(error: FanboardError) -> types.CallToolResult:
    problem = error.as_problem().model_dump_json(exclude_none=True)
    return types.CallToolResult(content=[types.TextContent(text=problem)], is_error=True)
