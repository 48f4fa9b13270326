"""Where the service is, and how one operation is sent to it and safely repeated."""

import json
import random
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from uuid import UUID, uuid4

import httpx

from fanboard.client.steps import Steps
from fanboard.environment import setting
from fanboard.home import connection_file
from fanboard_domain.errors import FanboardError, Invalid, Unavailable, error_of
from fanboard_domain.retry_after import seconds_asked
from fanboard_domain.routes import WHOAMI, Route

# The service answers by its own deadline, which with the small gate is two minutes.
_TIMEOUT = httpx.Timeout(180, connect=5).as_dict()
_RETRIED = {429, 502, 503, 504}
# A service that this client has never reached is more likely absent than restarting.
_FIRST_CONTACT_SECONDS = 2


class Endpoint:
    def __init__(self, url: str | None, credential: str | None, retry_seconds: float) -> None:
        self.url, self._credential = _locate(url, credential)
        self._retry_seconds = retry_seconds
        self._has_been_reached = False

    @property
    def http_options(self) -> dict[str, Any]:
        """Plain HTTP needs no certificates, which are slow to load, and loopback needs no proxy."""
        address = httpx.URL(self.url)
        return {
            "verify": address.scheme == "https",
            "trust_env": address.host not in ("127.0.0.1", "localhost", "::1"),
            "limits": httpx.Limits(max_connections=None, max_keepalive_connections=100, keepalive_expiry=30),
        }

    def ask(self, route: Route, session_id: UUID | str | None = None, /, **arguments: Any) -> Steps[Any]:
        """An exchange that leaves out the arguments that are None."""
        given = {name: value for name, value in arguments.items() if value is not None}
        return self.exchange(route, None if session_id is None else as_uuid(session_id), given)

    def own_session_id(self) -> Steps[str]:
        """That of the session whose token is the credential."""
        if (session_id := (yield from self.ask(WHOAMI)).get("session_id")) is None:
            raise Invalid("An API key has no session of its own. Name a session, or set FANBOARD_TOKEN.")
        return str(session_id)

    def exchange(
        self,
        route: Route,
        session_id: UUID | None,
        arguments: Mapping[str, Any],
        request_id: str | None = None,
    ) -> Steps[Any]:
        """Gives decoded JSON, or None for a 204. Every try carries one request id, so repeats are safe.

        Patience runs from the first failure, since the first try may have been a long wait.
        """
        request = self._request(route, session_id, arguments, request_id or str(uuid4()))
        failed_at, pause = None, 0.1
        while True:
            outcome = yield request
            answered = isinstance(outcome, httpx.Response)
            self._has_been_reached |= answered
            if isinstance(outcome, httpx.Response):
                advice = outcome.headers.get("retry-after", "")
                # A 200 has the header when some notes got no verdict.
                if outcome.status_code not in _RETRIED and not (advice and outcome.is_success):
                    return self._result(outcome)
                pause = max(pause, seconds_asked(advice) or 0)
            failed_at = failed_at or time.monotonic()
            patience = self._retry_seconds
            if not self._has_been_reached:
                patience = min(patience, _FIRST_CONTACT_SECONDS)
            if time.monotonic() + pause - failed_at > patience:
                return self._result(outcome)
            yield pause * random.uniform(1, 1.25)
            pause = min(pause * 2, 4)

    def _request(
        self, route: Route, session_id: UUID | None, arguments: Mapping[str, Any], key: str
    ) -> httpx.Request:
        headers = {"Authorization": f"Bearer {self._credential}"}
        if route.queued and route.method != "GET":
            if not (key.isascii() and key.isprintable() and key == key.strip()):
                raise Invalid("A request id must be printable ASCII, with no space at either end.")
            headers["Idempotency-Key"] = key
        payload: dict[str, Any] = {
            "params": {n: value for n, value in arguments.items() if value is not None}
        }
        if route.method == "POST":
            headers["Content-Type"] = "application/json"
            # Escaped, text in other scripts takes up to three times its size. A lone surrogate stays escaped.
            body = json.dumps(arguments, default=_jsonable, ensure_ascii=False)
            payload = {"content": body.encode(errors="backslashreplace")}
        url = self.url + route.path.format(session_id=session_id)
        return httpx.Request(route.method, url, headers=headers, extensions={"timeout": _TIMEOUT}, **payload)

    def _result(self, outcome: httpx.Response | httpx.TransportError | None) -> Any:
        if not isinstance(outcome, httpx.Response):
            raise Unavailable(f"Fanboard is not answering at {self.url} ({outcome!r}).", retry_after=2)
        with suppress(ValueError):
            if outcome.is_success:
                return None if outcome.status_code == httpx.codes.NO_CONTENT else outcome.json()
            match outcome.json():
                case {"title": str(), "status": int(), "code": str(code), "detail": str(detail)} as problem:
                    raise error_of(code, detail, problem.get("retry_after"))
        kind = Unavailable if outcome.status_code in _RETRIED else FanboardError
        raise kind(f"{self.url} answered {outcome.status_code}, and not as Fanboard does.")


def _locate(url: str | None, credential: str | None) -> tuple[str, str]:
    """The local stack's key is only ever sent to the local stack."""
    url = (url or setting("FANBOARD_URL")).strip().rstrip("/")
    credential = credential or setting("FANBOARD_TOKEN") or setting("FANBOARD_API_KEY")
    if not (url and credential) and (local := _local_stack()) and url in ("", local[0]):
        url, credential = local[0], credential or local[1]
    if not url:
        raise Unavailable("No Fanboard was found. Start one with `fanboard up`, or set FANBOARD_URL.")
    if not url.startswith(("http://", "https://")):
        raise Invalid(f"Fanboard's URL must start with http:// or https://, unlike {url!r}.")
    try:
        httpx.URL(url)
    except httpx.InvalidURL as error:
        raise Invalid(f"Fanboard's URL, {url!r}, is malformed: {error}") from None
    if not (credential := credential.strip()):
        raise Invalid(f"There is no credential for {url}. Set FANBOARD_API_KEY or FANBOARD_TOKEN.")
    if not (credential.isascii() and credential.isprintable()):
        raise Invalid("The credential holds a character that no key or token has.")
    return url, credential


def _local_stack() -> tuple[str, str] | None:
    """Its URL and its key."""
    try:
        found = json.loads(connection_file().read_bytes())
    except FileNotFoundError:
        return None
    except ValueError as error:
        raise Invalid(f"{connection_file()} is damaged: Invalid JSON: {error}") from None
    match found:
        case {"url": str(url), "api_key": str(api_key)}:
            return url, api_key
    raise Invalid(f"{connection_file()} is damaged: it must give `url` and `api_key` as text.")


def as_uuid(value: UUID | str) -> UUID:
    try:
        return UUID(str(value).strip())
    except ValueError:
        raise Invalid(f"{value!r} is not a session's id, which is a UUID.") from None


def _jsonable(value: object) -> Any:
    """Only a caller that passes more than plain JSON waits for pydantic to load."""
    from pydantic_core import to_jsonable_python

    return to_jsonable_python(value)
