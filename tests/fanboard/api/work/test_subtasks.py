import pytest

from fanboard.client import Conflict, Forbidden, NotFound
from tests.groups import admitted, contents
from tests.stack import eventually
from tests.work import orchestrator, statuses, take, tasks, told, waiting


@pytest.fixture
def root(client):
    return client.create_session()


def spawn(spawner, *parents, **options):
    return spawner.spawn_task("Work", parents=parents, **options).task_id


def test_child_is_ready_in_its_last_parents_commit_and_gets_their_summaries(client, root):
    spawn(root, spawn(root), spawn(root))
    first, second = take(client), take(client)

    first.worker_complete("a.py is mended", {"lines": 3})
    assert (statuses(root), client.take_work()) == (["done", "running", "todo"], None)
    second.end("completed", "b.py is mended")
    assert statuses(root) == ["done", "done", "ready"]

    parents = take(client).worker_context().parents
    assert [(parent.summary, parent.metadata) for parent in parents] == [
        ("a.py is mended", {"lines": 3}),
        ("b.py is mended", None),
    ]


def test_child_of_a_parent_that_is_already_done_is_ready_at_once(client, root):
    parent = spawn(root)
    take(client).worker_complete("Done")

    assert root.spawn_task("Work", parents=[parent, parent]).status == "ready"


def test_parent_from_another_tree_is_not_found(client, root):
    with pytest.raises(NotFound):
        spawn(root, spawn(client.create_session()))


def test_each_of_three_attempts_is_a_new_session_on_the_same_board(client, root):
    task_id = spawn(root)
    first = take(client)
    admitted(first.share("FAIL", "pip install lxml fails: no gcc"))
    admitted(first.share("CLAIM", "installing lxml"))
    first.end("failed", "No compiler")

    second = take(client)
    assert "no gcc" in second.update().content
    assert contents(second) == ["pip install lxml fails: no gcc"]
    assert [attempt.outcome for attempt in second.worker_context().earlier_attempts] == ["No compiler"]
    second.end("failed")
    third = take(client)
    third.end("failed", "Still none")

    task = tasks(root)[task_id]
    assert len({session.get().label for session in (first, second, third)}) == 3
    assert (task.status, task.attempts, task.reason, client.take_work()) == ("failed", 3, "Still none", None)
    assert (len(told(root, "task.retrying")), len(told(root, "worker.failed"))) == (2, 1)


def test_blocking_does_not_use_an_attempt(client, root):
    task_id = spawn(root, max_attempts=1, context="Deploy it.")

    for need, answer in (("Which host?", "Use staging."), ("Which port?", "Use 8080.")):
        take(client).worker_block(need)
        blocked = tasks(root)[task_id]
        assert (blocked.status, blocked.reason, blocked.attempts) == ("blocked", need, 0)
        assert client.take_work() is None
        assert root.unblock_task(task_id, answer).status == "ready"

    worker = take(client)
    assert worker.worker_context().context == "Deploy it.\n\nUse staging.\n\nUse 8080."
    worker.worker_complete("Deployed")
    assert tasks(root)[task_id].attempts == 1


def test_hosts_worker_is_told_when_it_is_unblocked_and_goes_on(client, root):
    worker = client.session(root.spawn_worker("Deploy"))
    worker.create_token()
    admitted(worker.share("CLAIM", "deploying"))
    worker.worker_block("Which host?")
    assert contents(root) == []

    assert root.unblock_task(worker.id, "Staging").status == "running"

    assert [event["additional_context"] for event in told(worker, "task.unblocked")] == ["Staging"]
    assert worker.worker_complete("Deployed").status == "done"


@pytest.mark.parametrize("fate", ["failed", "cancelled"])
def test_task_names_the_lost_parent_that_holds_it_and_the_coordinator_is_told(client, root, fate):
    lost, sound = spawn(root, max_attempts=1), spawn(root)
    child = spawn(root, lost, sound)
    grandchild = spawn(root, child)

    take(client).end(fate)

    listed = tasks(root)
    assert (listed[lost].status, listed[child].status) == (fate, "todo")
    assert (listed[child].held_by, listed[grandchild].held_by) == ([lost], [child])
    assert str(lost) in listed[child].reason
    assert told(root, "task.held") == [{"task_id": str(child), "held_by": [str(lost)]}]

    assert root.unblock_task(child).status == "todo"
    take(client).worker_complete("Done")
    assert statuses(root) == [fate, "done", "ready", "todo"]


def test_spawner_and_coordinator_are_told_of_a_task_that_is_held_from_the_start(client, root):
    lead = orchestrator(client, root)
    lost = lead.cancel_task(spawn(lead)).task_id

    child = spawn(lead, lost)
    grandchild = spawn(lead, child)

    for session in (lead, root):
        assert [event["task_id"] for event in told(session, "task.held")] == [str(child), str(grandchild)]


def test_only_the_spawner_or_the_coordinator_cancels_or_unblocks(client, root):
    lead, rival = orchestrator(client, root), orchestrator(client, root)
    leaf, stranger = client.session(root.spawn_worker("Look")), client.create_session()

    for commander in (lead, root):
        worker = client.session(lead.spawn_worker("Look"))
        worker.worker_block("Help")
        for session, refusal in ((rival, Forbidden), (leaf, Forbidden), (stranger, NotFound)):
            for command in (session.cancel_task, session.unblock_task):
                with pytest.raises(refusal):
                    command(worker.id)
        assert commander.unblock_task(worker.id).status == "running"
        assert commander.cancel_task(worker.id, "Not needed").reason == "Not needed"


def test_cancelling_stops_the_attempt_and_all_that_it_spawned(client, root):
    lead = orchestrator(client, root)
    worker = client.session(lead.spawn_worker("Look"))
    spawn(lead)
    admitted(worker.share("CLAIM", "reading a.py"))

    root.cancel_task(lead.id)

    assert statuses(root) + statuses(lead) == ["cancelled"] * 3
    assert (contents(root), client.take_work()) == ([], None)
    with pytest.raises(Conflict):
        worker.worker_complete("Too late")


def test_finished_task_is_neither_cancelled_nor_unblocked(client, root):
    task_id = spawn(root)
    take(client).worker_complete("Done")

    for command in (root.cancel_task, root.unblock_task):
        with pytest.raises(Conflict, match="done"):
            command(task_id)


def test_list_tasks_gives_the_callers_own_by_status(client, root):
    lead = orchestrator(client, root)
    waiting_id = spawn(root, spawn(lead))

    assert list(tasks(root)) == [lead.id, waiting_id]
    assert [task.task_id for task in root.list_tasks(status="todo").tasks] == [waiting_id]
    with pytest.raises(NotFound):
        lead.wait_tasks([waiting_id])


def test_wait_for_named_tasks_ends_with_the_last_of_them(client, root):
    named = [spawn(root), spawn(root)]
    spawn(root)

    with waiting(root.wait_tasks, named) as wait:
        take(client).worker_complete("First")
        with pytest.raises(TimeoutError):
            wait.result(0.2)
        take(client).worker_complete("Second")

        assert [task.result for task in wait.result(15).tasks] == ["First", "Second"]


@pytest.mark.parametrize("stop", ["worker_complete", "worker_block"])
def test_wait_for_any_task_ends_while_others_go_on(client, root, stop):
    spawn(root)
    take(client)

    def stop_another():
        spawn(root)
        getattr(take(client), stop)("Over")
        return wait.done()

    with waiting(root.wait_tasks) as wait:
        eventually(stop_another, 15)

    assert wait.result().tasks[0].status == "running"


def test_wait_ends_at_its_time_or_at_once_if_nothing_can_move(client, root):
    task_id = spawn(root)
    assert root.wait_tasks(wait_seconds=0.1).tasks[0].status == "ready"
    spawn(root, task_id)

    with waiting(root.wait_tasks) as wait:
        root.cancel_task(task_id)

        assert wait.result(15) == root.wait_tasks()
