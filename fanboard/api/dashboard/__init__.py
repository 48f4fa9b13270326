"""The dashboard: static files that call the API with a bearer key, as any other client does."""

from pathlib import Path

from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import FileResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_STATIC = Path(__file__).parent / "static"

# Agents write what the page shows. With Trusted Types on and no policy allowed, no string can become markup.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    # File names carry no hash, so browsers must ask again or they would mix two releases.
    "Cache-Control": "no-cache",
}


def routes() -> list[BaseRoute]:
    """Every view's URL gives the same document, and the script draws the view."""
    page = [Mount("/static", StaticFiles(directory=_STATIC)), Route("/{view:path}", _document)]
    return [
        Route("/", _to_dashboard),
        Route("/ui", _to_dashboard),
        Mount("/ui", routes=page, middleware=[Middleware(_with_headers)]),
    ]


async def _document(_: Request) -> Response:
    return FileResponse(_STATIC / "index.html")


async def _to_dashboard(_: Request) -> Response:
    return RedirectResponse("/ui/")


def _with_headers(app: ASGIApp) -> ASGIApp:
    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        async def stamp(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await app(scope, receive, stamp)

    return serve
