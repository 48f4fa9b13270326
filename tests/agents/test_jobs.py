"""`--agent` for `run` and `runner`, and Codex with `setup codex` or `{codex_mcp}`."""

import json
import re
import sys

import pytest

from fanboard.harness.connectors import load_connector
from fanboard_domain.work.agents import Agent
from tests.agents.model import TOKENS_A_CALL, ours, tool
from tests.fanboard.harness.transcripts import history
from tests.groups import admitted

pytestmark = pytest.mark.long

REVIEWER = Agent(name="reviewer", tools=["Read", "Grep"], model="sonnet", prompt="You review diffs.")
# A server of the user's own, with the one tool `coordination`.
THEIR_SERVER = {"command": sys.executable, "args": ["-P", "-m", "fanboard", "mcp"]}
PATCH = b"*** Begin Patch\n*** Add File: notes.md\n+See tools.hidden()\n*** End Patch"
REJECTED = "UNSHOWN: quoted.py fails"
LIST_TOOLS = b"text(ALL_TOOLS.map(tool => tool.name).join(' '))"


def job(folder, *tasks):
    (file := folder / "tasks.jsonl").write_text("\n".join(json.dumps({"max_attempts": 1} | t) for t in tasks))
    return file


def fact(*contents):
    return ours("share_note", notes=[{"type": "FACT", "content": content} for content in contents])


def assert_only_the_agent_saw_the_rejected_text(request, log):
    assert "does not show “quoted.py”" in request.text
    assert re.search(r'(?s)"(name|tool)":"\w*share_note".*unsupported', log)
    assert "quoted.py" not in log


def after_a_peers_note(client, step):
    def share(_):
        root = client.session(client.fanouts().items[0].group_id)
        admitted(root.share("FAIL", "Rounding in prices.py overflows"))
        return step

    return share


def tasks_of(client, report):
    return {task.name: task for task in client.session(report["group_id"]).all_tasks()}


def test_claude_works_on_a_job_within_each_definition(fanboard, model, client, project, home):
    client.define_agent(REVIEWER)
    client.define_agent(Agent(name="toucher", tools=["Bash(touch:*)"]))
    (home / ".claude.json").write_text(json.dumps({"mcpServers": {"theirs": THEIR_SERVER}}))

    model.scripts = {
        "Mend the total": [
            after_a_peers_note(client, tool("Bash", command="echo 'TOTAL = 2' > prices.py")),
            tool("Write", file_path="notes.md", content="Mended."),
            tool("Write", file_path=str(home / "outside"), content="Astray."),
            fact("prices.py keeps its total in TOTAL", REJECTED),
            "Mended the total.",
        ],
        "Review it": [
            tool("Bash", command="touch reviewed"),
            ours("worker_complete", summary="Sound."),
            "Bye.",
        ],
        "Stamp it": [tool("Bash", command="touch stamped"), tool("Bash", command="rm prices.py"), "Stamped."],
    }
    tasks = job(
        home,
        {"name": "mend", "goal": "Mend the total"},
        {"name": "review", "goal": "Review it", "agent_type": "reviewer", "after": "mend"},
        {"name": "stamp", "goal": "Stamp it", "agent_type": "toucher", "after": "mend"},
    )

    ran = fanboard("run", tasks, "--agent=claude", "--yes", "--model=haiku", "--merge-into=agents", "--json")

    assert project.files() == ["notes.md", "prices.py", "stamped"]
    assert project.read("prices.py") == "TOTAL = 2"
    assert not (home / "outside").exists()
    told = [request.text.count("prices.py overflows") for request in model.requests["Mend the total"]]
    assert told == [0, 1, 1, 1, 1]
    assert "haiku" in model.last("Mend the total").model
    review = model.last("Review it")
    assert "sonnet" in review.model
    assert {name for name in review.tools if not name.startswith("mcp__fanboard__")} == {"Read", "Grep"}
    assert "keeps its total in TOTAL" in review.asked
    spent = tasks_of(client, json.loads(ran.stdout))
    assert [spent[name].tokens for name in ("mend", "review")] == [5 * TOKENS_A_CALL, 3 * TOKENS_A_CALL]
    assert all(run.cost > 0 for run in spent.values())
    log = fanboard("logs", spent["mend"].task_id).stdout
    assert_only_the_agent_saw_the_rejected_text(model.last("Mend the total"), log)


def define(fanboard, home, **front_matters):
    for name, front_matter in front_matters.items():
        (file := home / f"{name}.md").write_text(f"---\nname: {name}\n{front_matter}\n---\n")
        assert "ignored" not in fanboard("agents", "load", file).output
    return job(home, *({"name": name, "goal": f"Be {name}", "agent_type": name} for name in front_matters))


def test_claude_is_held_to_denials_and_to_listed_servers_whatever_its_user_allows(
    fanboard, model, project, home
):
    (home / ".claude.json").write_text(
        json.dumps({"mcpServers": dict.fromkeys("ab", THEIR_SERVER | {"alwaysLoad": True})})
    )
    (home / ".claude").mkdir()
    (home / ".claude/settings.json").write_text('{"permissions": {"allow": ["Bash", "mcp__a", "mcp__b"]}}')
    model.scripts = {
        "Be careful": [tool("Bash", command="touch kept"), tool("Bash", command="rm prices.py"), "Done."],
        "Be narrow": [
            tool("mcp__a__worker_context"),
            tool("mcp__b__worker_context"),
            tool("mcp__a__read_board"),
            ours("worker_context"),
            "Done.",
        ],
    }
    tasks = define(
        fanboard,
        home,
        careful="disallowedTools: Write, Bash(rm:*), mcp__*",
        narrow="tools: mcp__a__worker_context",
    )

    fanboard("run", tasks, "--agent=claude", "--yes")

    assert project.git("status", "--porcelain") == "?? kept"
    careful = model.last("Be careful")
    assert careful.tools & {"Write", "Edit", "mcp__fanboard__share_note", "mcp__a__share_note"} == {
        *("Edit", "mcp__fanboard__share_note")
    }
    results = model.last("Be narrow").results
    assert ["does not list" in result for result in results] == [False, True, True, False]
    assert "task_id" in results[0]


def test_codex_is_held_to_denials_and_to_the_listed_tools_of_a_server(fanboard, model, project, home):
    with (home / ".codex/config.toml").open("a") as config:
        server = THEIR_SERVER | {"required": True, "env_vars": ["FANBOARD_URL", "FANBOARD_TOKEN"]}
        server["disabled_tools"] = ["retract_note"]
        config.write("[mcp_servers.a]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in server.items()))
    model.scripts = {
        "Be careful": [LIST_TOOLS, b"await tools.apply_patch(`" + PATCH + b"`)", "Done."],
        "Be narrow": [LIST_TOOLS, "Done."],
    }
    tasks = define(
        fanboard,
        home,
        careful="disallowedTools: Write, Edit, mcp__a__share_note",
        narrow="tools: mcp__a__read_board, mcp__a__retract_note",
    )

    fanboard("run", tasks, "--agent=codex", "--yes")

    assert project.git("status", "--porcelain") == ""
    careful, narrow = (
        set(re.findall(r"mcp__a__(\w+)", model.last(goal).results[0])) for goal in model.scripts
    )
    assert (careful & {"share_note", "retract_note", "read_board"}, narrow) == (
        {"read_board"},
        {"read_board"},
    )
    assert "exec_command" in model.last("Be careful").results[0]


def test_without_yes_each_says_what_it_is_denied_and_changes_nothing(fanboard, model, client, project, home):
    """Nor does a definition allow anything."""
    client.define_agent(Agent(name="writer", tools=["Bash", "Write"]))
    attempts = {
        "claude": [tool("Bash", command="touch a"), tool("Write", file_path="b", content="B")],
        "codex": [tool("exec_command", cmd="touch a"), b"await tools.apply_patch(`" + PATCH + b"`)"],
    }
    fanboard("setup", "claude-code")  # Its server has the same name as the runner's, and its hooks run too.
    for name, steps in attempts.items():
        model.scripts = {
            f"Try it with {name}": [*steps, fact(f"{name} cannot write prices.py"), "I could not."]
        }
        tasks = job(home, {"name": "try", "goal": f"Try it with {name}", "agent_type": "writer"})

        ran = fanboard("run", tasks, "--agent", name, status=int(name == "claude"))

        assert name != "claude" or "It was denied leave to write b, and did not" in ran.output
        assert f"Without --yes, {name} is denied every" in ran.output
        assert "the runner needs --yes" in model.last(f"Try it with {name}").asked
        assert "admitted" in model.last(f"Try it with {name}").results[-1]
        assert project.git("status", "--porcelain") == ""


def test_codex_works_on_a_job_and_is_captured(fanboard, model, client, project, home):
    client.define_agent(REVIEWER)
    client.define_agent(Agent(name="thinker", tools=[], model="gpt-6.3-astra"))
    with (home / ".codex/config.toml").open("a") as config:
        server = {**THEIR_SERVER, "required": True}
        config.write(
            "[mcp_servers.theirs]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in server.items())
        )

    model.scripts = {
        "Mend the total": [
            b"await tools.exec_command({cmd: 'echo TOTAL = 2 > prices.py'}); await tools.apply_patch(`"
            + PATCH
            + b"`)",
            after_a_peers_note(client, fact("prices.py keeps its total in TOTAL", REJECTED)),
            LIST_TOOLS,
            "Mended the total.",
        ],
        "Think it over": [
            LIST_TOOLS,
            b"await tools.apply_patch(`" + PATCH.replace(b"notes", b"more") + b"`)",
            "Fine.",
        ],
    }
    options = ["--agent=codex", "--yes", "--merge-into=agents", "--json"]

    refused = fanboard(
        "run", job(home, {"name": "r", "goal": "g", "agent_type": "reviewer"}), *options, status=1
    )
    assert "cannot apply the definition 'reviewer'" in refused.output
    assert client.fanouts().items == []

    tasks = job(
        home,
        {"name": "mend", "goal": "Mend the total"},
        {"name": "think", "goal": "Think it over", "agent_type": "thinker", "after": "mend"},
    )
    ran = fanboard("run", tasks, *options)

    assert (project.files(), project.read("prices.py")) == (["notes.md", "prices.py"], "TOTAL = 2")
    _, shared, all_tools = model.last("Mend the total").results
    assert shared.count("prices.py overflows") == 1
    for name in "exec_command", "mcp__theirs__coordination":
        assert name in all_tools
        assert name not in model.last("Think it over").results[0]
    assert "spawn_agent" not in model.last("Think it over").text
    mend = tasks_of(client, json.loads(ran.stdout))["mend"]
    assert mend.tokens == 4 * TOKENS_A_CALL
    assert_only_the_agent_saw_the_rejected_text(
        model.last("Mend the total"), fanboard("logs", mend.task_id).stdout
    )

    rollout = min(home.glob(".codex/sessions/**/*.jsonl"))
    read = history(load_connector("codex"), rollout)
    said = [each.metadata for each in read.artifacts if each.metadata["role"] == "assistant"]
    assert {each["model"] for each in said} == {model.last("Mend the total").model}
    assert [each.get("tools") for each in said] == [
        ["exec_command", "apply_patch"],
        ["mcp__fanboard__share_note"],
        ["exec"],
        None,
    ]


def test_codex_reaches_the_board_by_the_placeholder_and_by_setup(fanboard, agent, model, client, away):
    model.scripts = {
        "By the placeholder": [ours("worker_complete", summary="Reached."), "Bye."],
        "By setup": [ours("coordination", operation="listUnits", arguments={}), "Listed."],
        "With no service": ["Still here."],
    }
    root = client.create_session()
    root.spawn_task("By the placeholder")
    fanboard("run", "--resume", root.id, "--", "codex", "exec", "-c", "{codex_mcp}", "-")
    assert root.list_tasks().tasks[0].result == "Reached."

    fanboard("setup", "codex")
    agent("codex", "exec", "-", prompt="By setup")
    assert "items" in model.last("By setup").results[0]
    assert "Still here." in agent("codex", "exec", "-", prompt="With no service", FANBOARD_URL=away)


def test_last_attempt_has_the_stronger_model(fanboard, model, home):
    model.scripts = {"Mend it": ["Tried.", "Tried harder."]}
    tasks = job(home, {"name": "a", "goal": "Mend it", "max_attempts": 2})

    options = ["--agent=claude", "--model=haiku", "--escalate=opus", "--check=false", "--backoff=0"]
    fanboard("run", tasks, *options, status=1)

    assert [request.model.split("-")[1] for request in model.requests["Mend it"]] == ["haiku", "opus"]
