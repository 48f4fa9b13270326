from functools import partial
from uuid import uuid4

import pytest
from click.testing import CliRunner

from fanboard.cli import main
from fanboard.coordination import Coordination, call_coordination
from store.db.engine import connect
from tests.ledger.stories import Caller


@pytest.fixture(scope="session")
def ledger_url(postgres):
    return postgres.new_database()


@pytest.fixture(scope="session")
def ledger_engine(ledger_url):
    engine = connect(ledger_url, pool_size=4)
    yield engine
    engine.dispose()


@pytest.fixture
def tenant_name():
    return f"t-{uuid4()}"


@pytest.fixture
def core(ledger_engine, tenant_name):
    """The embedded ledger of a new tenant, under the actor of Trestle's stored requests."""
    return Coordination(ledger_engine, "portal-service", tenant=tenant_name)


@pytest.fixture
def ledger(core):
    return Caller(partial(call_coordination, core), "portal-service")


@pytest.fixture
def cli(core, ledger_url, tenant_name):
    """Run a command, in this process, on the tenant of `core`."""

    def run(*arguments, input=None):
        words = [*map(str, arguments), "--tenant", tenant_name]
        environment = {"FANBOARD_DATABASE_URL": ledger_url}
        return CliRunner().invoke(main, words, input=input, env=environment, catch_exceptions=False)

    return run
