"""`fanboard mcp --claude-code`. Subagents share one connection, so a hook names the speaker in each call."""

import asyncio
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server import Server

from fanboard.client import AsyncClient
from fanboard.harness.claude_code.joining import join
from fanboard.harness.claude_code.session_cache import SPEAKER_ARGUMENT, SessionCache, Speaker
from fanboard.home import home
from fanboard.mcp_server import LEDGER, refusal, success
from fanboard_domain import operations
from fanboard_domain.errors import FanboardError, Invalid, Unavailable

_CONTACT_SECONDS = 10
_INSTRUCTIONS = (
    "Your subagents share a verified board, which forms when the first one starts or you first spawn work. "
    "Work spawned with these tools is done by `fanboard runner`, not by your subagents."
)
_SPEAKER = {"type": "object", "description": "Leave this out. A hook fills it in."}

# One list serves every speaker, and the service refuses what is not theirs. A subagent ends by stopping.
_OFFERED = {
    tool.name: tool.model_copy(
        update={
            "input_schema": tool.input_schema
            | {"properties": tool.input_schema["properties"] | {SPEAKER_ARGUMENT: _SPEAKER}}
        }
    )
    for tool in [
        *(
            types.Tool(name=name, description=each.description, input_schema=each.as_tool.parameters)
            for name, each in operations.TOOLS.items()
            if not name.startswith("worker_")
        ),
        LEDGER,
    ]
}


def build_shared_server() -> Server[Any]:
    """Its results carry no board update, because the PostToolBatch hook brings that."""

    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=list(_OFFERED.values()))

    async def call_tool(_: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            return success(await _call(call.name, dict(call.arguments or {})))
        except FanboardError as error:
            return refusal(error)

    return Server(
        "fanboard",
        version=version("fanboard"),
        instructions=_INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


async def _call(name: str, arguments: dict[str, Any]) -> Any:
    """Each call finds the service afresh, since a conversation may outlast a local stack."""
    if name not in _OFFERED:
        raise operations.no_such_tool(name)
    speaker = arguments.pop(SPEAKER_ARGUMENT, None)
    async with AsyncClient(retry_seconds=_CONTACT_SECONDS) as client:
        try:
            async with asyncio.timeout(_CONTACT_SECONDS):
                if name == LEDGER.name:
                    await client.whoami()
                    session = None
                else:
                    session = await join(client, SessionCache(home()), _speaker(speaker))
        except TimeoutError:
            raise Unavailable(f"Fanboard is not answering at {client.url}. Go on without it.") from None
        return await (session.call_tool(name, arguments) if session else client.coordination(arguments))


def _speaker(given: object) -> Speaker:
    if not (isinstance(given, dict) and given.get("session_id")):
        raise Invalid("Fanboard's PreToolUse hook did not run. `fanboard setup claude-code` installs it.")
    return Speaker.of(given)
