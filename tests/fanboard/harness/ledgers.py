"""An embedded ledger on real PostgreSQL, for the tests of capture."""

import pytest

from fanboard.coordination import Coordination
from store.db.engine import connect


@pytest.fixture(scope="module")
def ledger_url(postgres):
    return postgres.new_database()


@pytest.fixture
def new_ledger(ledger_url):
    """Make a tenant with the given name, and return its ledger."""
    engine = connect(ledger_url)
    yield lambda tenant: Coordination(engine, "tester", tenant=tenant)
    engine.dispose()
