"""Just enough of an HTTP client to post notes. A full one takes a sixth of the cores that it measures."""

import asyncio
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import httptools


@dataclass(frozen=True, slots=True)
class HttpResponse:
    status: int
    retry_after: int
    body: Any


class _Connection(asyncio.Protocol):
    """One kept-alive connection. The `on_` methods are the parser's callbacks."""

    transport: asyncio.Transport

    def __init__(self) -> None:
        self._parser = httptools.HttpResponseParser(self)
        self._answer: asyncio.Future[HttpResponse] | None = None

    def ask(self, request: str) -> asyncio.Future[HttpResponse]:
        self._answer, self._retry_after, self._body = asyncio.Future(), 0, b""
        self.transport.write(request.encode())
        return self._answer

    def data_received(self, data: bytes) -> None:
        self._parser.feed_data(data)

    def connection_lost(self, error: Exception | None) -> None:
        if self._answer and not self._answer.done():
            self._answer.set_exception(error or ConnectionResetError("The API hung up."))

    def on_header(self, name: bytes, value: bytes) -> None:
        if name == b"retry-after":
            self._retry_after = int(value)

    def on_body(self, chunk: bytes) -> None:
        self._body += chunk

    def on_message_complete(self) -> None:
        assert self._answer is not None
        body = json.loads(self._body or b"null")
        self._answer.set_result(HttpResponse(self._parser.get_status_code(), self._retry_after, body))


class ConnectionPool:
    """Connections to one server: as many as there are requests at once."""

    def __init__(self, url: str) -> None:
        server = urlsplit(url)
        self._host, self._port = server.hostname or "", server.port or 80
        self._idle: list[_Connection] = []

    async def post(self, path: str, headers: Mapping[str, str], body: object) -> HttpResponse:
        text = json.dumps(body)
        fields = {"Host": self._host, "Content-Type": "application/json", **headers}
        head = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
        connection = await self._take()
        answer = await connection.ask(
            f"POST {path} HTTP/1.1\r\n{head}Content-Length: {len(text)}\r\n\r\n{text}"
        )
        self._idle.append(connection)
        return answer

    def close(self) -> None:
        for connection in self._idle:
            connection.transport.close()

    async def _take(self) -> _Connection:
        while self._idle:
            if not (connection := self._idle.pop()).transport.is_closing():
                return connection
        connect = asyncio.get_running_loop().create_connection
        transport, connection = await connect(_Connection, self._host, self._port)
        connection.transport = transport
        return connection
