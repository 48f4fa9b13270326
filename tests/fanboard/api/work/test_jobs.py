"""Loading a job, and the life of its root."""

import pytest

from fanboard.client import Conflict, Invalid, TooLarge
from fanboard_domain.operations import DASHBOARD_FANOUTS
from tests.groups import sql
from tests.work import take


def line(name, *after, **more):
    return {"name": name, "goal": f"Do {name}", "after": list(after), **more}


def by_name(root):
    return {task.name: task for task in root.list_tasks().tasks}


def fanouts(client, *, ended):
    return [
        fanout["group_id"] for fanout in client.invoke(DASHBOARD_FANOUTS, None, {"ended": ended})["items"]
    ]


def is_due_for_a_purge(stack, root):
    return bool(sql(stack, "SELECT 1 FROM boards WHERE id = :id AND closed_at IS NOT NULL", id=root.id))


def test_tasks_go_by_dependency_then_priority_then_line(client):
    client.create_job([line("last", "urgent", "b"), line("a"), line("b"), line("urgent", priority=5)])

    taken = []
    while work := client.take_work():
        taken.append(work.name)
        client.session(work.session_id).worker_complete("Done")

    assert taken == ["urgent", "a", "b", "last"]


def test_runner_is_given_what_the_line_says_only_if_it_can_check_and_land(client):
    task = line("a", vars={"MODULE": "it's $(billing)"}, timeout_seconds=1.5)
    client.create_job([task], needs_check=True, merge_into="agents")

    assert client.take_work() is None
    work = client.take_work(runner={"has_check": True, "merge_into": "agents"})
    assert (work.name, work.vars, work.timeout_seconds) == ("a", task["vars"], 1.5)


@pytest.mark.parametrize(
    ("last", "cause"),
    [(line("b", "c"), "tasks.1: after: no task is named 'c'"), (line("b", agent_type="x"), "task 'b'")],
)
def test_one_bad_task_loads_nothing(client, last, cause):
    with pytest.raises(Invalid, match=cause):
        client.create_job([line("a"), last])

    assert client.take_work() is None
    assert fanouts(client, ended=False) == []


def test_repeated_request_loads_one_job(client, http):
    answers = [
        http.post("/v1/jobs", json={"tasks": [line("a")]}, headers={"Idempotency-Key": "once"}).json()
        for _ in range(2)
    ]

    assert fanouts(client, ended=False) == [answers[0]["group_id"]] == [answers[1]["group_id"]]


def test_largest_job_loads_in_a_body_that_no_other_operation_takes(client):
    names = [f"t{number}" for number in range(1999)]
    root = client.create_job([line("all", *names), *(line(name, context="x" * 600) for name in names)])

    tasks = root.list_tasks().tasks
    assert [task.name for task in tasks] == [*names, "all"]
    assert tasks[-1].parents == [task.task_id for task in tasks[:-1]]
    with pytest.raises(TooLarge, match="67,108,864"):
        client.create_job([line(name, context="x" * 34_000) for name in names])


def test_job_past_the_services_limit_is_refused_with_the_setting(client):
    with pytest.raises(Conflict, match=r"holds 20000 subtasks at most.*FANBOARD_MAX_SPAWNS_PER_TREE"):
        client.create_job([line(f"t{number}") for number in range(20_001)])


def test_root_completes_with_its_last_task(stack, client):
    root = client.create_job([line("a"), line("b")])

    take(client).worker_complete("Done")
    assert root.get().status == "active"
    take(client).worker_complete("Done")

    assert root.get().status == "completed"
    assert is_due_for_a_purge(stack, root)


def test_root_ends_when_all_that_is_left_is_held_and_an_unblock_reopens_it(stack, client):
    root = client.create_job([line("c", "b"), line("b", "a"), line("a", max_attempts=1)])
    take(client).end("failed", "No.")

    tasks = by_name(root)
    assert tasks["c"].held_by == [tasks["b"].task_id]
    assert (root.get().status, fanouts(client, ended=True)) == ("failed", [str(root.id)])

    root.unblock_task(tasks["b"].task_id)

    assert (root.get().status, fanouts(client, ended=False)) == ("active", [str(root.id)])
    assert not is_due_for_a_purge(stack, root)


def test_blocked_task_keeps_the_root_open_until_it_is_cancelled(client):
    root = client.create_job([line("a"), line("b")])
    take(client).worker_block("Which file?")
    take(client).worker_complete("Done")
    assert root.get().status == "active"

    root.cancel_task(by_name(root)["a"].task_id)

    assert root.get().status == "failed"


def test_job_takes_no_task_that_could_escape_its_check(client):
    with pytest.raises(Conflict, match="only the tasks that it was loaded with"):
        client.create_job([line("a")], needs_check=True).spawn_task("More")
