"""Asking the stack's own API whether it is ready, and whether it knows a key."""

import json
import time
from collections.abc import Callable
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException

from fanboard.local.child import START_SECONDS
from fanboard.local.ports import HOST
from fanboard_domain.errors import Unavailable

_REPORT_SECONDS = 15
_OUTAGE_SECONDS = 10


def wait_until_ready(port: int, meanwhile: Callable[[], None], say: Callable[[str], None]) -> None:
    """`meanwhile` is called before each look, and ends the wait by raising.

    A worker may take minutes to load the small gate, and gives up by itself, so it gets no deadline here.
    """
    started = reported = since = time.monotonic()
    last_detail = None
    while True:
        meanwhile()
        status, detail = _ask(port, "/readyz")
        if status == HTTPStatus.OK:
            return
        now = time.monotonic()
        if detail != last_detail:
            last_detail, since = detail, now
        if "worker" not in detail and now - since > (_OUTAGE_SECONDS if status else START_SECONDS):
            raise Unavailable(
                f"The stack cannot start. {detail} Check its URL, if you set one, and the logs."
            )
        if now - reported > _REPORT_SECONDS:
            say(f"Still warming up, after {now - started:.0f} s.")
            reported = now
        time.sleep(0.1)


def knows_key(port: int, api_key: str) -> bool:
    status, detail = _ask(port, "/v1/whoami", {"Authorization": f"Bearer {api_key}"})
    if status not in (HTTPStatus.OK, HTTPStatus.UNAUTHORIZED):
        raise Unavailable(f"The stack could not check its API key: {detail}")
    return status == HTTPStatus.OK


def _ask(port: int, path: str, headers: dict[str, str] | None = None) -> tuple[int | None, str]:
    # http.client is small, and unlike urllib and httpx it ignores the environment's proxies.
    try:
        with closing(HTTPConnection(HOST, port, timeout=10)) as connection:
            connection.request("GET", path, headers=headers or {})
            response = connection.getresponse()
            body = response.read()
            return response.status, "" if response.status == HTTPStatus.OK else json.loads(body)["detail"]
    except (OSError, HTTPException, ValueError, KeyError):
        return None, "The API is not answering."
