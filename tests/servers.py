"""Real PostgreSQL and Redis for tests, run the way `fanboard up` runs them."""

import pytest

from bench.stack import own_postgres, own_redis


@pytest.fixture(scope="session")
def postgres():
    """Shared by all tests. `postgres.new_database()` gives the URL of an empty database."""
    with own_postgres() as server:
        yield server


@pytest.fixture(scope="session")
def redis_server():
    with own_redis() as server:
        yield server
