"""The service as separate processes, on real servers, with the stand-in model."""

import os
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from uuid import UUID, uuid4

import httpx

from bench.fork_server import ForkedChild
from fanboard.local.child import Child, Server
from fanboard.local.ports import free_port
from fanboard.local.postgres import Postgres
from fanboard.local.redis import Redis
from fanboard_domain.board.verdicts import SummaryModel
from fanboard_domain.credentials import Role
from fanboard_domain.settings import Settings
from store.db import engine, schema
from store.tenants import credentials, models, tenants

T = TypeVar("T")
S = TypeVar("S", bound=Server)

ROOT = Path(__file__).parents[1]


def eventually(condition: Callable[[], T], seconds: float = 30) -> T:
    """Wait until `condition()` is truthy, and give its value.

    It looks less often as the wait grows, since each look takes CPU from what it waits for.
    """
    started = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - started
        assert waited < seconds, f"not true within {seconds} s"
        time.sleep(min(max(waited / 10, 0.03), 0.2))
    return value


def answers(url: str) -> bool:
    try:
        return httpx.get(url, timeout=15, verify=False, trust_env=False).is_success
    except httpx.TransportError:
        return False


def bearer(url: str, credential: str) -> httpx.Client:
    headers = {"Authorization": f"Bearer {credential}"}
    limits = httpx.Limits(max_connections=None)
    return httpx.Client(
        base_url=url, headers=headers, timeout=60, limits=limits, verify=False, trust_env=False
    )


def clean_environment() -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("FANBOARD_", "SUROGATES_", "OTEL_")) or name == "FANBOARD_NO_SANDBOX"
    }


@contextmanager
def _own(kind: Callable[[Path], S]) -> Iterator[S]:
    with tempfile.TemporaryDirectory(prefix="fanboard-server-") as folder:
        server = kind(Path(folder))
        try:
            server.start()
            yield server
        finally:
            server.stop()


def own_postgres(*, durable: bool = False) -> AbstractContextManager[Postgres]:
    """A server to break: it has `url`, `pid`, `stop()`, `kill()` and `start()`, which keeps the port."""
    return _own(partial(Postgres, durable=durable))


def own_redis() -> AbstractContextManager[Redis]:
    """As `own_postgres`, for Redis."""
    return _own(Redis)


class Stub:
    """`bench.model_stub`, as a process."""

    def __init__(self, folder: Path) -> None:
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        command = [sys.executable, "-P", "-m", "bench.model_stub", "--port", str(port)]
        self.process = Child("stub", command, folder / "stub.log", {**os.environ, "PYTHONPATH": str(ROOT)})

    def stats(self) -> Any:
        return httpx.get(f"{self.url}/stats", timeout=60, verify=False, trust_env=False).json()

    def control(self, **script: object) -> None:
        url = f"{self.url}/control"
        httpx.post(url, json=script, timeout=60, verify=False, trust_env=False).raise_for_status()

    def reset(self) -> None:
        self.control(mode="ok", latency=0, slow=None, slots=None, calls_a_second=None, retry_after=1)


@dataclass
class Tenant:
    id: UUID
    name: str
    api_key: str
    actor: str


class Stack:
    """`settings` are FANBOARD_ variables, in lower case and without the prefix.

    `apis`, `workers` and `beats` are lists of `Child`, each with `pid`, `kill()`, `stop()` and `spawn()`.
    """

    def __init__(self, folder: Path, database_url: str, redis_url: str, **settings: object) -> None:
        self.folder, self.database_url, self.redis_url = folder, database_url, redis_url
        self.model = Stub(folder)
        self.engine = engine.connect(database_url)
        self.apis: list[Child] = []
        self.workers: list[Child] = []
        self.beats: list[Child] = []
        self.urls: list[str] = []
        ours = {
            "home": folder / "home",
            "database_url": database_url,
            "redis_url": redis_url,
            "summary_model": "openai/stub",
            "summary_api_base": f"{self.model.url}/v1",
            "encryption_key": secrets.token_hex(24),
            **settings,
        }
        self.env = clean_environment() | {
            f"FANBOARD_{name.upper()}": str(value) for name, value in ours.items()
        }

    @property
    def url(self) -> str:
        return self.urls[0]

    @property
    def processes(self) -> list[Child]:
        return [*self.apis, *self.workers, *self.beats, self.model.process]

    def command(self, *arguments: str) -> str:
        """What an operator's command prints."""
        command = [sys.executable, "-P", "-m", "fanboard", *arguments]
        return subprocess.run(command, env=self.env, stdout=subprocess.PIPE, text=True, check=True).stdout

    def add_api(self) -> Child:
        port = free_port()
        self.urls.append(f"http://127.0.0.1:{port}")
        return self._add(self.apis, "api", "--port", str(port))

    def add_worker(self, *arguments: str) -> Child:
        return self._add(self.workers, "worker", *arguments)

    def add_beat(self) -> Child:
        return self._add(self.beats, "beat")

    def wait_until_ready(self) -> None:
        def ready() -> bool:
            for process in self.processes:
                if process.pid is None:
                    raise process.failure("stopped")
            return all(answers(f"{url}/readyz") for url in self.urls) and answers(f"{self.model.url}/stats")

        try:
            eventually(ready, 150)
        except AssertionError as late:
            late.add_note(self.logs()[-5000:])
            for url in self.urls:
                with suppress(httpx.TransportError):
                    late.add_note(httpx.get(f"{url}/readyz", verify=False, trust_env=False).text)
            raise

    def new_tenant(self, actor: str = "tester") -> Tenant:
        name = f"tenant-{uuid4().hex[:12]}"
        with self.engine.begin() as connection:
            tenant_id = tenants.create_tenant(connection, name)
            return Tenant(tenant_id, name, credentials.create_key(connection, tenant_id, actor), actor)

    def new_key(self, tenant: Tenant, actor: str, role: str = "admin") -> str:
        with self.engine.begin() as connection:
            return credentials.create_key(connection, tenant.id, actor, Role(role))

    def set_model(self, tenant: Tenant, model: SummaryModel) -> None:
        with self.engine.begin() as connection:
            models.set_model(connection, tenant.id, model, Settings.read(self.env).encryption_key)

    def client_env(self, credential: str) -> dict[str, str]:
        """The environment of a user's command: it knows the API, and not the servers behind it."""
        variable = "FANBOARD_TOKEN" if credential.startswith("fbs_") else "FANBOARD_API_KEY"
        return clean_environment() | {"FANBOARD_URL": self.url, variable: credential}

    def metrics(self) -> str:
        """With tenants' figures only if the stack has a `metrics_token`."""
        with bearer(self.url, self.env.get("FANBOARD_METRICS_TOKEN", "none")) as http:
            return http.get("/metrics").raise_for_status().text

    def logs(self) -> str:
        return "".join(path.read_text() for path in sorted(self.folder.glob("*.log")))

    def _add(self, kind: list[Child], name: str, *arguments: str) -> Child:
        command = [sys.executable, "-P", "-m", "fanboard", name, *arguments]
        kind.append(ForkedChild(name, command, self.folder / f"{name}{len(kind)}.log", self.env))
        kind[-1].spawn()
        return kind[-1]


@contextmanager
def running(
    database_url: str,
    redis_url: str,
    *,
    apis: int = 1,
    workers: int = 1,
    beats: int = 1,
    source: Path | None = None,
    **settings: object,
) -> Iterator[Stack]:
    with tempfile.TemporaryDirectory(prefix="fanboard-stack-") as folder:
        stack = Stack(Path(folder), database_url, redis_url, **settings)
        try:
            if source:
                stack.env["PYTHONPATH"] = str(source)
                stack.command("migrate")
            else:
                schema.migrate(stack.engine)
            stack.model.process.spawn()
            for _ in range(workers):
                stack.add_worker()
            for _ in range(apis):
                stack.add_api()
            for _ in range(beats):
                stack.add_beat()
            stack.wait_until_ready()
            yield stack
        finally:
            for process in stack.processes:
                process.kill()
            stack.engine.dispose()
