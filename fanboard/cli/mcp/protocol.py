"""MCP on standard input and output, for a server that has only tools.

The official SDK serves `/mcp`, and its client tests this. It is not used here because it takes over a second
to import, and brings 30 MB of packages for HTTP and OAuth that a pipe has no use for.
"""

import asyncio
import json
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout, suppress
from typing import Any, BinaryIO, Protocol, TypeGuard

from fanboard import __version__
from fanboard.distribution import NotInstalled
from fanboard.mcp_server import (
    BATCHING_VERSION,
    SERVER_NAME,
    SPAWNING_TOOLS,
    Json,
    annotated,
    as_text,
    is_batch,
    refusal,
)
from fanboard_domain.errors import FanboardError, Invalid
from fanboard_domain.json_text import read_json

# Oldest first. A client agrees on one of these in `initialize`.
HANDSHAKE_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
# These have no handshake: every request names its version.
STATELESS_VERSIONS = ("2026-07-28",)

_PARSE_ERROR = -32700
_INVALID_REQUEST = -32600
_METHOD_NOT_FOUND = -32601
_INVALID_PARAMS = -32602
_INTERNAL_ERROR = -32603
_UNSUPPORTED_VERSION = -32022

_SERVER = {"name": SERVER_NAME, "version": __version__}
_COMPLETE = {"resultType": "complete", "_meta": {"io.modelcontextprotocol/serverInfo": _SERVER}}
_NOT_CACHED = {"cacheScope": "private", "ttlMs": 0}
# How long requests may still take once the client has closed its end.
_CLOSING_SECONDS = 2


class Tools(Protocol):
    instructions: str | None

    async def list_tools(self) -> list[Json]: ...

    async def call_tool(self, name: str, arguments: Json) -> Json: ...


class _RequestError(Exception):
    def __init__(self, code: int, message: str, **more: Any) -> None:
        self.json = {"code": code, "message": message, **more}


async def serve_stdio(tools: Tools, *, text_only: bool = False) -> None:
    """Until standard input ends. Whatever else is printed goes to standard error."""
    connection, loop = _Connection(tools, sys.stdout.buffer, text_only), asyncio.get_running_loop()
    with redirect_stdout(sys.stderr), ThreadPoolExecutor(1) as reader:
        while line := await loop.run_in_executor(reader, sys.stdin.buffer.readline):
            if line.strip():
                connection.receive(line)
        await connection.close()


class _Connection:
    """Requests run side by side, so a long wait holds up no other. One that is cancelled gets no answer."""

    def __init__(self, tools: Tools, output: BinaryIO, text_only: bool) -> None:
        self._tools, self._output, self._text_only = tools, output, text_only
        self._running: dict[asyncio.Task[Json], int | str] = {}
        self._replying: set[asyncio.Task[None]] = set()
        self._agreed: object = None

    def receive(self, line: bytes) -> None:
        try:
            message = read_json(line)
        except Invalid as error:
            self._send(_message(id=None, error=_RequestError(_PARSE_ERROR, error.detail).json))
            return
        if isinstance(message, dict) and message.get("method") == "initialize":
            # Noted here, since a batch may be read before the handshake has been answered.
            self._agreed = isinstance(params := message.get("params"), dict) and params.get("protocolVersion")
        as_batch = self._agreed == BATCHING_VERSION and is_batch(message)
        answers = [answer for each in (message if as_batch else [message]) if (answer := self._start(each))]
        replying = asyncio.create_task(self._reply(answers, as_batch=as_batch))
        self._replying.add(replying)
        replying.add_done_callback(self._replying.discard)

    async def close(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_CLOSING_SECONDS):
                await asyncio.gather(*self._replying, return_exceptions=True)

    def _start(self, message: Any) -> asyncio.Future[Json] | None:
        """Gives the answer to come, unless it is a notification or a response."""
        match message:
            case {"method": str(method), "id": request_id} if _is_id(request_id):
                task = asyncio.create_task(self._answer(request_id, method, message.get("params")))
                self._running[task] = request_id
                task.add_done_callback(self._running.pop)
                return task
            case {"method": "notifications/cancelled", "params": {"requestId": cancelled}}:
                for task, request_id in self._running.items():
                    if request_id == cancelled:
                        task.cancel()
            case {"method": str()} if "id" not in message:
                pass  # No other notification calls for anything.
            case {"id": _, "result": _} | {"id": _, "error": _}:
                pass  # This server asks nothing, and a response is never answered.
            case _:
                refused, fault = (
                    asyncio.Future[Json](),
                    _RequestError(_INVALID_REQUEST, "This is not a request."),
                )
                refused.set_result(_message(id=None, error=fault.json))
                return refused
        return None

    async def _reply(self, answers: list[asyncio.Future[Json]], *, as_batch: bool) -> None:
        """A batch is answered with one array, or with nothing if that would be empty."""
        ended = await asyncio.gather(*answers, return_exceptions=True)
        if given := [answer for answer in ended if isinstance(answer, dict)]:
            self._send(given if as_batch else given[0])

    async def _answer(self, request_id: int | str, method: str, params: object) -> Json:
        try:
            return _message(
                id=request_id, result=await self._result(method, {} if params is None else params)
            )
        except _RequestError as error:
            fault = error
        except FanboardError as error:
            fault = _RequestError(_INTERNAL_ERROR, error.detail)
        except NotInstalled as error:
            fault = _RequestError(_INTERNAL_ERROR, str(error))
        except Exception:
            traceback.print_exc()
            fault = _RequestError(_INTERNAL_ERROR, "Fanboard failed. Its standard error has the cause.")
        return _message(id=request_id, error=fault.json)

    async def _result(self, method: str, params: object) -> Json:
        match params:
            case {"_meta": {"io.modelcontextprotocol/protocolVersion": version}} if method != "initialize":
                result = await self._stateless_result(method, params, version)
                return result | _COMPLETE
            case dict():
                return await self._handshake_result(method, params)
        raise _RequestError(_INVALID_PARAMS, "params must be an object.")

    async def _handshake_result(self, method: str, params: Json) -> Json:
        match method:
            case "initialize":
                asked = params.get("protocolVersion")
                agreed = asked if asked in HANDSHAKE_VERSIONS else HANDSHAKE_VERSIONS[-1]
                return self._about(tells_of_changes=True) | {"protocolVersion": agreed, "serverInfo": _SERVER}
            case "ping":
                return {}
            case "tools/list":
                return await self._list()
            case "tools/call":
                result = await self._call(params)
                if params["name"] in SPAWNING_TOOLS:
                    self._send(_message(method="notifications/tools/list_changed"))
                return result
        raise _RequestError(_METHOD_NOT_FOUND, "Method not found", data=method)

    async def _stateless_result(self, method: str, params: Any, version: object) -> Json:
        if version not in STATELESS_VERSIONS:
            versions = {"supported": STATELESS_VERSIONS, "requested": version}
            raise _RequestError(_UNSUPPORTED_VERSION, "Unsupported protocol version", data=versions)
        match method:
            case "server/discover":
                about = self._about(tells_of_changes=False)
                return about | {"supportedVersions": STATELESS_VERSIONS} | _NOT_CACHED
            case "tools/list":
                return await self._list() | _NOT_CACHED
            case "tools/call":
                return await self._call(params)
        raise _RequestError(_METHOD_NOT_FOUND, "Method not found", data=method)

    def _about(self, *, tells_of_changes: bool) -> Json:
        about: Json = {"capabilities": {"tools": {"listChanged": tells_of_changes}}}
        return about | {"instructions": self._tools.instructions} if self._tools.instructions else about

    async def _list(self) -> Json:
        return {"tools": [annotated(tool) for tool in await self._tools.list_tools()]}

    async def _call(self, params: Json) -> Json:
        """A refusal is a result, so that the model reads it."""
        name, arguments = params.get("name"), params.get("arguments")
        if not (isinstance(name, str) and isinstance(arguments, dict | None)):
            raise _RequestError(_INVALID_PARAMS, "A call has a name, and its arguments are an object.")
        try:
            result = await self._tools.call_tool(name, arguments or {})
        except FanboardError as error:
            return refusal(error)
        return as_text(result) if self._text_only else result

    def _send(self, reply: Json | list[Json]) -> None:
        with suppress(BrokenPipeError):  # The client has gone, and standard input is about to end.
            self._output.write(json.dumps(reply).encode() + b"\n")
            self._output.flush()


def _message(**members: Any) -> Json:
    return {"jsonrpc": "2.0", **members}


def _is_id(value: object) -> TypeGuard[int | str]:
    return type(value) in (int, str)
