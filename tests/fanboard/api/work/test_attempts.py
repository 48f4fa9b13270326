"""What the service lets a runner and its agent say about an attempt."""

import pytest

from fanboard.client import Client, Conflict, Forbidden, NotFound
from fanboard_domain import operations as ops
from tests.groups import sql
from tests.work import Leased, lapse_lease, tasks, told, waiting

CHECKS, LANDS = {"has_check": True}, {"has_check": True, "merge_into": "agents"}
A, B = "a" * 40, "b" * 40


@pytest.fixture
def root(client):
    return client.create_session()


@pytest.fixture
def task(root):
    queued = root.spawn_task("Mend it.", max_attempts=2)
    return lambda: tasks(root)[queued.task_id]


def amend(stack, root, columns):
    sql(stack, f"UPDATE subtasks SET {columns} WHERE board_id = :id", id=root.id)


def test_agents_word_is_a_report_and_only_a_passed_check_makes_it_done(stack, client, task):
    attempt = Leased(client, CHECKS)
    with Client(stack.url, attempt.work.token) as own:
        agent = own.own_session()
        assert agent.end("completed").status == "active"
        assert agent.worker_complete("All tests pass.", {"tests": 3}).status == "running"
        with pytest.raises(Forbidden):
            own.invoke(ops.RECORD_CHECK, agent.id, {"command": "true", "exit_status": 0})
    with pytest.raises(Conflict, match="passed"):
        attempt.finish("done")
    attempt.check(1)
    with pytest.raises(Conflict, match="passed"):
        attempt.finish("done")
    assert task().status == "running"

    attempt.check(0)
    attempt.finish("done")

    done = task()
    assert (done.status, done.checked, done.result, done.metadata) == (
        "done",
        True,
        "All tests pass.",
        {"tests": 3},
    )
    assert [check["exit_status"] for check in told(attempt.session, "task.check")] == [1, 0]


def test_work_goes_only_to_a_runner_that_can_check_it_and_land_it(stack, client, root, task):
    amend(stack, root, "needs_check = true, merge_into = 'agents'")

    for unable in None, {}, CHECKS, {"merge_into": "agents"}, LANDS | {"merge_into": "main"}:
        assert client.take_work(runner=unable) is None
    assert client.take_work(runner=LANDS)


def test_higher_priority_is_leased_first(stack, client, root):
    queued = [root.spawn_task(goal).task_id for goal in "abc"]
    sql(stack, "UPDATE subtasks SET priority = 5 WHERE id = :id", id=queued[2])
    sql(stack, "UPDATE subtasks SET priority = -1 WHERE id = :id", id=queued[0])

    assert [client.take_work().goal for _ in queued] == ["c", "b", "a"]


def test_failure_backs_off_and_the_last_one_fails_the_task(stack, client, root, task):
    amend(stack, root, "max_attempts = 3")
    waits = []
    for _ in range(3):
        waits.append(Leased(client, CHECKS).finish("failed", backoff_seconds=100)["retry_in_seconds"])
        assert client.take_work(runner=CHECKS) is None
        amend(stack, root, "available_at = created_at")

    assert waits == [100, 200, None]
    assert (task().status, task().checked) == ("failed", False)


def test_postponing_uses_no_attempt_until_it_has_gone_on_too_long(stack, client, root, task):
    for wait in 200, 300, 300:
        finished = Leased(client, {}).finish("postponed", backoff_seconds=200, max_wait_seconds=3600)
        assert (finished["retry_in_seconds"], task().status, task().attempts) == (wait, "ready", 0)
        amend(stack, root, "available_at = created_at")
    amend(stack, root, "postponed_since = postponed_since - interval '1 hour'")

    Leased(client, {}).finish("postponed", "Over quota.", max_wait_seconds=3600)

    assert task().status == "failed"
    assert task().reason.endswith("past the limit. Over quota.")


def test_cost_and_output_are_kept_after_the_agent_has_ended_its_attempt(client, task):
    attempt = Leased(client, {})
    attempt.session.worker_complete("Mine.")

    assert attempt.finish("failed", log="bye", usage={"tokens": 7})["ending"] is None

    assert (task().status, task().checked) == ("done", False)
    assert attempt.say(ops.GET_ATTEMPT)["usage"] == {"tokens": 7, "cost": None}
    assert told(attempt.session, "task.log") == [{"content": "bye"}]


def test_session_that_no_runner_leased_has_no_record(client, task):
    with pytest.raises(NotFound):
        Leased(client, None).finish("done")


def test_leave_to_land_needs_a_live_lease_and_the_commit_that_passed(stack, client, task):
    attempt = Leased(client, LANDS)
    attempt.check(0, A)
    with pytest.raises(Conflict, match="leave to land"):
        attempt.finish("done", commit=A)
    with pytest.raises(Conflict, match=f"not on {B}"):
        attempt.say(ops.START_LANDING, commit=B, summary="Mended.")
    lapse_lease(stack, attempt.session)
    # The reconciler may end the attempt at any moment now.
    with pytest.raises(Conflict, match=r"has lapsed|has ended \(failed\)"):
        attempt.say(ops.START_LANDING, commit=A, summary="Mended.")


def test_landing_that_was_never_confirmed_is_put_to_the_next_runner(stack, client, root, task):
    amend(stack, root, "max_attempts = 1")
    first = Leased(client, LANDS)
    first.start_landing(A)
    lapse_lease(stack, first.session)

    assert client.take_work(runner=CHECKS) is None
    second = Leased(client, LANDS)
    assert second.work.unconfirmed_commit == A
    second.finish("done", commit=A)

    assert (task().status, task().commit, task().checked, task().result) == ("done", A, True, "Mended.")
    assert first.finish("done", commit=A)["ending"] is None
    assert len(told(root, "worker.complete")) == 1


def test_landing_that_did_not_happen_no_longer_keeps_the_task_from_failing(stack, client, root, task):
    amend(stack, root, "max_attempts = 1")
    attempt = Leased(client, LANDS)
    attempt.start_landing(A)

    attempt.say(ops.LEAVE_QUEUE)
    attempt.finish("failed")

    assert task().status == "failed"


def test_work_that_landed_as_it_was_cancelled_is_done(client, root, task):
    attempt = Leased(client, LANDS)
    attempt.start_landing(A)
    root.cancel_task(task().task_id)

    attempt.finish("done", commit=A)

    assert (task().status, task().commit) == ("done", A)


def test_killed_runner_does_not_fail_a_jobs_task_unless_it_keeps_happening(stack, client, root, task):
    amend(stack, root, "is_of_a_job = true, max_attempts = 1")
    for number in 1, 2, 3, 4:
        attempt = Leased(client, CHECKS)
        assert attempt.work.attempt == number
        lapse_lease(stack, attempt.session)

    assert client.take_work(runner=CHECKS) is None
    assert task().status == "failed"


def test_attempt_in_the_queue_hears_when_the_one_ahead_has_a_candidate_or_leaves(client, root):
    first, second = (root.spawn_task(goal) and Leased(client, LANDS) for goal in "ab")
    ahead = str(first.session.id)
    assert first.queue("a.py") == {"queued": True, "ahead": None, "candidate": None}
    assert second.queue("b.py") == {"queued": True, "ahead": ahead, "candidate": None}

    with waiting(second.say, ops.WATCH_QUEUE, ahead=ahead, wait_seconds=25) as news:
        first.queue("a.py", candidate=A)
        assert news.result()["candidate"] == A
    with waiting(second.say, ops.WATCH_QUEUE, ahead=ahead, candidate=A, wait_seconds=25) as news:
        first.finish("failed")
        assert news.result()["ahead"] is None


def test_conflict_uses_no_attempt_and_reserves_its_paths_for_the_next(client, root):
    early, one, two, late = (root.spawn_task(goal) and Leased(client, LANDS) for goal in "abcd")
    early.queue("CHANGES")
    for loser in one, two:
        loser.finish("conflict", conflicts=["CHANGES"])

    again = Leased(client, LANDS)

    assert (again.work.goal, again.work.attempt, again.work.reserved_paths) == ("b", 1, ["CHANGES"])
    assert client.take_work(runner=LANDS) is None
    assert again.say(ops.WATCH_QUEUE)["ahead"] == str(early.session.id)
    assert late.queue("d.py", "CHANGES") == {
        "queued": False,
        "ahead": str(again.session.id),
        "candidate": None,
    }
    assert again.queue("CHANGES")["queued"]
    again.finish("failed", backoff_seconds=100)
    assert late.queue("d.py", "CHANGES")["queued"]
    assert client.take_work(runner=LANDS).goal == "c"
