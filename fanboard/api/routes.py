"""A route for each operation. All of them are the same few lines."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any
from uuid import UUID, uuid4

import fastapi
import structlog
from fastapi import FastAPI, Response
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

import fanboard_tracing as tracing
from fanboard.api import problems
from fanboard.api.flows import carry_out
from fanboard.api.queue.lanes import allowance_of
from fanboard.api.requests import Answer, Request
from fanboard.api.service import Service
from fanboard_domain import operations
from fanboard_domain.errors import FanboardError, Invalid, NotFound, TooLarge
from fanboard_domain.json_text import read_json
from fanboard_domain.operations import OPERATIONS, Operation
from fanboard_domain.routes import SESSION, no_such_tool
from fanboard_domain.sessions.toolsets import Toolset

log = structlog.get_logger()

MAX_KEY_CHARS = 255
_HUNG_UP = 499
_OF_A_SESSION = re.compile(SESSION.format(session_id="(?P<session_id>[^/]+)") + "(?P<rest>.*)")

_Serve = Callable[[Service, fastapi.Request, UUID], Awaitable[Answer]]


def with_routes(app: FastAPI, service: Service) -> ASGIApp:
    """An operation is found by one look-up, and skips FastAPI's layers, which it does not need.

    `app` is given the routes too, so that it can answer 405, and serves everything else.
    """
    endpoints: dict[tuple[str, str], Callable[[fastapi.Request], Awaitable[Response]]] = {}
    for operation in OPERATIONS.values():
        endpoint = _endpoint(service, operation.name, _serving(operation))
        endpoints[operation.method, operation.path] = endpoint
        app.add_route(operation.path, endpoint, [operation.method])
    app.add_route(f"{SESSION}/tools/{{name}}", _endpoint(service, "other_tool", _other_tool), ["POST"])

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        found = _OF_A_SESSION.fullmatch(path := scope.get("path", ""))
        if endpoint := endpoints.get((scope.get("method", ""), SESSION + found["rest"] if found else path)):
            scope["path_params"] = {"session_id": found["session_id"]} if found else {}
            await (await endpoint(fastapi.Request(scope, receive)))(scope, receive, send)
        else:
            await app(scope, receive, send)

    return serve


def _endpoint(service: Service, name: str, serve: _Serve) -> Callable[[fastapi.Request], Awaitable[Response]]:
    async def endpoint(http: fastapi.Request) -> Response:
        request_id, started = uuid4(), time.monotonic()
        try:
            response = _response(await serve(service, http, request_id))
        except FanboardError as error:
            response = problems.refusal(error)
        except ClientDisconnect:
            response = Response(status_code=_HUNG_UP)
        except Exception:
            log.exception("A request failed", request_id=request_id)
            response = problems.refusal(FanboardError("The service failed. Its log has this request's id."))
        response.headers["X-Request-Id"] = shown_id = str(request_id)
        elapsed = round((time.monotonic() - started) * 1000)
        log.info("request", operation=name, status=response.status_code, ms=elapsed, request_id=shown_id)
        return response

    async def traced(http: fastapi.Request) -> Response:
        with tracing.request(name, http.headers) as span:
            response = await endpoint(http)
            status, request_id = response.status_code, response.headers["X-Request-Id"]
            span.describe({"http.response.status_code": status, "fanboard.request_id": request_id})
            if status >= 500:
                span.fail(str(status))
            return response

    return traced if tracing.is_on() else endpoint


def _serving(operation: Operation[Any, Any]) -> _Serve:
    allowance = allowance_of(operation)

    async def serve(service: Service, http: fastapi.Request, request_id: UUID) -> Answer:
        caller = await service.callers.identify(http.headers.get("authorization"), allowance)
        body = await _body(http, operation) if operation.method == "POST" else _query(http, operation)
        request = Request(request_id, caller, operation, _session_id(http), body, idempotency_key(http))
        async with _while_connected(http):
            return await carry_out(service, request)

    return serve


async def _other_tool(service: Service, http: fastapi.Request, request_id: UUID) -> Answer:
    caller, name = await service.callers.identify(http.headers.get("authorization")), http.path_params["name"]
    listing = await carry_out(
        service, Request(request_id, caller, operations.LIST_TOOLS, _session_id(http), {})
    )
    if any(tool.name == name for tool in Toolset.model_validate_json(listing.json or "").tools):
        raise Invalid(f"{name!r} is the host's own tool. The host runs it; the service does not.")
    raise no_such_tool(name)


def _response(answer: Answer) -> Response:
    if answer.json is None:
        return Response(status_code=204)
    headers = {"Retry-After": str(answer.retry_after)} if answer.retry_after else None
    return Response(answer.json, headers=headers, media_type="application/json")


async def _body(http: fastapi.Request, operation: Operation[Any, Any]) -> Any:
    body = await read_body(http, operation.max_body_bytes)
    return read_json(body) if body.strip() else {}


async def read_body(http: fastapi.Request, limit: int) -> bytes:
    too_large = TooLarge(f"The body is larger than {limit:,} bytes.")
    if int(http.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    async for chunk in http.stream():
        body += chunk
        if len(body) > limit:
            raise too_large
    return bytes(body)


def _query(http: fastapi.Request, operation: Operation[Any, Any]) -> dict[str, str]:
    known = operation.arguments.model_fields
    return {name: value for name, value in http.query_params.items() if value and name in known}


def _session_id(http: fastapi.Request) -> UUID | None:
    try:
        return UUID(http.path_params["session_id"]) if "session_id" in http.path_params else None
    except ValueError:
        raise NotFound("There is no such session. A session's id is a UUID.") from None


def idempotency_key(http: fastapi.Request) -> str | None:
    key = http.headers.get("idempotency-key")
    if key and len(key) > MAX_KEY_CHARS:
        raise Invalid(f"An Idempotency-Key holds {MAX_KEY_CHARS} characters at most.")
    return key or None


@asynccontextmanager
async def _while_connected(http: fastapi.Request) -> AsyncIterator[None]:
    """Stop if the caller hangs up, so that no update, lease or model call is spent on it."""

    async def watch() -> None:
        while (await http.receive())["type"] != "http.disconnect":
            pass
        patience.reschedule(0)

    try:
        async with asyncio.timeout(None) as patience:
            watcher = asyncio.create_task(watch())
            try:
                yield
            finally:
                watcher.cancel()
    except TimeoutError:
        raise ClientDisconnect from None
