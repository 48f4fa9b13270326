from uuid import uuid4

import pytest

from fanboard.client import Client, Conflict, Forbidden, Invalid, NotFound
from fanboard_domain.work.agents import Agent
from tests.groups import admitted, at_once, contents, sql
from tests.stack import eventually
from tests.work import orchestrator, statuses, take, tasks, told, tool_names, waiting

BOARD_TOOLS = {"share_note", "read_board", "expand_note", "retract_note"}
SPAWNS = {
    "spawn_worker": lambda session: session.spawn_worker("Look"),
    "delegate_task": lambda session: session.delegate_task("Look", wait_seconds=0),
    "spawn_task": lambda session: session.spawn_task("Look"),
}


@pytest.mark.parametrize("way", SPAWNS)
def test_first_spawn_forms_the_group_and_the_child_inherits_it(client, way):
    root = client.create_session()
    assert root.get().config.context_group_id is None
    assert not BOARD_TOOLS & tool_names(root)

    SPAWNS[way](root)

    child = take(client) if way == "spawn_task" else client.session(root.list_tasks().tasks[0].session_id)
    config = root.get().config
    assert (config.context_group_id, config.coordinator, config.strict_coordinator) == (root.id, True, False)
    assert (child.get().config.context_group_id, child.get().parent_id) == (root.id, root.id)
    assert tool_names(root) & tool_names(child) == BOARD_TOOLS


def test_first_spawns_that_race_through_two_apis_form_one_group(stack, tenant, client):
    root = client.create_session()
    with Client(stack.urls[1], tenant.api_key) as other:
        racers = [(spawn, via) for spawn in SPAWNS.values() for via in (root, other.session(root.id))] * 3
        at_once(lambda racer: racer[0](racer[1]), racers)

    children = [client.session(task.session_id).get() for task in tasks(root).values() if task.session_id]
    assert len(tasks(root)) == len(told(root, "worker.spawned")) == 18
    assert {child.config.context_group_id for child in children} == {root.id}
    assert len({child.label for child in children}) == 12
    assert root.get().label == "coord"


@pytest.mark.parametrize("way", SPAWNS)
def test_only_an_orchestrator_spawns_in_turn_and_only_to_depth_two(client, way):
    root = client.create_session()
    lead = orchestrator(client, root)
    grandchild = orchestrator(client, lead)
    leaf = client.session(root.delegate_task("Look", wait_seconds=0).worker_id)

    SPAWNS[way](lead)

    assert grandchild.get().config.context_group_id == root.id
    for session in (grandchild, leaf, client.session(root.spawn_worker("Look"))):
        assert way not in tool_names(session)
        with pytest.raises(Forbidden):
            SPAWNS[way](session)


def test_tree_stops_growing_at_its_limit_but_still_retries(stack, client):
    root = client.create_session()
    sql(stack, "UPDATE boards SET spawned = 1999 WHERE id = :id", id=root.id)
    root.spawn_task("The last one")

    for spawn in SPAWNS.values():
        with pytest.raises(Conflict, match="limit of 2000"):
            spawn(root)

    take(client).end("failed")
    assert client.take_work().attempt == 2


def test_refused_spawn_forms_no_group(client):
    root = client.create_session()

    with pytest.raises(Invalid, match="no definition 'poet'"):
        root.spawn_worker("Look", agent_type="poet")
    with pytest.raises(NotFound, match="parents"):
        root.spawn_task("Look", parents=[uuid4()])

    assert (root.get().config.context_group_id, tasks(root)) == (None, {})


@pytest.mark.parametrize(
    ("finish", "answer"),
    [
        (lambda child: child.worker_complete("Found it"), ("done", "Found it", None)),
        (lambda child: child.worker_block("No access"), ("blocked", None, "No access")),
        (lambda child: child.end("failed", "Crashed"), ("failed", None, "Crashed")),
    ],
)
def test_delegate_task_answers_when_its_child_stops(client, finish, answer):
    root = client.create_session()

    with waiting(root.delegate_task, "Look", wait_seconds=25) as delegating:
        (child_id,) = eventually(lambda: tasks(root))
        finish(client.session(child_id))
        delegated = delegating.result(15)

    assert (delegated.worker_id, delegated.status, delegated.result, delegated.reason) == (child_id, *answer)


def test_delegate_outlives_the_wait_and_a_repeat_finds_the_same_child(client):
    root = client.create_session()
    first = root.call_tool("delegate_task", {"goal": "Look", "wait_seconds": 0.1}, request_id="once")
    client.session(first["worker_id"]).worker_complete("Found it")

    again = root.call_tool("delegate_task", {"goal": "Look"}, request_id="once")

    assert (first["status"], again["result"], statuses(root)) == ("ready", "Found it", ["done"])
    assert [event["summary"] for event in told(root, "worker.complete")] == ["Found it"]


def test_token_alone_gives_back_the_task_its_claims_and_the_board(stack, client):
    root = client.create_session()
    worker = client.session(root.spawn_worker("Mend a.py", context="Use tabs"))
    claim_id = admitted(worker.share("CLAIM", "mending a.py"))
    root.share_note([{"type": "FAIL", "content": "pip fails"}, {"type": "CLAIM", "content": "planning"}])
    assert worker.update().kind == "snapshot"

    with Client(stack.url, worker.create_token()) as forgetful:
        context = forgetful.own_session().worker_context()

    assert (context.goal, context.context, context.status) == ("Mend a.py", "Use tabs", "running")
    assert [claim.id for claim in context.claims] == [claim_id]
    assert all(content in context.board for content in contents(root))
    assert len(contents(root)) == 3


def test_agent_type_gives_a_prompt_a_model_and_fewer_tools(client):
    reader = client.define_agent(Agent(name="reader", prompt="Only read.", tools=["read"], model="small"))
    root = client.create_session(tools=[{"name": "read"}, {"name": "write"}])

    worker = client.session(root.spawn_worker("Look", agent_type="reader"))

    assert worker.worker_context().agent == reader
    assert tool_names(worker) & {"read", "write", "share_note"} == {"read", "share_note"}
    (spawn_task,) = (tool for tool in root.tools().tools if tool.name == "spawn_task")
    assert "'reader'" in spawn_task.parameters["properties"]["agent_type"]["description"]


def test_removing_a_definition_does_not_widen_its_workers_tools(client):
    client.define_agent(Agent(name="reader", tools=["read"]))
    worker_id = client.create_session(tools=[{"name": "write"}]).spawn_worker("Look", agent_type="reader")

    client.remove_agent("reader")

    assert client.agents() == []
    assert "write" not in tool_names(client.session(worker_id))


def test_denial_takes_a_tool_of_the_hosts(client):
    client.define_agent(Agent(name="careful", tools=["*", "!write"]))
    root = client.create_session(tools=[{"name": "read"}, {"name": "write"}])

    names = tool_names(client.session(root.spawn_worker("Look", agent_type="careful")))

    assert ("read" in names, "write" in names) == (True, False)


def test_definitions_belong_to_one_tenant(stack, client):
    client.define_agent(Agent(name="reader"))

    with Client(stack.url, stack.new_tenant().api_key) as stranger, pytest.raises(Invalid, match="none"):
        stranger.create_session().spawn_task("Look", agent_type="reader")
