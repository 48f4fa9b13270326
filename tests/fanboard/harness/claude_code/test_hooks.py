"""The commands that setup wrote, run as Claude Code runs them.

The events sent here, and the answers to them, were type-checked against `HookInput` and `SyncHookJSONOutput`
of @anthropic-ai/claude-agent-sdk 0.3.358.
"""

import json
import re
import socket
import subprocess
from uuid import uuid4

import jsonschema
import pytest

from fanboard.harness.claude_code.session_cache import SessionCache, Speaker
from tests.fanboard.harness.scratch_home import set_up
from tests.groups import admitted, at_once
from tests.mcp_clients import over_stdio
from tests.relay import relay

DENIED = "denied"


class ClaudeCode:
    def __init__(self, home, env):
        set_up(home, "claude-code")
        self.id, self.home = str(uuid4()), home
        self.env = env | {"HOME": str(home), "FANBOARD_HOOK_SECONDS": "60"}
        self.hooks = json.loads((home / ".claude/settings.json").read_text())["hooks"]
        self.server = json.loads((home / ".claude.json").read_text())["mcpServers"]["fanboard"]

    def run(self, event, sent):
        ((hook,),) = (group["hooks"] for group in self.hooks[event])
        # Without the `|| true`, so that the status is the hook's own.
        command = ["sh", "-c", hook["command"].removesuffix(" || true")]
        done = subprocess.run(
            command, input=sent, env=self.env, cwd=self.home, capture_output=True, text=True
        )
        assert done.returncode == 0
        return done.stdout

    def fire(self, event, agent=None, **members):
        sent = {"session_id": self.id, "transcript_path": "t.jsonl", "cwd": ".", "hook_event_name": event}
        sent |= members | ({"agent_id": agent, "agent_type": "Explore"} if agent else {})
        if not (printed := self.run(event, json.dumps(sent))):
            return None
        ((name, output),) = json.loads(printed).items()
        assert (name, output.pop("hookEventName")) == ("hookSpecificOutput", event)
        if output.get("permissionDecision") == "deny":
            return DENIED
        assert list(output) == ["updatedInput" if event == "PreToolUse" else "additionalContext"]
        return output.popitem()[1]

    def batch(self, agent=None):
        return self.fire("PostToolBatch", agent, tool_calls=[])

    def stop(self, agent, message):
        members = {"stop_hook_active": False, "agent_transcript_path": "a.jsonl"}
        return self.fire("SubagentStop", agent, last_assistant_message=message, **members)

    def call(self, mcp, agent, tool, arguments):
        name = f"mcp__fanboard__{tool}"
        assert re.search(self.hooks["PreToolUse"][0]["matcher"], name)
        updated = self.fire("PreToolUse", agent, tool_name=name, tool_input=arguments, tool_use_id="u")
        jsonschema.validate(updated, mcp.tools()[tool].input_schema)
        return mcp.call(tool, updated)

    def connect(self):
        command = [self.server["command"], *self.server["args"]]
        return over_stdio(command, self.env | self.server["env"], self.home)

    def session(self, client, agent=None):
        return client.session(SessionCache(self.home / "it's state").session_of(Speaker(self.id, agent)))


@pytest.fixture
def claude(stack, tenant, tmp_path):
    return ClaudeCode(tmp_path, stack.client_env(tenant.api_key))


def test_parallel_subagents_each_post_as_a_session_of_their_own(claude, client):
    assert claude.batch() is None

    welcomes = at_once(lambda agent: claude.fire("SubagentStart", agent), ["a", "b", "a"])

    root, a, b = (claude.session(client, agent) for agent in (None, "a", "b"))
    assert root.get().ref.to_wire() == {"provider": "claude-code", "sessionId": claude.id}
    assert {(t.task_id, t.status) for t in root.list_tasks().tasks} == {(a.id, "running"), (b.id, "running")}
    assert [welcome.split()[2] for welcome in welcomes] == [each.get().label for each in (a, b, a)]
    with claude.connect() as mcp:
        posing = {"fanboard_caller": {"session_id": claude.id, "agent_id": "b"}}
        for agent, label in ("a", a.get().label), (None, "coord"):
            notes = [{"type": "FACT", "content": f"{label}.py drops tabs"}]
            shared = claude.call(mcp, agent, "share_note", {"notes": notes} | posing)
            assert shared.structured_content["admitted"][0]["writer_label"] == label
        assert claude.call(mcp, "a", "spawn_task", {"goal": "g"}).is_error
        assert not claude.call(mcp, "a", "coordination", {"operation": "listUnits", "arguments": {}}).is_error
        assert "hook did not run" in mcp.call("read_board").content[0].text

    assert "coord.py drops tabs" in claude.batch("b")
    admitted(a.share("FAIL", "Raising the limit in lex.py still overflows"))
    delta = claude.batch("b")
    assert "overflows" in delta
    assert "tabs" not in delta
    root.tell(b.id, "Use the v2 API.")
    assert re.fullmatch(r"\[operator\].*Use the v2 API\.", claude.batch("b"))
    assert "overflows" in claude.fire("SessionStart", source="compact")

    claude.stop("a", "Found it.\0")
    assert "overflows" in claude.fire("SubagentStart", "a")
    resumed = claude.session(client, "a")
    claude.fire("SessionEnd", reason="other")
    assert {task.task_id: (task.status, task.result) for task in root.list_tasks().tasks} == {
        a.id: ("done", "Found it."),
        b.id: ("cancelled", None),
        resumed.id: ("cancelled", None),
    }


def test_spawn_that_the_model_repeats_under_its_request_id_spawns_once(claude, client):
    with claude.connect() as mcp:
        for _ in range(2):
            assert not claude.call(mcp, None, "spawn_task", {"goal": "g", "request_id": "first"}).is_error
    assert len(claude.session(client).list_tasks().tasks) == 1


def test_update_whose_reply_was_lost_comes_with_the_next_batch(claude, client, stack):
    claude.fire("SubagentStart", "a")
    admitted(claude.session(client).share("FACT", "lex.py drops tabs"))
    with relay(stack.url) as line:
        claude.env["FANBOARD_URL"] = line.url
        line.lose.append("updates")
        assert claude.batch("a") is None
        assert "drops tabs" in claude.batch("a")


def test_under_a_token_hooks_bring_that_sessions_updates_and_change_no_call(claude, client):
    root = client.create_session()
    worker = client.session(root.spawn_worker("Look."))
    claude.env["FANBOARD_TOKEN"] = worker.create_token()
    admitted(root.share("FACT", "lex.py drops tabs"))
    root.tell(worker.id, "Use the v2 API.")

    assert re.fullmatch(r"\[operator\].*Use the v2 API\.", claude.batch())
    assert "drops tabs" in claude.batch()
    assert (
        claude.fire("PreToolUse", tool_name="mcp__fanboard__read_board", tool_input={}, tool_use_id="u")
        is None
    )


def test_under_a_token_an_update_whose_reply_was_lost_comes_once(claude, client, stack):
    root = client.create_session()
    claude.env["FANBOARD_TOKEN"] = client.session(root.spawn_worker("Look.")).create_token()
    admitted(root.share("FACT", "lex.py drops tabs"))
    with relay(stack.url) as line:
        claude.env["FANBOARD_URL"] = line.url
        line.lose.append("updates")

        assert claude.batch() is None
        assert "drops tabs" in claude.batch()
        assert claude.batch() is None


@pytest.mark.parametrize("written_by_setup", [True, False])
def test_hook_and_server_that_share_a_token_give_each_update_once(claude, client, written_by_setup):
    root = client.create_session()
    claude.env["FANBOARD_TOKEN"] = client.session(root.spawn_worker("Look.")).create_token()
    if not written_by_setup:
        claude.server["args"].remove("--claude-code")
    with claude.connect() as mcp:
        admitted(root.share("FACT", "lex.py drops tabs"))
        results = at_once(lambda _: mcp.call("worker_context"), range(4))
        in_results = [part.text for result in results for part in result.content[1:]]
        by_hook = claude.batch()

        assert (len(in_results), bool(by_hook)) == ((0, True) if written_by_setup else (1, False))

        admitted(root.share("FACT", "parse.py needs tabs"))
        assert "needs tabs" in claude.batch()
        assert len(mcp.call("worker_context").content) == 1


@pytest.mark.parametrize("has_token", [False, True])
def test_mission_started_from_outside_makes_the_main_thread_strict(claude, client, has_token):
    def edit(agent=None):
        return claude.fire("PreToolUse", agent, tool_name="Edit", tool_input={}, tool_use_id="u")

    if has_token:
        root = client.create_session()
        claude.env["FANBOARD_TOKEN"] = root.create_token()
    else:
        claude.fire("SubagentStart", "a")
        root = claude.session(client)
    assert edit() is None

    root.command(f"/auto-research {'Speed it up. ' * 1000} Rubric: {'Time it. ' * 1000}")

    assert (edit(), edit("a")) == (DENIED, None)
    briefing = claude.fire("UserPromptSubmit", prompt="Go on")
    assert root.tools().skills[0].content.strip() in briefing
    assert briefing.endswith("more characters. Ask the user for them.]")
    assert claude.batch() is None
    assert claude.fire("SessionStart", source="compact").startswith(briefing)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        claude.env["FANBOARD_URL"] = f"http://127.0.0.1:{unanswered.getsockname()[1]}"
        assert edit() == DENIED


def test_stopped_or_hung_service_and_bad_input_never_block_the_agent(claude):
    assert claude.run("SubagentStart", "not JSON") == ""
    with socket.socket() as service:
        service.bind(("127.0.0.1", 0))
        claude.env["FANBOARD_URL"] = f"http://127.0.0.1:{service.getsockname()[1]}"
        assert claude.fire("SubagentStart", "a") is None

        service.listen()
        claude.env["FANBOARD_HOOK_SECONDS"] = "0.3"
        assert claude.fire("SubagentStart", "a") is None

        # It is not asked again for a while: this one would wait beyond the test's own timeout.
        claude.env["FANBOARD_HOOK_SECONDS"] = "3600"
        assert claude.fire("SubagentStart", "b") is None
