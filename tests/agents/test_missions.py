"""Missions that Claude Code and Codex coordinate."""

import json
import os
from uuid import uuid4

import pytest

from fanboard.harness.claude_code.session_cache import SessionCache, Speaker
from fanboard.home import home as fanboard_home
from fanboard_domain.board.verdicts import SummaryModel
from tests import scripted_model
from tests.agents.model import TOKENS_A_CALL, ours, tool

pytestmark = pytest.mark.long

PLAYBOOK = "You coordinate. You have no tool that reads a file"
DENIED = "strict coordinator of a Fanboard mission, so it has no"
LOAD_TOOLS = tool("ToolSearch", query="select:mcp__fanboard__share_note,mcp__fanboard__spawn_task")


def test_slash_command_makes_the_conversation_strict_but_not_its_subagents(
    fanboard, agent, model, client, project, away
):
    fanboard("setup", "claude-code")
    conversation = str(uuid4())
    allowed = "--allowedTools=mcp__fanboard,Bash,Edit,Write,Read"

    assert "The rubric is missing" in agent("claude", "-p", prompt="/mission Tidy up")
    assert "not answering" in agent("claude", "-p", prompt="/mission Tidy up Rubric: tidy", FANBOARD_URL=away)
    assert model.requests == {}

    note = [{"type": "FACT", "content": "prices.py keeps its total in TOTAL"}]
    helper = {"description": "Stamp", "prompt": "Stamp the folder", "run_in_background": False}
    model.scripts = {
        "Hello": [LOAD_TOOLS, ours("share_note", notes=note), tool("Bash", command="touch before"), "Hello."],
        "Stamp the folder": [tool("Bash", command="touch by-subagent"), "Stamped."],
    }
    agent("claude", "-p", "--session-id", conversation, allowed, prompt="Hello")
    assert "A board forms when it first spawns" in model.last("Hello").results[1]

    model.scripts["Hello"] = [
        tool("Bash", command="touch by-coordinator"),
        tool("Write", file_path="written", content="By the coordinator"),
        tool("Agent", **helper),
        ours("spawn_task", goal="Check it", verifier=True),
        "Start a runner.",
    ]
    agent("claude", "-p", "--resume", conversation, allowed, prompt="/mission Tidy up\nRubric: It is tidy")

    root = client.session(SessionCache(fanboard_home()).session_of(Speaker(conversation)))
    assert (root.mission().goal, root.mission().rubric) == ("Tidy up", "It is tidy")
    assert [(task.status, task.verifier) for task in root.list_tasks().tasks] == [
        ("done", False),
        ("ready", True),
    ]
    assert [request.text.count(PLAYBOOK) for request in model.requests["Hello"][4:]] == [1] * 5
    assert f"fanboard runner --group {root.id}" in model.last("Hello").text

    model.scripts["Hello"] = [tool("Bash", command="touch in-an-outage"), "I cannot."]
    agent("claude", "-p", "--resume", conversation, allowed, prompt="Do it yourself", FANBOARD_URL=away)

    assert sum(DENIED in result for result in model.last("Hello").results) == 3
    assert project.git("status", "--porcelain").split()[1::2] == ["before", "by-subagent"]


def test_root_over_http_gains_the_boards_tools_at_its_first_spawn(agent, model, client, stack):
    headers = {"Authorization": f"Bearer {client.create_session().create_token()}"}
    server = {"type": "http", "url": f"{stack.url}/mcp", "headers": headers, "alwaysLoad": True}

    def wait_for_the_tool(request):
        if "mcp__fanboard__read_board" in request.tools or len(request.results) > 20:
            return "Seen."
        model.scripts["Hello"].append(wait_for_the_tool)
        return ours("wait_tasks", wait_seconds=0.5)

    model.scripts = {"Hello": [ours("spawn_task", goal="Look"), wait_for_the_tool]}
    config = json.dumps({"mcpServers": {"fanboard": server}})

    agent("claude", "-p", "--allowedTools=mcp__fanboard", f"--mcp-config={config}", prompt="Hello")

    first, *_, last = model.requests["Hello"]
    assert "mcp__fanboard__read_board" in last.tools - first.tools


@pytest.fixture
def evaluator(stack, tenant):
    with scripted_model.serving() as judge:
        stack.set_model(tenant, SummaryModel(name="openai/scripted", api_base=judge.url))
        yield judge


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("claude", lambda line: tool("Bash", command=line)),
        ("codex", lambda line: tool("exec_command", cmd=line)),
    ],
    ids=["claude", "codex"],
)
def test_one_agent_coordinates_and_works_until_the_check_passes(
    fanboard, model, evaluator, project, home, name, command
):
    model.scripts = {
        "Make the total 2": [
            command("touch by-coordinator"),
            ours("spawn_task", goal="Only look", verifier=True),
            "Waiting.",
            ours("spawn_task", goal="Mend and check", verifier=True),
            "Waiting again.",
        ],
        "Only look": ["It looks right."],
        "Mend and check": [
            command("echo TOTAL = 2 > prices.py"),
            ours("worker_complete", summary="2"),
            "Bye.",
        ],
    }
    os.chdir(home)  # The `model` fixture changes it back.
    mission = ["mission", "Make the total 2", "--rubric", "It is 2", "--check", "grep 2 prices.py", "--json"]

    ran = fanboard(*mission, "--agent", name, "--yes", "--folder", project.folder)

    outcome = json.loads(ran.stdout)
    assert [each["verdict"] for each in outcome["mission"]["rounds"]] == ["needs_revision", "satisfied"]
    assert project.git("status", "--porcelain") == "M prices.py"
    woken = model.last("Make the total 2")
    assert all(text in woken.text for text in (PLAYBOOK, "Waiting.", "The mission's check"))
    assert not woken.tools & {"Bash", "Read", "Edit", "Write", "Agent"}
    spent = outcome["spent"]
    assert (spent["runs"], spent["tokens"], spent["dollars"] > 0) == (4, 9 * TOKENS_A_CALL, name == "claude")
    report = json.loads(fanboard("report", outcome["mission"]["session_id"], "--json").stdout)
    assert (report["tokens"], report["coordinator"]["tokens"]) == (9 * TOKENS_A_CALL, 5 * TOKENS_A_CALL)


def test_mission_stops_at_its_budget_and_a_new_conversation_takes_over(
    fanboard, model, evaluator, client, project
):
    model.scripts = {
        "Make the total 2": [ours("spawn_task", goal="Mend and check", verifier=True), "Waiting.", "Still."],
        "Mend and check": [tool("Bash", command="echo TOTAL = 2 > prices.py"), "It is 2."],
    }
    options = ["--merge-into=agents", "--yes", "--json"]
    start = ["mission", "Make the total 2", "--rubric=It is 2", "--budget=200-tokens", "--workers=0"]

    stopped = fanboard(*start, "--agent=claude", "--model=sonnet", *options, status=3)
    assert "The budget of 200 tokens is spent" in stopped.stderr

    resume = ["mission", "--resume", json.loads(stopped.stdout)["mission"]["session_id"], *options]
    assert "--agent claude. Give that again" in fanboard(*resume, status=2).output
    outcome = json.loads(fanboard(*resume, "--agent=claude", "--budget=1").stdout)

    assert project.read("prices.py") == "TOTAL = 2"
    assert "You take over" in model.last("Make the total 2").asked
    assert outcome["spent"]["tokens"] == 5 * TOKENS_A_CALL
    assert all("sonnet" in requests[-1].model for requests in model.requests.values())
