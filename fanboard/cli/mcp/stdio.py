"""The MCP server behind `fanboard mcp`. The SDK is slow to import, so the command loads this late."""

import asyncio
import os
from contextlib import AsyncExitStack, suppress
from typing import Any

from mcp.server import NotificationOptions
from mcp.server.stdio import stdio_server

from fanboard.cli.ledger.access import open_ledger
from fanboard.cli.mcp.claude_code import build_shared_server
from fanboard.client import AsyncClient, AsyncSession, Busy, Unavailable
from fanboard.harness.updates import take_update
from fanboard.mcp_server import Door, build_server
from fanboard_domain.board.sharing import BoardUpdate
from fanboard_domain.credentials import TOKEN_PREFIX
from fanboard_domain.operations import TAKE_UPDATE, Operation


class _Updates:
    def __init__(self, client: AsyncClient, session: AsyncSession) -> None:
        self._client, self._session, self._one_at_a_time = client, client.session(session.id), asyncio.Lock()
        self.after: int | None = None

    async def take(self) -> BoardUpdate | None:
        """If the second try fails too, the update comes with a later result."""
        async with self._one_at_a_time:
            with suppress(Busy, Unavailable):
                return await take_update(self._client, self._session, self)
            return await take_update(self._client, self._session, self)


def serve(tenant: str | None, *, claude_code: bool) -> None:
    asyncio.run(_serve(tenant, claude_code))


async def _serve(tenant: str | None, claude_code: bool) -> None:
    async with AsyncExitStack() as opened:
        door: Door | None = None

        async def door_of(_: object) -> Door:
            """Opened on first use, so that a service that is down now can still be reached later."""
            nonlocal door
            door = door or await _open(tenant, opened, has_hooks=claude_code)
            return door

        server = build_shared_server() if claude_code and not _has_token() else build_server(door_of)
        async with stdio_server() as (reading, writing):
            options = server.create_initialization_options(NotificationOptions(tools_changed=True))
            await server.run(reading, writing, options)


def _has_token() -> bool:
    credential = os.environ.get("FANBOARD_TOKEN") or os.environ.get("FANBOARD_API_KEY", "")
    return credential.strip().startswith(TOKEN_PREFIX)


async def _open(tenant: str | None, opened: AsyncExitStack, *, has_hooks: bool) -> Door:
    """Hooks bring updates to the main thread. In a result, one might reach only a subagent."""
    if not _has_token():
        ledger = opened.enter_context(open_ledger(tenant))
        return Door(lambda _, envelope: asyncio.to_thread(ledger, envelope), is_session=False)
    client = await opened.enter_async_context(AsyncClient())
    session = await client.own_session()
    updates = _Updates(await opened.enter_async_context(AsyncClient(retry_seconds=0)), session)

    async def invoke(operation: Operation[Any, Any], arguments: dict[str, Any]) -> Any:
        if operation is not TAKE_UPDATE:
            return await client._invoke(operation, session.id, arguments)
        update = None if has_hooks else await updates.take()
        return update.model_dump() if update else None

    return Door(invoke, is_session=True)
