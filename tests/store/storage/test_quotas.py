import secrets

import pytest

from fanboard.client import Client
from fanboard_domain.errors import Conflict
from fanboard_domain.operations import START_WORKER
from tests.groups import admitted, form_group, sql
from tests.stack import eventually
from tests.storage import index, operator
from tests.work import take


def test_full_tenant_adds_nothing_but_finishes_its_work_and_gets_its_answers_again(stack, tenant, client):
    root = client.create_session()
    root.spawn_task("Go")
    spawned = root.call_tool("spawn_worker", {"goal": "Go"}, request_id="once")
    artifact_id = index(client, root, "log", "once")
    client.add_schedule("yearly", [{"name": "a", "goal": "Go"}], cron="0 0 29 2 *")

    assert "quota of 1.0 KB" in operator(stack, "tenant", "set-quota", tenant.name, "1kB")

    # The other API has not yet looked at this tenant's quota, and so has no stale word of it.
    with Client(stack.urls[1], tenant.api_key) as full:
        root = full.session(root.id)
        for adding in (
            full.create_session,
            lambda: root.record("log"),
            lambda: root.spawn_task("More"),
            lambda: full.invoke(START_WORKER, root.id, {"goal": "More"}),
            lambda: index(full, root, "more", "new"),
            lambda: client.run_schedule("yearly"),
        ):
            with pytest.raises(Conflict, match=r"its quota is 1\.0 KB"):
                adding()
        assert root.call_tool("spawn_worker", {"goal": "Go"}, request_id="once") == spawned
        assert index(full, root, "log", "once") == artifact_id
        worker = take(full)
        admitted(worker.share("CLAIM", "taking a.py"))
        assert worker.worker_complete("Done").status == "done"
        root.delete()
        assert f'fanboard_quota_bytes{{tenant="{tenant.name}"}} 1000.0' in stack.metrics()


def test_flood_stops_at_the_quota_with_no_sweep(stack, tenant, client):
    operator(stack, "tenant", "set-quota", tenant.name, "100kB")
    root = client.create_session()

    with pytest.raises(Conflict, match="quota"):
        [root.record(secrets.token_hex(15_000)) for _ in range(10)]

    assert len(root.events()) == 4


def test_sweeper_measures_what_is_stored(small_stack, small):
    name = small.whoami().tenant
    operator(small_stack, "tenant", "set-quota", name, "1MB")

    form_group(small, 1)[1].record(secrets.token_hex(25_000))

    # After a slow measurement it would rest for minutes, so each look makes the next one due.
    stored = "UPDATE quotas SET measure_at = now() FROM tenants WHERE id = tenant_id AND name = :name"
    stored += " RETURNING stored_bytes"
    eventually(lambda: sql(small_stack, stored, name=name)[0][0] > 50_000)


@pytest.mark.parametrize("size", ["lots", "1,000GB", "-1", "", "1.2.3MB"])
def test_unclear_size_is_refused(stack, tenant, size):
    assert "is not a size" in operator(stack, "tenant", "set-quota", tenant.name, "--", size, status=2)
