"""The stack that tests share, and a tenant of its own for each."""

import secrets

import pytest

from bench.stack import ROOT, Stack, Stub, Tenant, answers, bearer, clean_environment, eventually, running
from fanboard.client import Client

__all__ = [
    "ROOT",
    "Stack",
    "Stub",
    "Tenant",
    "answers",
    "bearer",
    "clean_environment",
    "eventually",
    "running",
]


@pytest.fixture(scope="session")
def shared_stack(postgres, redis_server):
    settings = {"sweep_interval_seconds": 3600, "metrics_token": secrets.token_hex(24)}
    with running(postgres.new_database(), redis_server.url, apis=2, **settings) as stack:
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
