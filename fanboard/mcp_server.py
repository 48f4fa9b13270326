"""Fanboard's MCP tools, for `/mcp` and for `fanboard mcp` alike, as the JSON that the protocol carries.

An API key gives the ledger's one tool. A session's token gives that session's tools.
"""

import hashlib
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from fanboard.for_model import answer_for_model, arguments_for_model
from fanboard_domain import operations
from fanboard_domain.errors import FanboardError, Invalid, Unavailable
from fanboard_domain.ledger.envelope import coordination_schema
from fanboard_domain.operations import OPERATIONS, TOOLS, Effect, Operation
from fanboard_domain.problems import Problem
from fanboard_domain.routes import no_such_tool

Json = dict[str, Any]

# The one version of MCP in which a server must accept JSON-RPC's batches.
BATCHING_VERSION = "2025-03-26"
SERVER_NAME = "fanboard"
LEDGER: Json = {
    "name": operations.COORDINATION.name,
    "description": (
        "Read or change the ledger: which session owns which unit of work, and the evidence for it."
    ),
    "inputSchema": coordination_schema,
}
SPAWNING_TOOLS = {name for name, tool in TOOLS.items() if tool.effect is Effect.SPAWNS}

_REQUEST_ID_CHARS = 200
_REQUEST_ID = {
    "type": "string",
    "maxLength": _REQUEST_ID_CHARS,
    "description": "A new id of your choice. If the answer is lost, repeat the call with it: it spawns once.",
}


def is_batch(message: object) -> bool:
    """A batch is never empty, and the handshake must not be part of one."""
    if not (isinstance(message, list) and message):
        return False
    return not any(isinstance(each, dict) and each.get("method") == "initialize" for each in message)


@dataclass(frozen=True, slots=True)
class CallerTools:
    """One caller's tools.

    `invoke` takes arguments and perhaps a request id. It gives decoded JSON, or None if there is nothing.
    """

    invoke: Callable[[Operation[Any, Any], Json, str | None], Awaitable[Any]]
    is_session: bool
    # The agent's working folder, under each name that is known.
    folders: tuple[str, ...] = ()

    async def list_tools(self) -> list[Json]:
        """The host's own tools are left out, since only the host can run them."""
        if not self.is_session:
            return [LEDGER]
        return [
            {"name": tool["name"], "description": tool["description"], "inputSchema": input_schema(tool)}
            for tool in (await self.invoke(operations.LIST_TOOLS, {}, None))["tools"]
            if tool["name"] in TOOLS
        ]

    async def call_tool(self, name: str, arguments: Json, request_id: str | None = None) -> Json:
        """A client may call a tool that was never listed. The service checks a session's own again."""
        offered = TOOLS if self.is_session else {LEDGER["name"]: operations.COORDINATION}
        if name not in offered:
            return refusal(no_such_tool(name))
        try:
            asked = dict(arguments_for_model(name, arguments, *self.folders))
            request_id = take_request_id(name, asked) or request_id
            answer = await self.invoke(offered[name], asked, request_id)
            result = success(answer_for_model(answer) if self.is_session else answer)
        except Unavailable as error:
            return refusal(error)  # Asking for an update too would only double the wait.
        except FanboardError as error:
            result = refusal(error)
        if self.is_session:
            await self._add_update(result)
        return result

    async def _add_update(self, result: Json) -> None:
        with suppress(FanboardError):  # A session with no board has no updates.
            if update := await self.invoke(operations.TAKE_UPDATE, {}, None):
                # In both forms, because some clients show the model only one.
                result["content"].append(_text(update["content"]))
                if "structuredContent" in result:
                    result["structuredContent"]["board_update"] = update["content"]


def input_schema(tool: Json) -> Json:
    schema: Json = tool["parameters"]
    if tool["name"] not in SPAWNING_TOOLS:
        return schema
    return schema | {"properties": schema["properties"] | {"request_id": _REQUEST_ID}}


def take_request_id(tool: str, arguments: Json) -> str | None:
    """Out of a spawn's arguments, as a key that a header can carry, whatever the model wrote."""
    given = arguments.pop("request_id", None) if tool in SPAWNING_TOOLS else None
    if given in (None, ""):
        return None
    if type(given) not in (str, int) or len(str(given)) > _REQUEST_ID_CHARS:
        raise Invalid(f"request_id: must be text of up to {_REQUEST_ID_CHARS} characters.")
    return request_id_of(str(given))


def request_id_of(*parts: object) -> str:
    return f"mcp-{hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()}"


def annotated(tool: Json) -> Json:
    """Without these hints a client must take every tool for destructive, and asks its user each time."""
    name = tool["name"]
    effect = OPERATIONS[name].effect
    hints = {
        "title": name.replace("_", " ").capitalize(),
        "readOnlyHint": effect is Effect.READS,
        "destructiveHint": effect is Effect.DESTROYS,
        "idempotentHint": effect not in (Effect.ADDS, Effect.SPAWNS),
        "openWorldHint": False,
    }
    return tool | {"annotations": hints}


def as_text(result: Json) -> Json:
    """For a client that would show its model both forms. Released clients rely on having both."""
    return {name: member for name, member in result.items() if name != "structuredContent"}


def success(value: Any) -> Json:
    result = {"content": [_text(json.dumps(value, ensure_ascii=False))], "isError": False}
    return result | {"structuredContent": value} if isinstance(value, dict) else result


def refusal(error: FanboardError) -> Json:
    return {"content": [_text(Problem.of(error).model_dump_json(exclude_none=True))], "isError": True}


def _text(text: str) -> Json:
    return {"type": "text", "text": text}
