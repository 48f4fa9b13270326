"""Batches at `/mcp`. The SDK agrees to the version that has them, and takes only one message at a time."""

import asyncio
import json
from contextlib import suppress
from typing import Any

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope

from fanboard.mcp_server import BATCHING_VERSION, is_batch
from fanboard_domain.errors import Invalid
from fanboard_domain.json_text import read_json


def batch_in(headers: Headers, body: bytes) -> list[Any]:
    """Empty unless it is one. A client of that version sends no header, and any later one does."""
    if (
        headers.get("mcp-protocol-version", BATCHING_VERSION) == BATCHING_VERSION
        and body.lstrip()[:1] == b"["
    ):
        with suppress(Invalid):
            return list(batch) if is_batch(batch := read_json(body)) else []
    return []


def replaying(body: bytes, receive: Receive) -> Receive:
    """For an application that reads a body which has been read already."""
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


async def answer(app: ASGIApp, scope: Scope, receive: Receive, batch: list[Any]) -> Response:
    """Its messages run side by side, each with an idempotency key of its own.

    If none is accepted, as when a header is wrong, the batch is refused as its first message was.
    """

    async def one(place: int, message: object) -> Response:
        sent: list[Message] = []

        async def keep(part: Message) -> None:
            sent.append(part)

        own = {**scope, "key": scope["key"] and f"{scope['key']}-{place}"}
        await app(own, replaying(json.dumps(message).encode(), receive), keep)
        start, *parts = sent
        body = b"".join(part.get("body", b"") for part in parts)
        return Response(body, start["status"], media_type=Headers(raw=start["headers"]).get("content-type"))

    responses = await asyncio.gather(*map(one, range(len(batch)), batch))
    if all(response.status_code >= 400 for response in responses):
        return responses[0]
    answers = b",".join(response.body for response in responses if response.body)
    return (
        Response(b"[%s]" % answers, media_type="application/json") if answers else Response(status_code=202)
    )
