"""A lock that is not let go holds up only those who need it, and they are served once it is."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from fanboard.client import Client
from fanboard_domain.ledger.records import SessionRef
from store.ledger import enrol
from store.tenants.tenants import lock_tenant
from tests.faults import await_lock_waiters, holding
from tests.groups import admitted, at_once, form_group

# More than a process has connections.
MANY = 12


@pytest.fixture
def neighbour(stack):
    with Client(stack.url, stack.new_tenant().api_key, retry_seconds=0) as client:
        yield client


@contextmanager
def stuck(stack, table, ids, act, items, waiters=1):
    """The calls wait for the whole block. Had it waited for them to give up, they would fail."""
    with ThreadPoolExecutor(len(items)) as pool:
        with holding(stack, table, *ids):
            calls = [pool.submit(act, item) for item in items]
            await_lock_waiters(stack, waiters)
            yield
            assert not any(call.done() for call in calls)
        for call in calls:
            call.result()


def assert_served(client):
    _, worker = form_group(client, 1)
    admitted(worker.share("FACT", "a.py is slow"))
    assert worker.update()


def register(client, name):
    arguments = {"ref": {"provider": "kiln", "sessionId": str(name)}}
    return client.coordination(
        {"operation": "registerSession", "requestId": str(name), "arguments": arguments}
    )


def test_an_import_holds_up_the_ledger_but_no_other_tenant_new_root_or_lease(
    stack, tenant, client, neighbour
):
    with stuck(stack, "tenants", [tenant.id], lambda n: register(client, n), range(MANY)):
        assert_served(neighbour)

        client.create_session().spawn_task("Work")
        assert client.take_work().goal == "Work"


def test_sessions_join_the_ledger_in_the_middle_of_an_import(stack, tenant, client):
    with stack.engine.begin() as importing:
        lock_tenant(importing, tenant.id)
        enrol(importing, tenant.id, SessionRef(provider="kiln", session_id="imported"), None)

        root = client.create_session(ref={"provider": "kiln", "sessionId": "new"})
        root.spawn_worker("Look")

        listed = client.coordination({"operation": "listSessions", "arguments": {}})
        assert [session["ref"]["provider"] for session in listed["items"]] == ["kiln", "fanboard"]


def test_leasing_that_waits_for_a_board_holds_up_neither_the_ledger_nor_new_roots(stack, client):
    root = client.create_session()
    root.spawn_task("Work")

    with stuck(stack, "boards", [root.id], lambda _: client.take_work(), range(MANY)):
        register(client, "one")
        client.create_session()


def test_one_held_board_holds_up_no_other_of_its_tenant(stack, client):
    root = client.create_session()

    with stuck(stack, "boards", [root.id], lambda _: root.append_event("x", {}), range(MANY)):
        assert_served(client)


# With each, how many wait for a lock at once. A bundle waits for its boards one at a time.
ON_A_BOARD = {
    "in the worker's mutations": (lambda worker: worker.worker_complete("Done"), 1),
    "in the worker's events": (lambda worker: worker.append_event("x", {}), 1),
    "in the worker's admissions": (lambda worker: admitted(worker.share("FACT", "b.py is slow")), 1),
    "in the API's updates": (lambda worker: worker.update(), 4),
    "in the API's tokens": (lambda worker: worker.create_token(), 4),
}


@pytest.mark.parametrize(("act", "waiters"), ON_A_BOARD.values(), ids=ON_A_BOARD)
def test_many_held_boards_hold_up_no_other_tenant(stack, client, neighbour, act, waiters):
    roots, workers = zip(*at_once(lambda _: form_group(client, 1), range(MANY)), strict=True)
    at_once(lambda root: admitted(root.share("FACT", "a.py is slow")), roots)

    with stuck(stack, "boards", [root.id for root in roots], act, workers, waiters=waiters):
        assert_served(neighbour)
