import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import psutil
import pytest

from fanboard.client import Conflict
from store.db import downtime
from tests.faults import down
from tests.groups import admitted, codes, contents, sql
from tests.stack import eventually
from tests.work import statuses, take

CLAIM = "taking a.py"


@contextmanager
def frozen(child):
    process = psutil.Process(child.pid)
    process.suspend()
    try:
        yield
    finally:
        process.resume()


def working(client, root, *leases):
    for _ in leases:
        root.spawn_task("Work")
    taken = [client.take_work(group_id=root.id, lease_seconds=seconds) for seconds in leases]
    return [client.session(work.session_id) for work in taken]


def expiry(stack, worker):
    return sql(stack, "SELECT lease_expires_at FROM sessions WHERE id = :id", id=worker.id)[0][0]


def pass_time(stack, root, seconds, *, in_outage):
    """In one statement, so that the reconciler sees all of it or none."""
    sql(
        stack,
        """WITH leases AS (
               UPDATE sessions SET lease_expires_at = lease_expires_at - :gone WHERE board_id = :id
           ), claims AS (UPDATE notes SET expires_at = expires_at - :gone WHERE board_id = :id)
           UPDATE pulse SET good_until = least(good_until, now()) - :gone WHERE :in_outage""",
        id=root.id,
        gone=timedelta(seconds=seconds),
        in_outage=in_outage,
    )


@pytest.fixture
def root(small_stack, small):
    eventually(lambda: sql(small_stack, "SELECT 1 FROM pulse"))
    return small.create_session()


@pytest.mark.parametrize("part", ["postgres", "workers", "apis"])
def test_lease_is_extended_by_an_outage_of_any_part_and_by_no_more(small_stack, small, root, part):
    stack, began = small_stack, time.monotonic()
    (worker,) = working(small, root, 60)
    before, target = expiry(stack, worker), getattr(stack, part)

    with frozen(*target) if isinstance(target, list) else down(stack, target):
        # Its length is what is tested. The last pulse may arrive half a second in, and vouches for a second.
        time.sleep(2.1)
    worker.record("back")

    assert 0.5 < (expiry(stack, worker) - before).total_seconds() < time.monotonic() - began


def test_after_a_long_outage_the_live_have_lost_nothing_and_the_dead_lapse_in_their_time(
    small_stack, small, root
):
    live, finished, _dead = working(small, root, 300, 300, 300)
    claim = admitted(live.share("CLAIM", CLAIM, ttl_seconds=300))

    pass_time(small_stack, root, 3600, in_outage=True)

    assert "ttl 0s" not in root.board().render
    assert contents(root) == [CLAIM]
    assert small.take_work(group_id=root.id) is None
    assert codes(finished.share("CLAIM", CLAIM)) == ["claim_held"]
    assert live.share("CLAIM", CLAIM, ttl_seconds=900).renewed_claims == [claim]
    live.renew_lease(900)
    finished.worker_complete("Done")

    pass_time(small_stack, root, 400, in_outage=False)

    eventually(lambda: statuses(root) == ["running", "done", "ready"])


def test_lease_that_had_lapsed_before_an_outage_is_not_revived(small_stack, small, root):
    (worker,) = working(small, root, 30)

    pass_time(small_stack, root, 100, in_outage=False)
    pass_time(small_stack, root, 3600, in_outage=True)

    with pytest.raises(Conflict):
        worker.renew_lease()


def test_lease_that_is_given_after_an_outage_gets_nothing_for_it(small_stack, small, root):
    root.spawn_task("Work")
    pass_time(small_stack, root, 3600, in_outage=True)

    worker = take(small, group_id=root.id, lease_seconds=30)
    worker.record("begun")

    assert expiry(small_stack, worker) < datetime.now(UTC) + timedelta(seconds=100)


def test_pulse_that_comes_too_late_vouches_for_nothing(small_stack, root):
    with small_stack.engine.connect() as connection:  # It is rolled back.
        connection.exec_driver_sql("UPDATE pulse SET good_until = '2000-01-01'")
        downtime.record_pulse(connection, datetime.now(UTC) - timedelta(seconds=1))

        assert connection.exec_driver_sql("SELECT good_until < '2001-01-01' FROM pulse").scalar()
