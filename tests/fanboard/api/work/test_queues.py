"""A branch's queue, as the service keeps it."""

from uuid import uuid4

import pytest

from fanboard_domain import operations as ops
from fanboard_domain.errors import Conflict
from tests.groups import sql
from tests.work import Leased, lapse_lease

QUEUE, TERMS = "a" * 32, "b" * 32
OFFERED, LANDING = "1" * 40, "2" * 40
RUNNER = {"has_check": True, "check": "make test", "suite": "make all", "merge_into": "agents"}


def ran(command, commit, status=0):
    return {"command": command, "commit": commit, "exit_status": status}


@pytest.fixture
def load(client):
    def load(count):
        tasks = [{"name": f"t{number}", "goal": "Go", "max_attempts": 1} for number in range(count)]
        return client.create_job(tasks, check="make test", suite="make all", merge_into="agents")

    return load


@pytest.fixture
def join(client):
    def join():
        attempt = Leased(client, RUNNER)
        entry = {"paths": ["a"], "candidate": OFFERED, "queue": QUEUE, "terms": TERMS}
        attempt.say(ops.QUEUE_TO_LAND, **entry, check=ran("make test", OFFERED))
        return attempt

    return join


class Lander:
    def __init__(self, client):
        self.client, self.me = client, {"queue": QUEUE, "holder": str(uuid4())}

    def hold(self, seconds=600):
        return self.client.invoke(ops.HOLD_QUEUE, None, self.me | {"seconds": seconds})["is_held"]

    def refused(self, attempts, check=ran("make test", LANDING), suite=ran("make all", LANDING)):  # noqa: B008
        landings = [
            {"session_id": str(each.session.id), "commit": LANDING, "check": check} for each in attempts
        ]
        return self.client.invoke(ops.START_BATCH, None, self.me | {"landings": landings, "suite": suite})[
            "refused"
        ]


def test_one_lander_at_a_time_and_one_that_was_replaced_gets_no_leave(client, load, join):
    load(1)
    first, second, attempt = Lander(client), Lander(client), join()

    assert [first.hold(), second.hold(), first.hold(0), second.hold()] == [True, False, True, True]

    with pytest.raises(Conflict, match="Another runner"):
        first.refused([attempt])
    assert second.refused([attempt]) == []
    assert attempt.finish("done", commit=LANDING)["commit"] == LANDING


@pytest.mark.parametrize(
    "evidence",
    [
        {"suite": None},
        {"suite": ran("true", LANDING)},
        {"suite": ran("make all", OFFERED)},
        {"suite": ran("make all", LANDING, status=1)},
        {"check": None},
        {"check": ran("true", LANDING)},
    ],
    ids=repr,
)
def test_leave_needs_the_jobs_own_check_and_suite_on_what_lands(client, load, join, evidence):
    load(1)
    (lander := Lander(client)).hold()
    attempt = join()

    assert lander.refused([attempt], **evidence) == [str(attempt.session.id)]
    with pytest.raises(Conflict, match="has a suite"):
        attempt.start_landing(LANDING)


def test_batch_spans_jobs_and_one_lapsed_attempt_leaves_all_without_leave(client, stack, load, join):
    load(1), load(1)
    (lander := Lander(client)).hold()
    live, lapsed = join(), join()
    lapse_lease(stack, lapsed.session)

    assert lander.refused([live, lapsed]) == [str(lapsed.session.id)]
    with pytest.raises(Conflict, match="was given leave"):
        live.finish("done", commit=LANDING)


def test_changes_that_wait_count_against_no_limit_on_leases(client, stack, load, join):
    job = load(4)
    sql(stack, "UPDATE boards SET lease_limit = 1 WHERE id = :id", id=job.id)
    waiting = [join(), join()]
    Leased(client, RUNNER)

    assert (job.fanout().queued, client.take_work(runner=RUNNER)) == (2, None)
    for attempt in waiting:
        attempt.finish("failed")
    assert (job.fanout().queued, client.take_work(runner=RUNNER)) == (0, None)


def test_only_ten_conflicts_are_free(client, load):
    job = load(1)

    endings = [Leased(client, RUNNER).finish("conflict", conflicts=["a"])["ending"] for _ in range(11)]

    assert endings == [*["conflict"] * 10, "failed"]
    assert job.all_tasks()[0].status == "failed"
