"""Fanboard's MCP tools, for `/mcp` and for `fanboard mcp` alike, as the JSON that the protocol carries.

An API key gives the ledger's one tool. A session's token gives that session's tools.
"""

import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from fanboard.for_model import answer_for_model, arguments_for_model
from fanboard_domain import operations
from fanboard_domain.errors import FanboardError, Unavailable
from fanboard_domain.ledger.envelope import coordination_schema
from fanboard_domain.operations import TOOLS, Operation
from fanboard_domain.routes import no_such_tool

Json = dict[str, Any]

SERVER_NAME = "fanboard"
LEDGER: Json = {
    "name": operations.COORDINATION.name,
    "description": (
        "Read or change the ledger: which session owns which unit of work, and the evidence for it."
    ),
    "inputSchema": coordination_schema,
}
# A first spawn brings the board's tools.
SPAWNING_TOOLS = {operations.SPAWN_WORKER.name, operations.DELEGATE_TASK.name, operations.SPAWN_TASK.name}


@dataclass(frozen=True, slots=True)
class CallerTools:
    """One caller's tools. `invoke` gives decoded JSON, or None if there is nothing to give."""

    invoke: Callable[[Operation[Any, Any], Json], Awaitable[Any]]
    is_session: bool
    # The agent's working folder, under each name that is known.
    folders: tuple[str, ...] = ()

    async def list_tools(self) -> list[Json]:
        """The host's own tools are left out, since only the host can run them."""
        if not self.is_session:
            return [LEDGER]
        return [
            {"name": tool["name"], "description": tool["description"], "inputSchema": tool["parameters"]}
            for tool in (await self.invoke(operations.LIST_TOOLS, {}))["tools"]
            if tool["name"] in TOOLS
        ]

    async def call_tool(self, name: str, arguments: Json) -> Json:
        """A client may call a tool that was never listed. The service checks a session's own again."""
        offered = TOOLS if self.is_session else {LEDGER["name"]: operations.COORDINATION}
        if name not in offered:
            return refusal(no_such_tool(name))
        try:
            answer = await self.invoke(offered[name], arguments_for_model(name, arguments, *self.folders))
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
            if update := await self.invoke(operations.TAKE_UPDATE, {}):
                # In both forms, because some clients show the model only one.
                result["content"].append(_text(update["content"]))
                if "structuredContent" in result:
                    result["structuredContent"]["board_update"] = update["content"]


def success(value: Any) -> Json:
    result = {"content": [_text(json.dumps(value, ensure_ascii=False))], "isError": False}
    return result | {"structuredContent": value} if isinstance(value, dict) else result


def refusal(error: FanboardError) -> Json:
    return {"content": [_text(error.as_problem().model_dump_json(exclude_none=True))], "isError": True}


def _text(text: str) -> Json:
    return {"type": "text", "text": text}
