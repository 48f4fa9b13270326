"""The web application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache

from fastapi import FastAPI, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.exceptions import HTTPException
from starlette.routing import Route
from starlette.types import ASGIApp

from fanboard.api import dashboard, health, metrics, openapi, problems
from fanboard.api.mcp import McpEndpoint
from fanboard.api.routes import with_routes
from fanboard.api.service import Service
from fanboard_domain.errors import FanboardError


def create_app(service: Service) -> ASGIApp:
    mcp = McpEndpoint(service)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with service.running(), mcp.sessions.run():
            yield

    # FastAPI's own pages of documentation would load scripts from other hosts.
    app = FastAPI(
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.openapi = cache(openapi.document)  # type: ignore[method-assign]
    app.add_exception_handler(HTTPException, problems.no_route)
    # No GET: with no state there is nothing to stream, and an open stream would hold up a shutdown.
    app.router.routes.append(Route("/mcp", mcp, methods=["POST"]))
    app.router.routes.extend(dashboard.routes())

    @app.get("/healthz")
    async def alive() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/readyz", response_model=None)
    async def ready() -> dict[str, str] | Response:
        try:
            await health.require_ready(service)
        except FanboardError as error:
            return problems.refusal(error)
        return {"status": "ready"}

    @app.get("/metrics")
    async def scrape(http: Request) -> Response:
        try:
            metrics.require_token(service.settings.metrics_token, http.headers.get("authorization"))
        except FanboardError as error:
            return problems.refusal(error)
        return Response(await metrics.scrape(service), media_type=CONTENT_TYPE_LATEST)

    return with_routes(app, service)
