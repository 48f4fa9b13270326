"""Time is moved by making a tenant's rows older."""

import json
from datetime import timedelta
from functools import partial
from uuid import UUID

import pytest
from sqlalchemy import DateTime, update

from fanboard.client import Client
from fanboard_domain.errors import NotFound, Unauthorized
from fanboard_domain.settings import Settings
from store.db import locks
from store.storage import leftovers, retention
from store.storage.ownership import owned_by, tables
from store.tenants import usage
from tests.groups import admitted, contents, sql
from tests.rolling import grounded, rolling_group
from tests.stack import eventually
from tests.storage import index, ledger, operator, pin, places_of, work_with
from tests.work import statuses, take, tasks

_UNMOVED = ("lease_expires_at", "expires_at", "next_at")


def age(stack, tenant, days):
    with stack.engine.begin() as connection:
        for table in tables():
            times = [
                column
                for column in table.c
                if isinstance(column.type, DateTime) and column.name not in _UNMOVED
            ]
            if times:
                connection.exec_driver_sql("SET LOCAL fanboard.erasing = on")
                older = {column: column - timedelta(days=days) for column in times}
                connection.execute(update(table).where(owned_by(tenant.id, table)).values(older))


@pytest.fixture
def after(stack, tenant):
    """Lets days pass for the tenant, and takes the sweeper's steps for it alone."""

    def let_pass(days):
        age(stack, tenant, days)
        with stack.engine.begin() as connection:
            txn = locks.unlocked(connection, Settings())
            for kept in (kept for kept in retention.all_set(txn) if kept.tenant_id == tenant.id):
                boards = retention.boards_to_trim(tenant.id, kept.sessions, txn, UUID(int=0))
                trims = [partial(retention.trim_board, board_id, kept.sessions) for board_id in boards]
                for step in (*trims, *dict(leftovers.steps(kept)).values()):
                    while step(txn):
                        pass

    return let_pass


def keep(stack, tenant, *periods):
    operator(stack, "tenant", "set-retention", tenant.name, *periods)


def test_nothing_goes_until_a_retention_is_set_and_then_all_but_the_bill(
    stack, tenant, client, judge, text, after
):
    def stored():
        sizes = json.loads(operator(stack, "tenant", "usage", tenant.name, "--json"))["tables"]
        with stack.engine.connect() as connection:
            return {table for table, size in sizes.items() if size}, usage.totals(connection, tenant.id)

    sessions = work_with(client, text)
    tables_before, bill = stored()
    after(400)
    keep(stack, tenant, "500d")
    after(1)
    assert stored() == (tables_before, bill)

    keep(stack, tenant, "30d")
    after(1)

    assert stored() == ({"tenants", "credentials", "model_usage", "mutation_replies"}, bill)
    # Every sweep purges replies, whatever the retention.
    assert places_of(stack, text) == {"mutation_replies.reply"}
    assert places_of(stack, sessions[-3].id) <= {"mutation_replies.reply"}


def test_root_that_never_ends_loses_only_what_is_old(stack, tenant, client, after):
    keep(stack, tenant, "30d")
    root, old, lasting = rolling_group(client, "Old", "Lasting")
    grounded(old, "old.py is slow")
    token, evidence = old.create_token(), lasting.record("new.py is slow")
    old.worker_complete("Done")
    root.update()
    parent = root.spawn_task("Parent", max_attempts=1).task_id
    held = root.spawn_task("Held", parents=[parent]).task_id
    root.cancel_task(parent)
    after(20)
    note_id = admitted(lasting.share("FACT", "new.py is slow", ref=evidence))

    after(20)

    assert (contents(root), root.search("old.py"), root.events()) == (["new.py is slow"], [], [])
    assert root.expand_note(note_id).detail == "new.py is slow"
    assert tasks(root).keys() == {lasting.id, parent, held}
    assert "new.py" in root.update().content
    with Client(stack.url, token) as holder, pytest.raises(Unauthorized):
        holder.whoami()
    after(40)
    with pytest.raises(NotFound):
        root.get()


def test_work_that_someone_awaits_is_kept_whole_however_old(stack, tenant, client, after):
    keep(stack, tenant, "1d")
    jobs = [client.create_job([{"name": name, "goal": "Go"} for name in "ab"]) for _ in range(3)]
    for job in jobs:
        take(client, group_id=job.id).worker_complete("Done")
    take(client, group_id=jobs[1].id)
    take(client, group_id=jobs[2].id).worker_block("Which one?")
    coordinator = client.create_session()
    coordinator.command("/mission Win Rubric: won")

    after(400)

    assert [statuses(job) for job in jobs] == [["done", "ready"], ["done", "running"], ["done", "blocked"]]
    assert all(job.events(type="worker.complete") for job in jobs)
    assert coordinator.mission().status == "active"


def test_ledger_loses_only_unpinned_artifacts_and_only_when_told_to(stack, tenant, client, text, after):
    root = client.create_session()
    pinned, loose = index(client, root, "pinned", "1"), index(client, root, text, "2")
    pin(client, root, pinned, "Keep")
    keep(stack, tenant, "1d")
    after(400)
    assert ledger(client, "getArtifact", id=loose)["text"] == text

    keep(stack, tenant, "1d", "--artifacts", "90d")
    after(1)

    assert places_of(stack, text) == {"mutation_replies.reply"}
    assert [found["id"] for found in ledger(client, "searchArtifacts")["items"]] == [pinned]
    assert ledger(client, "getUnit", id="unit")["title"] == "Keep"
    assert "sessions kept for 1d, artifacts kept for 90d" in operator(stack, "tenant", "list")


def test_beat_has_the_sweeper_apply_a_retention(small_stack, small):
    root = small.create_session()

    operator(small_stack, "tenant", "set-retention", small.whoami().tenant, "0.1s")

    eventually(lambda: not sql(small_stack, "SELECT FROM boards WHERE id = :id", id=root.id))
