"""What the release's docs show: its names, and the ways in that users' settings files and scripts hold."""

import json
import subprocess
import sys

from fanboard.harness.capture import capture_session
from fanboard.harness.connectors import load_connector
from fanboard_domain.ledger.records import SessionRef
from tests.release import names, story
from tests.stack import bearer

CONNECTOR = """
from fanboard.harness.connectors import Capabilities, HistoryPage, SessionSnapshot
from fanboard_domain.ledger.records import ArtifactInput

class Kiln:
    provider = "kiln"
    capabilities = Capabilities(activity=False, full_history=True, artifact_content=True)

    def __init__(self, *, text=False):
        pass

    def read_session(self, ref):
        return SessionSnapshot(ref=ref, title="Fired")

    def read_history(self, ref, cursor=None):
        message = ArtifactInput(session=ref, native_id="1", kind="message", locator={}, text="Hello")
        return HistoryPage(artifacts=[message])
"""
REPORTER = """
import json, os, sys
names = "URL TOKEN SESSION GOAL TASK ATTEMPT MCP_CONFIG AGENT_TYPE AGENT_MODEL AGENT_TOOLS".split()
given = {name: os.environ["FANBOARD_" + name] for name in names}
prompt, prompt_file, mcp_config, codex_mcp = sys.argv[1:]
assert given["GOAL"] in prompt and given["GOAL"] in open(prompt_file).read()
assert "fanboard" in json.load(open(mcp_config))["mcpServers"] and "fanboard" in codex_mcp
print(given["GOAL"], given["TASK"], given["ATTEMPT"], given["AGENT_TOOLS"])
"""


def python(*arguments, **options):
    """What it printed. Without `-P`, a module in the current folder could stand in for the one meant."""
    command = [sys.executable, "-P", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=150, **options)
    assert done.returncode == 0, f"{done.stdout}{done.stderr}"
    return done.stdout


def group(client):
    """A worker's token, with news for it on the board."""
    root = client.create_session()
    token = client.session(root.spawn_worker("Look")).create_token()
    root.share("FACT", "lex.py:41 strips tabs")
    return token


def test_no_name_is_gone_and_none_is_newly_required(stack):
    released = json.loads(names.RECORDING.read_text())

    assert list(names.breaks(released, names.read(stack))) == []


def test_names_may_be_added_but_not_removed_or_required():
    def breaks(today):
        return list(names.breaks({"run": "goal* ref"}, today))

    assert breaks({"run": "goal ref more more.inner*", "other": "needed*"}) == []
    assert breaks({}) == ["run is gone"]
    assert breaks({"run": "goal*"}) == ["run: ref is gone"]
    assert breaks({"run": "goal* ref* ref.id*"}) == [
        "run: ref is now required",
        "run: ref.id is now required",
    ]


def test_program_that_was_recorded_runs_today(stack, tenant, client):
    with story.own_model(stack, tenant):
        made = story.play(stack.url, tenant.api_key)

    assert client.find_task("billing", group_id=made["job"]).task.commit == story.COMMIT


def test_connector_that_a_package_declares_is_loaded_and_captured(client, tmp_path, monkeypatch):
    (tmp_path / "released_kiln.py").write_text(CONNECTOR)
    (package := tmp_path / "released_kiln-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: released-kiln\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[fanboard.connectors]\nkiln = released_kiln:Kiln\n")
    monkeypatch.syspath_prepend(tmp_path)
    ref = SessionRef(provider="kiln", session_id="s-1")

    report = capture_session(client.coordination, load_connector("kiln", text=True), ref, text=True)

    assert (report.ref, report.title, report.state, report.added) == (ref, "Fired", None, 1)
    assert (report.secrets, report.warnings, report.more_warnings, report.error) == ([], [], 0, None)


def test_built_in_connectors_keep_their_names():
    for provider in ("amp", "claude-code", "codex"):
        assert load_connector(provider).provider == provider


def test_claude_code_hook_gives_the_boards_news(stack, client, tmp_path):
    event = json.dumps({"hook_event_name": "PostToolBatch", "session_id": "c-1"})
    env = stack.client_env(group(client)) | {"FANBOARD_HOOK_SECONDS": "60"}

    printed = python("-m", "fanboard.harness.claude_code", tmp_path, env=env, input=event)

    assert "lex.py:41 strips tabs" in json.loads(printed)["hookSpecificOutput"]["additionalContext"]


def test_mcp_result_is_text_and_structured_and_brings_the_boards_news(stack, client):
    token, note = group(client), {"type": "FACT", "content": "ast.py has no tabs"}

    shared = names.ask_mcp(stack, token, "tools/call", name="share_note", arguments={"notes": [note]})
    refused = names.ask_mcp(stack, token, "tools/call", name="spawn_task", arguments={"goal": "Not a leaf's"})

    assert (
        json.loads(shared["content"][0]["text"])["admitted"] == shared["structuredContent"]["admitted"] != []
    )
    assert "lex.py:41 strips tabs" in shared["structuredContent"]["board_update"]
    assert (refused["isError"], json.loads(refused["content"][0]["text"])["code"]) == (True, "forbidden")


def test_runner_gives_its_program_the_released_variables_and_arguments(stack, tenant, client, tmp_path):
    root = client.create_session()
    task_id = root.spawn_task("Report", max_attempts=1).task_id
    (script := tmp_path / "reporter.py").write_text(REPORTER)
    program = [sys.executable, script, "{prompt}", "{prompt_file}", "{mcp_config}", "{codex_mcp}"]
    env = stack.client_env(tenant.api_key) | {"FANBOARD_HOME": str(tmp_path / "home")}

    python("-m", "fanboard", "runner", "--until-idle", "--", *program, env=env, cwd=tmp_path)

    [task] = root.list_tasks().tasks
    assert (task.status, task.result) == ("done", f"Report {task_id} 1 *"), task.reason


def test_model_stub_rejects_rejectme_and_counts_what_it_was_asked(stack):
    notes = json.dumps([{"id": "a", "content": "lex.py strips tabs"}, {"id": "b", "content": "So REJECTME"}])

    with bearer(stack.model.url, "none") as stub:
        before = stub.get("/stats").json()
        answer = stub.post("/v1/chat/completions", json={"messages": [{"role": "user", "content": notes}]})
        after = stub.get("/stats").json()

    assert json.loads(answer.json()["choices"][0]["message"]["content"]) == {"a": "admit", "b": "vague"}
    assert all(after[count] > before[count] for count in ("calls", "notes", "prompt_tokens"))
