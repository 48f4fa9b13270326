from uuid import uuid4

import pytest
from sqlalchemy import event

from fanboard.client import Client, Conflict, Forbidden
from fanboard_domain import operations
from fanboard_domain.credentials import Caller
from fanboard_domain.settings import Settings
from fanboard_domain.tenant_locks import TenantLock
from fanboard_domain.version import VERSION
from fanboard_domain.work.agents import Agent
from fanboard_domain.work.subtasks import TakeWork, WorkerComplete
from store import dispatch
from store.db import locks
from store.db.transaction import Call
from store.sessions import sessions
from tests.groups import admitted, at_once, contents, result, sql
from tests.stack import eventually
from tests.work import end_grace, lapse_lease, orchestrator, statuses, take, tasks, waiting


@pytest.fixture
def root(client):
    return client.create_session()


def test_one_of_many_runners_on_two_apis_gets_the_one_ready_task(stack, tenant, client, root):
    task_id = root.spawn_task("Work").task_id

    with Client(stack.urls[1], tenant.api_key) as other:
        taken = at_once(lambda runner: runner.take_work(), [client, other] * 8)

    assert [work.task_id for work in taken if work] == [task_id]


def test_waiting_runner_gets_the_child_of_a_parent_that_finishes(client, root):
    child = root.spawn_task("Then", parents=[root.spawn_task("First").task_id])
    parent = take(client)

    with waiting(client.take_work, wait_seconds=25) as runner:
        parent.worker_complete("Done")

        assert runner.result(15).task_id == child.task_id


def test_repeated_request_gets_the_same_lease_and_no_token_is_recorded(stack, tenant, http, root):
    root.spawn_task("One")
    root.spawn_task("Two")

    first, again = (http.post("/v1/leases", headers={"Idempotency-Key": "k"}).json() for _ in range(2))

    assert (first["session_id"], statuses(root)) == (again["session_id"], ["running", "ready"])
    assert first["token"] not in str(sql(stack, "SELECT * FROM requests WHERE request_id = 'k'"))


def test_leases_token_is_its_own_sessions_and_cannot_lease(stack, client, root):
    root.spawn_task("Work")
    work = client.take_work()

    with Client(stack.url, work.token) as agent:
        assert agent.own_session().id == work.session_id
        for call in (agent.take_work, agent.own_session().renew_lease, agent.session(root.id).list_tasks):
            with pytest.raises(Forbidden):
                call()


def test_replaced_worker_can_write_no_more(stack, client, root):
    task_id = root.spawn_task("Work").task_id
    work = client.take_work()
    with Client(stack.url, work.token) as agent:
        old = agent.own_session()
        admitted(old.share("CLAIM", "mending a.py"))
        lapse_lease(stack, old)

        new = take(client)

        admitted(new.share("CLAIM", "mending a.py"))
        for write in (
            lambda: old.share("RESULT", result("mended")),
            lambda: old.worker_complete("Mended"),
            lambda: old.worker_block("Stuck"),
            lambda: old.end("completed"),
            lambda: old.record("log"),
            client.session(old.id).renew_lease,
            client.session(old.id).release_lease,
        ):
            with pytest.raises(Conflict):
                write()
    task = tasks(root)[task_id]
    assert (task.status, task.session_id, task.attempts) == ("running", new.id, 2)
    assert contents(root) == ["mending a.py"]


def test_lapsed_lease_is_refused_at_once_and_freed_though_no_runner_asks(stack, client, root):
    root.spawn_task("Work")
    root.spawn_task("Once only", max_attempts=1)
    workers = take(client), take(client)
    admitted(workers[0].share("CLAIM", "mending a.py"))

    for worker in workers:
        lapse_lease(stack, worker)
        with pytest.raises(Conflict):
            worker.worker_complete("Too late")

    eventually(lambda: statuses(root) == ["ready", "failed"])
    assert contents(root) == []
    assert sql(stack, "SELECT leased FROM boards WHERE id = :id", id=root.id) == [(0,)]


def test_renewal_moves_the_lease_and_release_gives_the_attempt_back(stack, client, root):
    root.spawn_task("Work", max_attempts=1)
    work = client.take_work()
    worker = client.session(work.session_id)

    renewed = worker.renew_lease(600).expires_at

    assert (renewed - work.expires_at).total_seconds() > 500
    assert sql(stack, "SELECT lease_expires_at FROM sessions WHERE id = :id", id=worker.id) == [(renewed,)]
    assert worker.release_lease().status == "ready"
    assert client.take_work().attempt == 1


def test_runner_takes_a_child_unless_its_host_asked_for_its_token(stack, client, root):
    hosted, left = (client.session(root.spawn_worker("Look")) for _ in range(2))
    hosted.create_token()

    assert take(client, wait_seconds=25).id == left.id

    assert client.take_work() is None
    with pytest.raises(Conflict, match="runner"):
        left.create_token()
    lapse_lease(stack, left)
    retry = client.take_work()
    assert (retry.task_id, retry.attempt) == (left.id, 2)
    assert retry.session_id != left.id


def test_runner_gets_only_its_tenants_work_of_the_group_and_types_that_it_names(stack, client, root):
    client.define_agent(Agent(name="reader"))
    other = client.create_session()
    root.spawn_task("Plain")
    root.spawn_task("Typed", agent_type="reader")
    other.spawn_task("Elsewhere")

    with Client(stack.url, stack.new_tenant().api_key) as stranger:
        assert (stranger.take_work(), stranger.take_work(group_id=root.id)) == (None, None)
    assert client.take_work(group_id=other.id).goal == "Elsewhere"
    assert client.take_work(agent_types=["reader"]).goal == "Typed"
    assert client.take_work(agent_types=["reader"]) is None


def test_tree_has_no_more_than_its_limit_leased_and_does_not_hold_up_others(client, root):
    at_once(lambda _: root.spawn_task("Work"), range(66), threads=16)

    leased = [work for work in at_once(lambda _: client.take_work(), range(66), threads=16) if work]

    assert len({work.task_id for work in leased}) == len(leased) == 64
    client.create_session().spawn_task("Elsewhere")
    assert client.take_work().goal == "Elsewhere"
    client.session(leased[0].session_id).worker_complete("Done")
    assert [bool(client.take_work()) for _ in range(2)] == [True, False]


def test_orchestrators_leave_a_lease_for_their_children(stack, client, root):
    root.command("/auto-research Speed it up. Rubric: faster")
    for _ in range(2):
        orchestrator(client, root)
    end_grace(stack, root)

    lead = take(client)

    assert client.take_work() is None
    assert lead.spawn_task("Measure").task_id == client.take_work().task_id


def test_taking_and_completing_a_subtask_cost_a_fixed_number_of_statements(stack, tenant, root):
    root.spawn_task("Work")
    caller = Caller(credential_id=uuid4(), tenant_id=tenant.id, actor="runner", session_id=None)
    statements = []
    with stack.engine.begin() as connection:
        txn = locks.with_tenant(connection, Settings(), tenant.id, TenantLock.LEASING)
        event.listen(connection, "before_cursor_execute", lambda *asked: statements.append(asked[2]))

        work = dispatch.perform(Call(txn, caller, None), operations.TAKE_WORK, TakeWork())
        call = Call(txn, caller, sessions.load(connection, tenant.id, work.session_id))
        dispatch.perform(call, operations.WORKER_COMPLETE, WorkerComplete(summary="Done"))

    assert statuses(root) == ["done"]
    after_a_stall = [statement for statement in statements if "SET downtime" in statement]
    assert len(statements) - len(after_a_stall) <= 13, statements


def test_runner_of_another_version_is_refused_with_the_remedy_and_a_host_is_not(client, http):
    client.create_session().spawn_task("Work")
    as_the_first_asks = {"wait_seconds": 2.0, "runner": {"has_check": True, "has_remote": False}}

    for asked in {"runner": {"version": "9.9.9"}}, as_the_first_asks:
        refused = http.post("/v1/leases", json=asked)
        assert (refused.status_code, f"Install {VERSION} here" in refused.text) == (409, True)
    assert (
        http.post("/v1/leases", json={"wait_seconds": 2, "runner": {"has_check": True}}).json()["goal"]
        == "Work"
    )
