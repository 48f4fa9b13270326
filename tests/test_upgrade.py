"""One version at a time: an upgrade is stop, migrate, start, and it costs workers nothing."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import yaml
from celery import Celery

from bench.stack import own_redis
from fanboard import __version__
from fanboard.client import Client
from fanboard_domain.messages import Queue
from fanboard_domain.version import VERSION
from tasks.runtime.celery_app import _stamp, signals
from tests.groups import admitted, codes, form_group, hang_on_a_note, sql
from tests.running import fanboard
from tests.stack import ROOT, eventually, running

LEASE_SECONDS = 60


@pytest.fixture(scope="module")
def service(postgres):
    with own_redis() as redis, running(postgres.new_database(), redis.url) as stack:
        eventually(lambda: sql(stack, "SELECT 1 FROM pulse"))
        yield stack


def belongs_to(stack, version):
    sql(stack, "UPDATE fanboard_version SET version = :version", version=version)


def let_an_hour_pass(stack):
    """For a service that has stopped."""
    for table, column in {
        "pulse": "good_until",
        "sessions": "lease_expires_at",
        "notes": "expires_at",
    }.items():
        sql(stack, f"UPDATE {table} SET {column} = {column} - interval '1 hour'")


@contextmanager
def lasting_pulses(stack):
    """A busy machine can stall a service for longer than it is watched. Meanwhile a pulse lasts an hour."""
    lengthen = "BEGIN NEW.good_until = NEW.good_until + interval '1 hour'; RETURN NEW; END"
    sql(stack, f"CREATE FUNCTION lasting() RETURNS trigger LANGUAGE plpgsql AS $${lengthen}$$")
    try:
        sql(stack, "CREATE TRIGGER lasting BEFORE UPDATE ON pulse FOR EACH ROW EXECUTE FUNCTION lasting()")
        eventually(lambda: sql(stack, "SELECT 1 FROM pulse WHERE good_until > now() + interval '1 minute'"))
        yield
    finally:
        sql(stack, "DROP FUNCTION lasting CASCADE")


def send_as(stack, version):
    """A sweep, as beat of that version would send it."""
    signals.before_task_publish.disconnect(_stamp)
    try:
        with Celery(broker=stack.redis_url, set_as_current=False) as sender:
            sender.send_task(
                "tasks.sweep", kwargs=version and {"version": version}, queue=Queue.MUTATIONS.value
            )
    finally:
        signals.before_task_publish.connect(_stamp)


def test_package_chart_and_changelog_give_one_version():
    chart = yaml.safe_load((ROOT / "charts" / "fanboard" / "Chart.yaml").read_text())

    assert VERSION == __version__ == chart["version"] == chart["appVersion"]
    assert (ROOT / "CHANGELOG.md").read_text().split("\n## ")[1].startswith(f"{VERSION}\n")


def test_upgrade_that_outlasts_a_lease_uses_up_no_lease_claim_or_attempt(service):
    parts = [*service.apis, *service.workers, *service.beats]
    with (
        Client(service.url, service.new_tenant().api_key, retry_seconds=150) as client,
        ThreadPoolExecutor() as pool,
    ):
        root = client.create_session()
        root.spawn_task("Work", max_attempts=1)
        worker = client.session(client.take_work(lease_seconds=LEASE_SECONDS).session_id)
        claim = admitted(worker.share("CLAIM", "Mending a.py", key="a.py", ttl_seconds=LEASE_SECONDS))

        list(pool.map(lambda part: part.stop(), parts))
        renewal = pool.submit(worker.renew_lease, LEASE_SECONDS)
        reclaimed = pool.submit(worker.share, "CLAIM", "Mending a.py", key="a.py", ttl_seconds=LEASE_SECONDS)
        belongs_to(service, "0.0.1")
        assert fanboard("migrate", database_url=service.database_url).returncode == 0
        let_an_hour_pass(service)
        for part in parts:
            part.spawn()

        assert renewal.result().session_id == worker.id
        assert reclaimed.result().renewed_claims == [claim]
        assert codes(root.share("CLAIM", "Taking a.py", key="a.py")) == ["claim_held"]
        worker.worker_complete("Done")
        assert [(task.status, task.attempts) for task in root.list_tasks().tasks] == [("done", 1)]


def test_api_that_is_stopping_vouches_for_no_time_while_it_finishes_a_request(service):
    (api,) = service.apis
    service.wait_until_ready()
    with (
        Client(service.url, service.new_tenant().api_key, retry_seconds=0) as client,
        ThreadPoolExecutor() as pool,
    ):
        root, _ = form_group(client, 1)
        sharing = hang_on_a_note(service.model, pool, root)

        stopping = pool.submit(api.stop)
        eventually(lambda: sql(service, "SELECT 1 FROM pulse WHERE good_until < now()"))
        was_unfinished = not sharing.done()
        service.model.reset()
        stopping.result()
    api.spawn()

    assert was_unfinished
    assert sharing.result().admitted


def test_migration_is_refused_while_another_version_runs_and_not_while_its_own_does(service):
    service.wait_until_ready()
    belongs_to(service, "0.0.1")
    try:
        with lasting_pulses(service):
            refused = fanboard("migrate", database_url=service.database_url)
        assert sql(service, "SELECT version FROM fanboard_version") == [("0.0.1",)]
    finally:
        belongs_to(service, VERSION)

    assert refused.returncode == 1
    assert "Stop every API, queue worker and beat" in refused.stderr
    assert fanboard("migrate", database_url=service.database_url).returncode == 0


@pytest.mark.parametrize("version", [None, "0.0.1"])
def test_worker_drops_a_task_of_another_version_and_serves_on(service, version):
    def dropped():
        return service.logs().count("A task of another version was dropped")

    before = dropped()

    send_as(service, version)

    eventually(lambda: dropped() == before + 1)
    with Client(service.url, service.new_tenant().api_key) as client:
        assert client.create_session().get().status == "active"


def test_worker_that_an_upgrade_left_behind_exits_with_the_remedy_and_cannot_start_again(service):
    (worker,), remedy = service.workers, "the database belongs to 99.0.0. Install 99.0.0 here."
    belongs_to(service, "99.0.0")
    try:
        send_as(service, "99.0.0")
        eventually(lambda: worker.pid is None)
        assert (worker.exit_code, remedy in worker.output()) == (1, True)

        worker.spawn()
        eventually(lambda: worker.pid is None)
        assert worker.exit_code == 1
        assert f"Error: This is Fanboard {VERSION}, and {remedy}" in worker.output()
    finally:
        belongs_to(service, VERSION)
        worker.kill()
        worker.spawn()
        service.wait_until_ready()
