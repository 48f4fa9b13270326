"""The MCP server behind `fanboard mcp`. The SDK is slow to import, so the command loads this late."""

import asyncio
import os
from contextlib import AsyncExitStack

from mcp.server import NotificationOptions
from mcp.server.stdio import stdio_server

from fanboard.cli.ledger_access import open_ledger
from fanboard.client import AsyncClient
from fanboard.mcp_server import Door, build_server
from fanboard_domain.credentials import TOKEN_PREFIX


def serve(tenant: str | None) -> None:
    asyncio.run(_serve(tenant))


async def _serve(tenant: str | None) -> None:
    async with AsyncExitStack() as opened:
        door: Door | None = None

        async def door_of(_: object) -> Door:
            """Opened on first use, so that a service that is down now can still be reached later."""
            nonlocal door
            door = door or await _open(tenant, opened)
            return door

        server = build_server(door_of)
        async with stdio_server() as (reading, writing):
            options = server.create_initialization_options(NotificationOptions(tools_changed=True))
            await server.run(reading, writing, options)


async def _open(tenant: str | None, opened: AsyncExitStack) -> Door:
    credential = os.environ.get("FANBOARD_TOKEN") or os.environ.get("FANBOARD_API_KEY", "")
    if not credential.strip().startswith(TOKEN_PREFIX):
        ledger = opened.enter_context(open_ledger(tenant))
        return Door(lambda _, envelope: asyncio.to_thread(ledger, envelope), is_session=False)
    client = await opened.enter_async_context(AsyncClient())
    session = await client.own_session()
    return Door(
        lambda operation, arguments: client._invoke(operation, session.id, arguments), is_session=True
    )
