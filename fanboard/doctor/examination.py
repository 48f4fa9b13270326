"""The checks in order. One that depends on a part which has failed is skipped, so the cause stands out."""

import os
from collections.abc import Callable, Generator, Iterator
from functools import partial

import httpx

from fanboard.client import Client
from fanboard.client.endpoint import Endpoint
from fanboard.doctor import servers
from fanboard.doctor.findings import Finding, examine, skipped
from fanboard.environment import setting
from fanboard.home import connection_file, home
from fanboard.local import discovery
from fanboard.runner.process.bubblewrap import NoSandbox, working_bubblewrap
from fanboard_domain.errors import Invalid, Unavailable
from fanboard_domain.messages import Queue
from fanboard_domain.problems import Problem
from fanboard_domain.settings import Settings

_API_SECONDS = 12
_MODEL_SECONDS = 70
_SERVER_REMEDY = (
    "Start it, and check {variable}; characters such as @ and / in a password must be percent-encoded. "
    "For a local stack, read logs/{log}.log in its home."
)


def findings() -> Iterator[Finding]:
    yield (
        settings := examine("settings", _settings, "docs/operating/running.md lists what each part needs.")
    )
    yield _sandbox()
    if not settings.is_ok:
        return
    tenant = yield from _front()
    if _found(discovery.database_url):
        yield from _back(discovery.database_url(), discovery.redis_url(), tenant)
    else:
        yield skipped(
            "servers", "Set FANBOARD_DATABASE_URL and FANBOARD_REDIS_URL to check what is behind it."
        )


def _sandbox() -> Finding:
    if setting("FANBOARD_NO_SANDBOX").lower() not in ("", "0", "false", "no", "off"):
        return skipped("sandbox", "FANBOARD_NO_SANDBOX is set, so runners here start none.")
    try:
        return Finding("sandbox", "ok", f"{working_bubblewrap()} starts one.")
    except NoSandbox as error:
        is_a_server = bool(setting("FANBOARD_DATABASE_URL"))  # It may well run no agent.
        return Finding("sandbox", "skipped" if is_a_server else "failed", error.cause, error.cure)


def _settings() -> str:
    settings = Settings.read(os.environ)
    if settings.redis_url:
        settings.require_redis_url()
    if _found(discovery.database_url) or settings.redis_url:
        discovery.database_url()
        discovery.redis_url()
        named = settings.database_url and settings.redis_url
        return "The environment names both servers." if named else f"A local stack is running in {home()}."
    if setting("FANBOARD_URL"):
        return "The environment names an API, and no servers."
    raise Invalid(
        f"No stack is running in {home()}. Start one with `fanboard up`, "
        "or set FANBOARD_DATABASE_URL and FANBOARD_REDIS_URL, or FANBOARD_URL."
    )


def _found(find: Callable[[], str]) -> bool:
    try:
        return bool(find())
    except Invalid:
        return False


def _front() -> Generator[Finding, None, str]:
    """Returns the name of the credential's tenant, or nothing."""
    if not (setting("FANBOARD_URL") or connection_file().exists()):
        yield skipped("api", "Set FANBOARD_URL to check an API, and FANBOARD_API_KEY to check a key.")
        return ""
    tenant = ""

    def credential() -> str:
        nonlocal tenant
        with Client(retry_seconds=0) as client:
            identity = client.whoami()
        tenant = identity.tenant
        return f"It is {identity.actor}, of tenant {tenant}."

    yield (api := examine("api", partial(_ask, "/healthz"), "Start `fanboard api`, or correct FANBOARD_URL."))
    if not api.is_ok:
        yield skipped("credential", "It needs the API.")
        return ""
    remedy = "Run `fanboard doctor` with the API's own FANBOARD_DATABASE_URL and FANBOARD_REDIS_URL."
    yield examine("readiness", partial(_ask, "/readyz"), remedy)
    yield examine("credential", credential, "Set FANBOARD_API_KEY to a key from `fanboard key create ACTOR`.")
    return tenant


def _ask(path: str) -> str:
    endpoint = Endpoint(None, "unused", 0)  # These routes take no credential.
    try:
        with httpx.Client(**endpoint.http_options, timeout=_API_SECONDS) as http:
            response = http.get(endpoint.url + path)
        if response.is_success:
            return f"{endpoint.url}{path} says {response.json()['status']}."
        raise Problem.model_validate_json(response.content).as_error()
    except httpx.TransportError as error:
        raise Unavailable(f"Nothing answers at {endpoint.url} ({type(error).__name__}).") from None
    except (ValueError, LookupError):
        raise Unavailable(f"What answers at {endpoint.url} is not Fanboard's API.") from None


def _back(database_url: str, redis_url: str, tenant: str) -> Iterator[Finding]:
    seen: dict[str, Finding] = {}

    def check(name: str, needs: str, look: Callable[[], str], remedy: str, seconds: float = 15) -> Finding:
        missing = next((part for part in needs.split() if not seen[part].is_ok), None)
        seen[name] = (
            skipped(name, f"It needs {missing}.") if missing else examine(name, look, remedy, seconds)
        )
        return seen[name]

    remedy = _SERVER_REMEDY.format(variable="FANBOARD_DATABASE_URL", log="postgres")
    yield check("database", "", partial(servers.database, database_url), remedy)
    remedy = "Stop every part, install one version everywhere, run `fanboard migrate`, and start them."
    yield check("schema", "database", partial(servers.current_schema, database_url), remedy)
    remedy = _SERVER_REMEDY.format(variable="FANBOARD_REDIS_URL", log="redis")
    yield check("redis", "", partial(servers.redis, redis_url), remedy)
    for queue in Queue:
        remedy = f"Start `fanboard worker`, or one with `--queue {queue}`. If one is running, read its log."
        yield check(f"workers:{queue}", "redis", partial(servers.workers, redis_url, queue), remedy)
    remedy = "Start `fanboard beat`. If it is running, read its log and the workers'."
    yield check("beat", "schema workers:mutations", partial(servers.beat, redis_url), remedy)
    interval = Settings.read(os.environ).sweep_interval_seconds
    remedy = "Read the workers' logs. If beat has a longer FANBOARD_SWEEP_INTERVAL_SECONDS, set it here too."
    yield check("sweep", "redis", partial(servers.sweeper, redis_url, interval), remedy)
    remedy = (
        "Check the workers' FANBOARD_SUMMARY_MODEL, FANBOARD_SUMMARY_API_BASE and FANBOARD_SUMMARY_API_KEY, "
        "or the tenant's own model and cap in `fanboard tenant list`."
    )
    look = partial(servers.model, redis_url, tenant)
    yield check("model", "schema workers:verification", look, remedy, _MODEL_SECONDS)
