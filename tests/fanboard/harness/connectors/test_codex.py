import pytest
import zstandard

from fanboard.harness.connectors import json_lines, load_connector
from tests.fanboard.harness.transcripts import codex, codex_meta, codex_says, history, write


@pytest.fixture(params=["parsed whole", "streamed"])
def connector(request, monkeypatch):
    if request.param == "streamed":
        monkeypatch.setattr(json_lines, "LONG_LINE_BYTES", 8)
    return load_connector("codex", text=True)


def test_only_visible_text_and_tool_names_are_read(connector, tmp_path):
    hidden = [{"type": "input_text", "text": "HIDDEN"}]
    path = write(
        tmp_path / "rollout.jsonl",
        codex_meta(base_instructions={"text": "HIDDEN"}),
        codex_says("developer", "HIDDEN"),
        codex_says("user", "<environment_context>HIDDEN</environment_context>"),
        codex_says("user", "# AGENTS.md instructions for /shop\nHIDDEN"),
        codex_says("user", "<user_shell_command>HIDDEN</user_shell_command>"),
        codex_says("user", "<shop_context>mine</shop_context> Fix it."),
        codex("response_item", {"type": "reasoning", "content": hidden}),
        codex("response_item", {"type": "function_call", "name": "shell", "arguments": "HIDDEN"}),
        codex("response_item", {"type": "function_call_output", "output": hidden}),
        codex("response_item", {"type": "web_search_call", "action": {"query": "HIDDEN"}}),
        codex_says("assistant", "Fixed."),
        codex("event_msg", {"type": "agent_message", "message": "Fixed."}),
        codex("event_msg", {"type": "thread_name_updated", "thread_name": "Fix the shop"}),
    )
    read = history(connector, path)
    assert read.texts == ["<shop_context>mine</shop_context> Fix it.", "Fixed."]
    assert [a.metadata.get("tools") for a in read.artifacts] == [None, ["shell"], ["web_search"], None]
    assert read.snapshot.title == "Fix the shop"
    assert "HIDDEN" not in repr(read)


@pytest.mark.parametrize(
    ("event", "state"),
    [("task_started", "working"), ("task_complete", "idle"), ("turn_aborted", "idle"), ("other", "unknown")],
)
def test_state_follows_the_last_turn_event(connector, tmp_path, event, state):
    path = write(tmp_path / "rollout.jsonl", codex_meta(), codex("event_msg", {"type": event}))
    assert history(connector, path).snapshot.observation.state == state


def test_forked_subagent_leaves_out_its_parents_history_across_runs(connector, tmp_path):
    path = write(
        tmp_path / "rollout.jsonl",
        codex_meta("child", subagent_history_start_ordinal=4) | {"ordinal": 0},
        codex_meta("parent") | {"ordinal": 1},
    )
    first = history(connector, path)
    write(
        path,
        codex("event_msg", {"type": "task_complete"}, ordinal=2),
        codex_says("user", "Inherited", ordinal=3),
        codex_says("user", "Its own", ordinal=4),
        mode="a",
    )
    read = history(connector, path, first.cursor)
    assert (read.ref.session_id, read.texts) == ("child", ["Its own"])
    assert read.snapshot.observation.state == "unknown"


def test_early_rollout_without_payloads_is_read(connector, tmp_path):
    in_editor = "# Context from my IDE setup:\n\nHIDDEN\n\n## My request for Codex:\nRename it\n"
    path = write(
        tmp_path / "rollout.jsonl",
        {"id": "early", "timestamp": "2025-08-10T09:00:00.000Z", "instructions": "HIDDEN"},
        {"record_type": "state"},
        codex_says("user", in_editor)["payload"],
        {"type": "function_call", "name": "shell", "call_id": "c1", "arguments": "HIDDEN"},
        {"type": "function_call_output", "call_id": "c1", "output": "HIDDEN"},
        codex_says("assistant", "Done.")["payload"],
    )
    read = history(connector, path)
    assert (read.ref.session_id, read.texts) == ("early", ["Rename it", "Done."])
    assert read.artifacts[1].metadata["tools"] == ["shell"]


def test_title_is_the_threads_latest_name_in_the_index(connector, tmp_path):
    renamed = codex("event_msg", {"type": "thread_name_updated", "thread_name": "Oldest"})
    path = write(tmp_path / "sessions" / "2031" / "rollout.jsonl", codex_meta(), renamed)
    names = [{"id": "thread-1", "thread_name": "First"}, {"id": "thread-2", "thread_name": "Other"}]
    index = write(tmp_path / "session_index.jsonl", *names, "damaged")
    read = history(connector, path)
    write(index, {"id": "thread-1", "thread_name": "Second"}, mode="a")
    assert (read.snapshot.title, history(connector, path, read.cursor).snapshot.title) == ("First", "Second")


def test_archived_and_compressed_rollout_gives_the_same_artifacts(connector, tmp_path, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path))
    live = tmp_path / "sessions" / "2031" / "rollout-thread-1.jsonl"
    start = history(connector, write(live, codex_meta(), codex_says("user", "One")))
    first_frame = live.read_bytes()
    whole = history(connector, write(live, codex_says("assistant", "Two"), mode="a"))

    archive = tmp_path / "archived_sessions" / "rollout-thread-1.jsonl.zst"
    archive.parent.mkdir()
    frames = first_frame, live.read_bytes().removeprefix(first_frame)
    archive.write_bytes(b"".join(map(zstandard.compress, frames)))
    live.unlink()

    assert connector.read_history(whole.ref).artifacts == whole.artifacts
    assert list(connector.find_sessions()) == [whole.ref]
    assert history(connector, "thread-1", start.cursor).texts == ["Two"]


def test_public_samples(connector, shared):
    calls = history(connector, shared("transcripts") / "codex" / "tool-calls.jsonl")
    assert calls.texts == ["create one focused commit", "Created one focused commit."]
    tools = [name for artifact in calls.artifacts for name in artifact.metadata.get("tools", [])]
    assert tools == ["update_plan", "apply_patch", "tool_search"]

    kinds = history(connector, shared("transcripts") / "codex" / "record-types.jsonl")
    assert kinds.ref.session_id == "019fc8be-3658-7ca3-9e29-000000000000"
    assert [text for text in kinds.texts if "trimmed" not in text] == ["List the files", "Found 2 files."]
    assert kinds.warnings == []
