"""`fanboard mcp --claude-code`. Subagents share one connection, so a hook names the speaker in each call."""

import asyncio
from typing import Any

from fanboard.client import AsyncClient
from fanboard.for_model import answer_for_model, arguments_for_model
from fanboard.harness.claude_code.joining import join
from fanboard.harness.claude_code.session_cache import SPEAKER_ARGUMENT, SessionCache, Speaker
from fanboard.home import home
from fanboard.mcp_server import LEDGER, Json, input_schema, success, take_request_id
from fanboard.working_folder import own_folders
from fanboard_domain import operations
from fanboard_domain.errors import Invalid, Unavailable
from fanboard_domain.routes import no_such_tool

_CONTACT_SECONDS = 10
_INSTRUCTIONS = (
    "Your subagents share a verified board, which forms when the first one starts or you first spawn work. "
    "Work spawned with these tools is done by `fanboard runner`, not by your subagents."
)
_SPEAKER = {"type": "object", "description": "Leave this out. A hook fills it in."}

# One list serves every speaker, and the service refuses what is not theirs. A subagent ends by stopping.
_OFFERED = {name: each for name, each in operations.TOOLS.items() if not name.startswith("worker_")}


class SharedTools:
    """Its results carry no board update, because the PostToolBatch hook brings that."""

    instructions: str | None = _INSTRUCTIONS

    async def list_tools(self) -> list[Json]:
        ours: list[Json] = [
            {
                "name": name,
                "description": each.description,
                "inputSchema": input_schema(each.as_tool.model_dump()),
            }
            for name, each in _OFFERED.items()
        ]
        return [tool | {"inputSchema": _with_speaker(tool["inputSchema"])} for tool in [*ours, LEDGER]]

    async def call_tool(self, name: str, arguments: Json) -> Json:
        return success(await _call(name, dict(arguments)))


def _with_speaker(schema: Json) -> Json:
    return schema | {"properties": schema["properties"] | {SPEAKER_ARGUMENT: _SPEAKER}}


async def _call(name: str, arguments: dict[str, Any]) -> Any:
    """Each call finds the service afresh, since a conversation may outlast a local stack."""
    if name not in (*_OFFERED, LEDGER["name"]):
        raise no_such_tool(name)
    speaker = arguments.pop(SPEAKER_ARGUMENT, None)
    async with AsyncClient(retry_seconds=_CONTACT_SECONDS) as client:
        try:
            async with asyncio.timeout(_CONTACT_SECONDS):
                if name == LEDGER["name"]:
                    await client.whoami()
                    session = None
                else:
                    joining = join(client._endpoint, SessionCache(home()), _speaker(speaker))
                    session = client.session(await client._run(joining))
        except TimeoutError:
            raise Unavailable(f"Fanboard is not answering at {client.url}. Go on without it.") from None
        if session is None:
            return await client.coordination(arguments)
        asked = arguments_for_model(name, arguments, *own_folders())
        key = take_request_id(name, asked)
        return answer_for_model(
            await session.call_tool(name, asked, request_id=key and f"{key}-{session.id}")
        )


def _speaker(given: object) -> Speaker:
    if not (isinstance(given, dict) and given.get("session_id")):
        raise Invalid("Fanboard's PreToolUse hook did not run. `fanboard setup claude-code` installs it.")
    return Speaker.of(given)
