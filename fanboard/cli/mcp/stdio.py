"""The tools that `fanboard mcp` serves, which depend on its credential."""

import asyncio
import signal
from contextlib import AsyncExitStack, suppress
from functools import partial
from typing import Any

from fanboard.cli.ledger.access import open_ledger
from fanboard.cli.mcp.claude_code import SharedTools
from fanboard.cli.mcp.protocol import serve_stdio
from fanboard.client import AsyncClient, AsyncSession, Busy, Unavailable
from fanboard.environment import setting
from fanboard.for_model import LONGEST_WAIT_SECONDS
from fanboard.harness.updates import PendingRequest, take_update
from fanboard.mcp_server import LEDGER, CallerTools, Json
from fanboard.working_folder import own_folders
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
                return await _take_update(self._client, self._session, self)
            return await _take_update(self._client, self._session, self)


class _OwnTools:
    """Opened on first use, so that a service that is down now can still be reached later."""

    instructions: str | None = None

    def __init__(self, tenant: str | None, opened: AsyncExitStack, *, has_hooks: bool) -> None:
        self._open = partial(_open, tenant, opened, has_hooks=has_hooks)
        self._tools: CallerTools | None = None

    async def list_tools(self) -> list[Json]:
        """Codex does not start if this fails, so the ledger's tool is listed without the service."""
        return await (await self._opened()).list_tools() if _has_token() else [LEDGER]

    async def call_tool(self, name: str, arguments: Json) -> Json:
        return await (await self._opened()).call_tool(name, arguments)

    async def _opened(self) -> CallerTools:
        if self._tools is None:
            tools = await self._open()
            self._tools = self._tools or tools  # Of two first calls, both use the earlier's.
        return self._tools


def serve(tenant: str | None, *, claude_code: bool, text_only: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Unwinding would wait for the next line of input.
    asyncio.run(_serve(tenant, claude_code, text_only))


async def _serve(tenant: str | None, claude_code: bool, text_only: bool) -> None:
    async with AsyncExitStack() as opened:
        is_shared = claude_code and not _has_token()
        tools = SharedTools() if is_shared else _OwnTools(tenant, opened, has_hooks=claude_code)
        await serve_stdio(tools, text_only=text_only)


def _has_token() -> bool:
    credential = setting("FANBOARD_TOKEN") or setting("FANBOARD_API_KEY")
    return credential.strip().startswith(TOKEN_PREFIX)


async def _open(tenant: str | None, opened: AsyncExitStack, *, has_hooks: bool) -> CallerTools:
    """Hooks bring updates to the main thread. In a result, one might reach only a subagent."""
    if not _has_token():
        ledger = opened.enter_context(open_ledger(tenant))
        return CallerTools(lambda _, envelope, __: asyncio.to_thread(ledger, envelope), is_session=False)
    client = await opened.enter_async_context(AsyncClient(retry_seconds=LONGEST_WAIT_SECONDS))
    session = await client.own_session()
    updates = _Updates(await opened.enter_async_context(AsyncClient(retry_seconds=0)), session)

    async def invoke(
        operation: Operation[Any, Any], arguments: dict[str, Any], request_id: str | None
    ) -> Any:
        if request_id:
            return await session.call_tool(operation.name, arguments, request_id=f"{request_id}-{session.id}")
        if operation is not TAKE_UPDATE:
            return await client.invoke(operation, session.id, arguments)
        update = None if has_hooks else await updates.take()
        return update.model_dump() if update else None

    return CallerTools(invoke, is_session=True, folders=own_folders())


async def _take_update(
    client: AsyncClient, session: AsyncSession, pending: PendingRequest
) -> BoardUpdate | None:
    taken = await client._run(take_update(client._endpoint, str(session.id), pending))
    return BoardUpdate.model_validate(taken) if taken else None
