"""What Streamable HTTP asks of a server, and the SDK leaves undone when it keeps no state."""

import json
import re
from uuid import uuid4

from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import Message, Send

from fanboard_domain.errors import Forbidden

_SESSION_HEADER = "mcp-session-id"
_STREAM = "text/event-stream"
_LOOPBACK = re.compile(r"https?://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?")
_TOOLS_CHANGED = b'{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}'


def require_known_origin(headers: Headers, allowed: str) -> None:
    """Only browsers send an Origin. `allowed` has origins with commas between."""
    if (origin := headers.get("origin")) is None:
        return
    own = [f"{scheme}://{headers.get('host')}" for scheme in ("http", "https")]
    known = {each.strip().rstrip("/").lower() for each in [*own, *allowed.split(",")]} - {""}
    if not (origin.lower() in known or _LOOPBACK.fullmatch(origin)):
        raise Forbidden("Pages of this origin may not call /mcp. FANBOARD_MCP_ORIGINS lists those that may.")


class Exchange:
    """One request's response.

    A client gets a session id, of which nothing is kept. One that sends it back speaks the whole transport,
    and so can take a notification before its answer. Any other gets plain JSON, which may be all it reads.
    """

    def __init__(self, headers: Headers, send: Send) -> None:
        self._send = send
        self._has_sessions = headers.get("mcp-protocol-version") not in MODERN_PROTOCOL_VERSIONS
        self.mcp_session = headers.get(_SESSION_HEADER) if self._has_sessions else None
        self._takes_streams = bool(self.mcp_session) and _STREAM in headers.get("accept", "")
        self._body: bytes | None = None
        self.tools_changed = False

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            if self._has_sessions and not self.mcp_session:
                headers[_SESSION_HEADER] = uuid4().hex
            if self.tools_changed and self._takes_streams and message["status"] == 200:
                headers["content-type"], self._body = _STREAM, b""
                del headers["content-length"]
        elif self._body is not None:
            self._body += message.get("body", b"")
            if message.get("more_body"):
                return
            message["body"] = b"".join(map(_event, [_TOOLS_CHANGED, *_messages_in(self._body)]))
        await self._send(message)


def _messages_in(body: bytes) -> list[bytes]:
    """The clients that send batches read only one message from an event."""
    return [json.dumps(each).encode() for each in json.loads(body)] if body.startswith(b"[") else [body]


def _event(json_line: bytes) -> bytes:
    return b"event: message\ndata: " + json_line + b"\n\n"
