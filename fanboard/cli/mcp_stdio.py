"""The MCP server behind `fanboard mcp`. The SDK is slow to import, so the command loads this late."""

import asyncio
import os
from contextlib import AsyncExitStack
from typing import Any

from mcp.server import NotificationOptions
from mcp.server.stdio import stdio_server

from fanboard.cli.ledger_access import open_ledger
from fanboard.cli.mcp_claude_code import build_shared_server
from fanboard.client import AsyncClient
from fanboard.mcp_server import Door, build_server
from fanboard_domain.credentials import TOKEN_PREFIX
from fanboard_domain.operations import TAKE_UPDATE, Operation


def serve(tenant: str | None, *, claude_code: bool) -> None:
    asyncio.run(_serve(tenant, claude_code))


async def _serve(tenant: str | None, claude_code: bool) -> None:
    async with AsyncExitStack() as opened:
        door: Door | None = None

        async def door_of(_: object) -> Door:
            """Opened on first use, so that a service that is down now can still be reached later."""
            nonlocal door
            door = door or await _open(tenant, opened)
            return door

        server = build_shared_server() if claude_code and not _has_token() else build_server(door_of)
        async with stdio_server() as (reading, writing):
            options = server.create_initialization_options(NotificationOptions(tools_changed=True))
            await server.run(reading, writing, options)


def _has_token() -> bool:
    credential = os.environ.get("FANBOARD_TOKEN") or os.environ.get("FANBOARD_API_KEY", "")
    return credential.strip().startswith(TOKEN_PREFIX)


async def _open(tenant: str | None, opened: AsyncExitStack) -> Door:
    if not _has_token():
        ledger = opened.enter_context(open_ledger(tenant))
        return Door(lambda _, envelope: asyncio.to_thread(ledger, envelope), is_session=False)
    client = await opened.enter_async_context(AsyncClient())
    session = await client.own_session()

    async def invoke(operation: Operation[Any, Any], arguments: dict[str, Any]) -> Any:
        if operation is not TAKE_UPDATE:
            return await client._invoke(operation, session.id, arguments)
        # A new object starts from the service's cursor, so it repeats nothing that a hook has taken.
        update = await client.session(session.id).update()
        return update.model_dump() if update else None

    return Door(invoke, is_session=True)
