"""The service as separate processes, on real servers, with the stand-in model."""

import os
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from uuid import UUID, uuid4

import httpx
import pytest

from fanboard.client import Client
from fanboard.local.child import Child
from fanboard.local.ports import free_port
from store import credentials, engine, schema, tenants

ROOT = Path(__file__).parents[1]


def eventually(condition, seconds=30):
    """Wait until `condition()` is truthy, and give its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"not true within {seconds} s"
        time.sleep(0.03)
    return value


def answers(url):
    try:
        return httpx.get(url, timeout=15, verify=False, trust_env=False).is_success
    except httpx.TransportError:
        return False


class Stub:
    """`bench.model_stub`, as a process."""

    def __init__(self, folder):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        command = [sys.executable, "-P", "-m", "bench.model_stub", "--port", str(port)]
        self.process = Child("stub", command, folder / "stub.log", {**os.environ, "PYTHONPATH": str(ROOT)})

    def stats(self):
        return httpx.get(f"{self.url}/stats", verify=False, trust_env=False).json()

    def control(self, **script):
        httpx.post(f"{self.url}/control", json=script, verify=False, trust_env=False).raise_for_status()

    def reset(self):
        self.control(mode="ok", latency=0, slow=None, slots=None, retry_after=1)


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

    def __init__(self, folder, database_url, redis_url, **settings):
        self.folder, self.database_url, self.redis_url = folder, database_url, redis_url
        self.model = Stub(folder)
        self.engine = engine.connect(database_url)
        self.apis, self.workers, self.beats, self.urls = [], [], [], []
        ours = {
            "home": folder / "home",
            "database_url": database_url,
            "redis_url": redis_url,
            "summary_model": "openai/stub",
            "summary_api_base": f"{self.model.url}/v1",
            **settings,
        }
        self.env = clean_environment() | {
            f"FANBOARD_{name.upper()}": str(value) for name, value in ours.items()
        }

    @property
    def url(self):
        return self.urls[0]

    @property
    def processes(self):
        return [*self.apis, *self.workers, *self.beats, self.model.process]

    def add_api(self):
        port = free_port()
        self.urls.append(f"http://127.0.0.1:{port}")
        return self._add(self.apis, "api", "--port", str(port))

    def add_worker(self, *arguments):
        return self._add(self.workers, "worker", *arguments)

    def add_beat(self):
        return self._add(self.beats, "beat")

    def wait_until_ready(self):
        def ready():
            for process in self.processes:
                if process.pid is None:
                    raise process.failure("stopped")
            return all(answers(f"{url}/readyz") for url in self.urls) and answers(f"{self.model.url}/stats")

        eventually(ready, 150)

    def new_tenant(self, actor="tester"):
        name = f"tenant-{uuid4().hex[:12]}"
        with self.engine.begin() as connection:
            tenant_id = tenants.create_tenant(connection, name)
            return Tenant(tenant_id, name, credentials.create_key(connection, tenant_id, actor), actor)

    def new_key(self, tenant, actor):
        with self.engine.begin() as connection:
            return credentials.create_key(connection, tenant.id, actor)

    def client_env(self, credential):
        """The environment of a user's command: it knows the API, and not the servers behind it."""
        variable = "FANBOARD_TOKEN" if credential.startswith("fbs_") else "FANBOARD_API_KEY"
        return clean_environment() | {"FANBOARD_URL": self.url, variable: credential}

    def logs(self):
        return "".join(path.read_text() for path in sorted(self.folder.glob("*.log")))

    def _add(self, kind, name, *arguments):
        command = [sys.executable, "-P", "-m", "fanboard", name, *arguments]
        kind.append(Child(name, command, self.folder / f"{name}{len(kind)}.log", self.env))
        kind[-1].spawn()
        return kind[-1]


def clean_environment():
    return {
        name: value for name, value in os.environ.items() if not name.startswith(("FANBOARD_", "SUROGATES_"))
    }


@contextmanager
def running(database_url, redis_url, *, apis=1, workers=1, beats=1, **settings):
    with tempfile.TemporaryDirectory(prefix="fanboard-stack-") as folder:
        stack = Stack(Path(folder), database_url, redis_url, **settings)
        try:
            schema.migrate(stack.engine)
            stack.model.process.spawn()
            for count, add in ((workers, stack.add_worker), (apis, stack.add_api), (beats, stack.add_beat)):
                for _ in range(count):
                    add()
            stack.wait_until_ready()
            yield stack
        finally:
            for process in stack.processes:
                process.kill()
            stack.engine.dispose()


@pytest.fixture(scope="session")
def shared_stack(postgres, redis_server):
    with running(postgres.new_database(), redis_server.url, apis=2, sweep_interval_seconds=3600) as stack:
        yield stack


@pytest.fixture
def stack(shared_stack):
    """Two APIs, a worker and beat, shared by all tests. Each test keeps to tenants of its own."""
    yield shared_stack
    shared_stack.model.reset()


@pytest.fixture
def tenant(stack):
    return stack.new_tenant()


@pytest.fixture
def client(stack, tenant):
    """It does not retry, so a test sees what the service said."""
    with Client(stack.url, tenant.api_key, retry_seconds=0) as client:
        yield client


@pytest.fixture
def http(stack, tenant):
    with bearer(stack.url, tenant.api_key) as http:
        yield http


def bearer(url, credential):
    headers = {"Authorization": f"Bearer {credential}"}
    limits = httpx.Limits(max_connections=None)
    return httpx.Client(
        base_url=url, headers=headers, timeout=60, limits=limits, verify=False, trust_env=False
    )
