import pytest


@pytest.fixture
def root(client):
    return client.create_session()
