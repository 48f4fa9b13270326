"""Real PostgreSQL and Redis for tests, run the way `fanboard up` runs them."""

import tempfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest

from fanboard.local.postgres import Postgres
from fanboard.local.redis import Redis


@contextmanager
def _running(kind):
    with tempfile.TemporaryDirectory(prefix="fanboard-test-") as folder:
        server = kind(Path(folder))
        try:
            server.start()
            yield server
        finally:
            server.stop()


def own_postgres():
    """A server to break: it has `url`, `pid`, `stop()`, `kill()` and `start()`, which keeps the port."""
    return _running(partial(Postgres, durable=False))


def own_redis():
    """As `own_postgres`, for Redis."""
    return _running(Redis)


@pytest.fixture(scope="session")
def postgres():
    """Shared by all tests. `postgres.new_database()` gives the URL of an empty database."""
    with own_postgres() as server:
        yield server


@pytest.fixture(scope="session")
def redis_server():
    with own_redis() as server:
        yield server
