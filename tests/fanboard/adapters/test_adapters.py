"""The same stories on every framework. They share a file so that one process imports the frameworks."""

import asyncio
import inspect
import json
import re
import runpy
import subprocess
import sys
import threading
from contextlib import suppress
from datetime import timedelta
from importlib import import_module

import pytest

from fanboard.adapters.worker import LEASE_SECONDS, ToolOutput, Worker
from fanboard.client import Conflict
from tests.fanboard.adapters.frameworks import LangGraph, OpenAIAgents, PydanticAI, StreamedOpenAIAgents
from tests.groups import sql
from tests.stack import ROOT

pytestmark = pytest.mark.long

FRAMEWORKS = [LangGraph(), OpenAIAgents(), PydanticAI()]
KEY = "ghp_" + "Zr8vQ2mLx9Tk4wPb" * 2 + "a1B2"


def each(*frameworks):
    return pytest.mark.parametrize("framework", frameworks, ids=lambda each: type(each).__name__)


def fanout_on(framework, client):
    return import_module(f"fanboard.adapters.{framework.name}").Fanout("Look around", client=client)


def endings(root):
    return {task.goal: (task.status, task.result or task.reason) for task in root.list_tasks().tasks}


def evidence(client, task):
    return [event.data["content"] for event in client.session(task.session_id).events(type="evidence")]


@each(*FRAMEWORKS)
def test_branches_of_the_example_cite_their_tools_and_hear_each_other(
    framework, stack, tenant, client, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FANBOARD_TOKEN", raising=False)
    monkeypatch.setenv("FANBOARD_URL", stack.url)
    monkeypatch.setenv("FANBOARD_API_KEY", tenant.api_key)
    files, last_shown, both_shared = ["a.py", "b.py"], {}, threading.Barrier(2)
    for name in files:
        (tmp_path / name).write_text(f"round(x)\0 {KEY}")

    def script(shown):
        name = shown.prompts[0].removeprefix("Review ")
        last_shown[name] = shown
        match len(shown.results):
            case 0:
                return "read_file", {"name": name}
            case 1:
                ref = re.search(r"^ref: (.*)", shown.results[0], re.MULTILINE)[1]
                return "share_note", {"notes": [{"type": "FACT", "content": f"{name} rounds x", "ref": ref}]}
            case 2:
                both_shared.wait(60)
                return "expand_note", {"note_id": 0}
            case 3:
                return "read_board", {"types": "FAIL"}
        return f"{name} is wrong"

    example = ROOT / "examples" / "frameworks" / f"with_{framework.name}.py"
    findings = runpy.run_path(str(example))["review"](framework.model(script), files)

    assert (asyncio.run(findings) if inspect.iscoroutine(findings) else findings) == [
        *("a.py is wrong", "b.py is wrong")
    ]
    (fanout,) = client.fanouts().items
    root = client.session(fanout.group_id)
    assert (root.get().status, root.board().mode) == ("completed", "rolling")
    assert endings(root) == {f"Review {name}": ("done", f"{name} is wrong") for name in files}
    assert [note.grounded for note in root.board().notes] == [True, True]
    for task in root.list_tasks().tasks:
        (kept,) = evidence(client, task)
        assert re.fullmatch(rf'read_file {{"name": ?"{task.goal[-4:]}"}}\nround\(x\)\ufffd \[secret\]', kept)
    for name, other in zip(files, reversed(files), strict=True):
        shown = last_shown[name]
        assert "".join(shown.prompts).count(f"{other} rounds x") == 1
        assert shown.tools == {"read_file", "share_note", "read_board", "expand_note", "retract_note"}
        assert re.match(r"You look for bugs\.\s+Other agents", shown.instructions)
        assert json.loads(shown.results[1])["admitted"]
        assert shown.results[2].startswith("Error: ")
    assert example.read_text().count("  # board\n") == 3


@each(*FRAMEWORKS, StreamedOpenAIAgents())
def test_worker_is_ended_as_its_run_ends_and_holds_no_claim_after(framework, client):
    async def story(fanout):
        waiting = asyncio.Event()

        async def look(how: str) -> dict:
            """Look."""
            if how == "Be cancelled":
                waiting.set()
                await asyncio.Future()
            if how == "Be stopped":
                (task,) = [task for task in fanout.root.list_tasks().tasks if task.goal == how]
                fanout.root.cancel_task(task.task_id, "Not needed.")
            return {"seen": 1}

        def script(shown):
            goal = shown.prompts[0]
            if not shown.results:
                return "share_note", {"notes": [{"type": "CLAIM", "content": f"{goal} in a.py", "key": goal}]}
            assert json.loads(shown.results[0])["admitted"]
            if goal == "Fail":
                raise OSError(f"No model\0 at {KEY}")
            return ("look", {"how": goal}) if len(shown.results) == 1 else shown.results[1]

        await framework.run(fanout, script, "Succeed", look)
        with pytest.raises(OSError, match="No model"):
            await framework.run(fanout, script, "Fail", look)
        with pytest.raises(Conflict):
            await framework.run(fanout, script, "Be stopped", look)
        run = asyncio.create_task(framework.run(fanout, script, "Be cancelled", look))
        await waiting.wait()
        run.cancel()
        with pytest.raises(asyncio.CancelledError):
            await run

    with fanout_on(framework, client) as fanout:
        asyncio.run(story(fanout))
        ended = endings(fanout.root)
        assert fanout.root.board().notes == []

    status, result = ended.pop("Succeed")
    assert (status, bool(re.search(r"seen.*ref: .*event_id", result, re.DOTALL))) == ("done", True)
    assert ended == {
        "Fail": ("failed", "OSError: No model\ufffd at [secret]"),
        "Be stopped": ("cancelled", "Not needed."),
        "Be cancelled": ("cancelled", "The run was cancelled."),
    }


@each(*FRAMEWORKS)
def test_update_never_comes_straight_after_a_tools_message(framework, client):
    seen = []

    def look() -> str:
        """Look."""
        fanout.root.share("FACT", f"{len(seen)}.py is slow")
        return "Seen."

    def script(shown):
        seen.append(shown)
        return ("look", {}) if len(shown.results) < 2 else "Done."

    with fanout_on(framework, client) as fanout:
        asyncio.run(framework.run(fanout, script, "Look", look))

    assert seen[-1].roles[-8:] == ("assistant", "tool", "assistant", "user") * 2
    assert ["1.py" in seen[-1].prompts[-2], "2.py" in seen[-1].prompts[-1]] == [True, True]


def test_pydantic_ais_update_does_not_follow_a_refused_call_either_and_is_a_new_message(client):
    from pydantic_ai import Agent, ModelRetry

    def look() -> str:
        """Look."""
        fanout.root.share("FACT", "a.py is slow")
        raise ModelRetry("Not there.")

    def script(shown):
        return " ".join(shown.roles[-4:]) if "tool" in shown.roles else ("look", {})

    with fanout_on(PydanticAI(), client) as fanout:
        agent = Agent(PydanticAI().model(script), tools=[look], capabilities=[fanout.capability()])
        result = asyncio.run(agent.run("Look"))

    assert result.output == "assistant tool assistant user"
    assert (result.new_messages(), result.usage.requests) == (result.all_messages(), 2)


@pytest.mark.parametrize("way", ["invoke", "ainvoke", "stream", "with_config", "as a node"])
def test_graph_has_the_recursion_limit_that_it_would_have_without_the_board(client, way):
    from langchain.agents import create_agent
    from langgraph.errors import GraphRecursionError
    from langgraph.graph import START, MessagesState, StateGraph

    def look() -> str:
        """Look."""
        return "Seen."

    def model_calls(create, config):
        calls, state = [], {"messages": "Look"}
        script = lambda _: calls.append(1) or (("look", {}) if len(calls) < 15 else "Done.")  # noqa: E731
        agent = create(LangGraph().model(script), [look])
        outer = StateGraph(MessagesState).add_node("agent", agent).add_edge(START, "agent").compile()
        assert [name for name, _ in outer.get_subgraphs()] == ["agent"]
        with suppress(GraphRecursionError):
            {
                "invoke": lambda: agent.invoke(state, config),
                "ainvoke": lambda: asyncio.run(agent.ainvoke(state, config)),
                "stream": lambda: list(agent.stream(state, config)),
                "with_config": lambda: agent.with_config(config).invoke(state),
                "as a node": lambda: outer.invoke(state, config),
            }[way]()
        return len(calls)

    with fanout_on(LangGraph(), client) as fanout:
        for config, calls in ((None, 15), ({"recursion_limit": 6}, 3), ({"recursion_limit": 25}, 13)):
            assert model_calls(fanout.create_agent, config) == model_calls(create_agent, config) == calls


def test_last_output_of_a_turn_shares_a_request_with_the_update(client, monkeypatch):
    root, sent, send = client.create_session(), [], client._http.send
    outputs = {tool: ToolOutput(tool, "a.py", "seen") for tool in ("ls", "cat", "share_note")}
    with Worker(root, "Look") as worker:
        root.share("FACT", "a.py is slow")
        with monkeypatch.context() as patch:
            patch.setattr(client._http, "send", lambda request: sent.append(request) or send(request))
            refs, update = worker.run(worker.take_turn(outputs))

    assert [each.url.path.rpartition("/")[2] for each in sent if each.method == "POST"] == ["events", "turns"]
    cited = {tool: json.loads(ref.removeprefix("ref: "))["event_id"] for tool, ref in refs.items() if ref}
    kept = {event.data["content"].split()[0]: event.id for event in worker.session.events(type="evidence")}
    assert (cited, list(kept)) == (kept, ["ls", "cat"])
    assert "a.py is slow" in update


def test_run_that_is_cancelled_as_it_starts_leaves_no_worker_for_a_runner(client):
    async def work():
        async with Worker(root, "Start"):
            pytest.fail("It began.")

    async def story():
        run = asyncio.create_task(work())
        await asyncio.sleep(0)
        run.cancel()
        await asyncio.wait([run])

    root = client.create_session()
    asyncio.run(story())
    assert endings(root) == {"Start": ("cancelled", "The run was cancelled.")}


def test_graph_built_by_hand_is_a_worker_and_its_pause_is_no_failure(client):
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode, tools_condition
    from langgraph.types import Command, interrupt

    from fanboard.adapters.langgraph import BoardMiddleware

    def ask() -> str:
        """Ask the user."""
        return interrupt("May I?")

    board = BoardMiddleware()
    model = LangGraph().model(lambda shown: shown.results[0] if shown.results else ("ask", {}))
    graph = StateGraph(MessagesState)
    graph.add_node("update", board.before_model)
    graph.add_node("model", lambda state: {"messages": model.invoke(state["messages"])})
    graph.add_node("tools", ToolNode([ask, *board.tools], wrap_tool_call=board.wrap_tool_call))
    graph.add_edge(START, "update").add_edge("update", "model").add_edge("tools", "update")
    graph.add_conditional_edges("model", tools_condition)

    with fanout_on(LangGraph(), client) as fanout:
        outer = StateGraph(MessagesState).add_node("branch", fanout.as_worker(graph.compile()))
        outer = outer.add_edge(START, "branch").compile(InMemorySaver())
        thread = {"configurable": {"thread_id": "1"}}
        assert outer.invoke({"messages": "Ask"}, thread)["__interrupt__"]
        outer.invoke(Command(resume="You may"), thread)
        paused, resumed = fanout.root.list_tasks().tasks

    assert (paused.goal, paused.status, resumed.status) == ("Ask", "cancelled", "done")
    assert resumed.result.startswith("You may\n\nref: ")
    assert evidence(client, resumed) == ["ask {}\nYou may"]


@pytest.mark.parametrize("is_awaited", [False, True])
@pytest.mark.parametrize(
    ("stop", "status"),
    [
        ({"interrupt_before": ["model"]}, "cancelled"),
        ({"interrupt_before": ["tools"]}, "cancelled"),
        ({"interrupt_after": ["tools"]}, "cancelled"),
        ({}, "done"),
    ],
)
def test_graph_that_stops_at_a_breakpoint_is_not_done(client, stop, status, is_awaited):
    model = LangGraph().model(lambda shown: "Seen." if shown.results else ("read_board", {}))
    with fanout_on(LangGraph(), client) as fanout:
        agent, state = fanout.create_agent(model, **stop), {"messages": "Look"}
        asyncio.run(agent.ainvoke(state)) if is_awaited else agent.invoke(state)
        assert [task.status for task in fanout.root.list_tasks().tasks] == [status]


def test_worker_lasts_while_its_process_does_and_never_goes_to_a_runner(client, stack, tenant):
    """The host prints each pause between renewals, and goes on when the test has let that time pass."""
    program = """
import sys, threading
from fanboard.adapters.worker import Worker
from fanboard.client import Client

worker = Worker(Client(*sys.argv[1:3]).session(sys.argv[3]), "Stay")
worker._is_over.wait = lambda seconds: print(seconds, flush=True) or not sys.stdin.readline()
with worker:
    next(thread for thread in threading.enumerate() if thread.name == "fanboard-lease").join()
"""

    def let_pass(seconds):
        earlier = "UPDATE sessions SET lease_expires_at = lease_expires_at - :time WHERE board_id = :id"
        sql(stack, earlier, time=timedelta(seconds=seconds), id=root.id)
        return seconds

    root, passed = client.create_session(), 0
    arguments = [sys.executable, "-c", program, stack.url, tenant.api_key, str(root.id)]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as host:
        while passed < 2 * LEASE_SECONDS:
            passed += let_pass(float(host.stdout.readline()))
            print(file=host.stdin, flush=True)
        assert host.stdout.readline()
        assert client.take_work() is None
        assert endings(root) == {"Stay": ("running", None)}
        host.kill()
    let_pass(1.5 * LEASE_SECONDS)  # A stall of the service is added to a lease.

    assert client.take_work() is None
    assert endings(root) == {"Stay": ("failed", "Its lease lapsed.")}
