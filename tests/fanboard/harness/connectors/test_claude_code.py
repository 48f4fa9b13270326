import shutil

import pytest

from fanboard.harness.connectors import Unsupported, json_lines, load_connector
from fanboard_domain.ledger.records import SessionRef
from tests.fanboard.harness.transcripts import AT, SESSION, claude, history, write

OTHER = "c4a81f06-2d7b-4e90-b3c5-08e1f7a6d923"
BASH = {"type": "tool_use", "name": "Bash", "input": {"command": "HIDDEN", "text": "HIDDEN"}}


@pytest.fixture(params=["parsed whole", "streamed"])
def connector(request, monkeypatch):
    if request.param == "streamed":
        monkeypatch.setattr(json_lines, "LONG_LINE_BYTES", 8)
    return load_connector("claude-code", text=True)


def test_only_visible_text_and_tool_names_are_read(connector, tmp_path):
    result = {"type": "tool_result", "text": "HIDDEN", "content": [{"type": "text", "text": "HIDDEN"}]}
    reply = [{"type": "thinking", "thinking": "HIDDEN"}, {"type": "text", "text": "Running them."}, BASH]
    path = write(
        tmp_path / "session.jsonl",
        claude("user", "u1", "Run the <b>tests</b>.\n<system-reminder>HIDDEN</system-reminder>"),
        claude("assistant", "a1", reply),
        claude("user", "u2", [result], toolUseResult={"stdout": "HIDDEN"}),
        claude("user", "u3", "HIDDEN", isMeta=True),
        claude("user", "u4", "HIDDEN", isCompactSummary=True),
        claude("user", "u5", " <local-command-stdout>HIDDEN</local-command-stdout>"),
        claude("user", "u6", [{"type": "text", "text": "<bash-stdout>HIDDEN</bash-stdout>"}]),
        claude("user", "u7", "<task-notification>HIDDEN</task-notification>"),
        claude("progress", "p1", "HIDDEN"),
    )
    read = history(connector, path)
    assert read.texts == ["Run the <b>tests</b>.", "Running them."]
    assert read.artifacts[1].metadata == {"role": "assistant", "sentAt": AT, "tools": ["Bash"]}
    assert "HIDDEN" not in repr(read)


def test_text_is_left_out_unless_asked_for(tmp_path):
    read = history(load_connector("claude-code"), write(tmp_path / "s.jsonl", claude("user", "u1", "HIDDEN")))
    assert [artifact.native_id for artifact in read.artifacts] == ["u1"]
    assert "HIDDEN" not in repr(read)


def test_title_set_by_the_user_outlasts_later_automatic_ones(connector, tmp_path):
    path = write(
        tmp_path / "s.jsonl",
        {"type": "summary", "summary": "Old"},
        {"type": "custom-title", "customTitle": "Mine", "sessionId": SESSION},
    )
    cursor = history(connector, path).cursor
    write(path, {"type": "ai-title", "aiTitle": "Automatic"}, mode="a")
    assert history(connector, path, cursor).snapshot.title == "Mine"


@pytest.mark.parametrize(
    ("last", "state"),
    [
        (claude("user", "u", "Go on"), "working"),
        (claude("assistant", "a", [BASH]), "working"),
        (claude("assistant", "a", [{"type": "tool_use", "name": "AskUserQuestion"}]), "awaiting-input"),
        (claude("assistant", "a", "Done.", stop_reason="end_turn"), "idle"),
        (claude("assistant", "a", "Done?"), "unknown"),
        (claude("user", "u", "[Request interrupted by user]"), "idle"),
        ({"type": "system", "subtype": "turn_duration", "timestamp": AT}, "idle"),
    ],
)
def test_state_follows_the_last_record(connector, tmp_path, last, state):
    local_command = claude("user", "c", "<command-name>/cost</command-name>")
    path = write(tmp_path / "s.jsonl", claude("user", "first", "Start"), last, local_command)
    observation = connector.read_session(next(connector.find_sessions(str(path)))).observation
    assert (observation.state, observation.observed_at) == (state, AT)


def test_subagents_and_forks_are_sessions_of_their_own(connector, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))
    project = tmp_path / "projects" / "shop"
    write(project / f"{SESSION}.jsonl", claude("user", "u1", "Parent"))
    write(project / f"{OTHER}.jsonl", claude("user", "u1", "Parent"), claude("user", "u2", "Fork"))
    write(project / SESSION / "subagents" / "agent-a1.jsonl", claude("user", "s1", "Child", agentId="a1"))
    write(project / SESSION / "subagents" / "journal.jsonl", {"type": "started", "agentId": "a1"})

    child = f"{SESSION}/agent-a1"
    assert {ref.session_id for ref in connector.find_sessions()} == {SESSION, OTHER, child}
    assert [ref.session_id for ref in connector.find_sessions(SESSION)] == [SESSION, child]
    by_ref = load_connector("claude-code", text=True).read_history(
        SessionRef(provider="claude-code", session_id=child)
    )
    assert [artifact.text for artifact in by_ref.artifacts] == ["Child"]


def test_session_of_another_provider_is_unsupported(connector):
    ref = SessionRef(provider="codex", session_id=SESSION)
    assert isinstance(connector.read_session(ref), Unsupported)
    assert isinstance(connector.read_history(ref), Unsupported)


def test_public_samples(connector, shared, tmp_path):
    samples = shutil.copytree(shared("transcripts") / "claude-code", tmp_path / "samples")
    read = history(connector, samples / "record-types.jsonl")
    assert (read.ref.session_id, read.snapshot.title) == ("ses_stage0_small", "Stage0 small fixture")
    assert [text for text in read.texts if text != "[trimmed for fixture]"] == [
        *("Hello", "I'll list files.", "Done.", "Partial reply", "Listing the files.")
    ]
    assert read.warnings == []
    parent, child = connector.find_sessions(str(next(samples.glob("0a*.jsonl"))))
    assert child.session_id == f"{parent.session_id}/agent-a0ad4f44468bdf20d"


def queued(uuid, prompt, **more):
    attachment = {"type": "queued_command", "commandMode": "prompt", "prompt": prompt} | more
    return {"type": "attachment", "uuid": uuid, "sessionId": SESSION, "attachment": attachment}


def test_all_that_the_user_typed_is_theirs_and_nothing_that_another_agent_sent(connector, tmp_path):
    command = "<command-message>review</command-message>\n<command-name>/review</command-name>\n"
    path = write(
        tmp_path / "s.jsonl",
        queued("q1", "Leave the tests"),
        queued("q2", [{"type": "image"}, {"type": "text", "text": "Like this"}], origin={"kind": "human"}),
        queued("q3", "HIDDEN", commandMode="task-notification"),
        queued("q4", "HIDDEN", origin={"kind": "peer"}),
        queued("q5", '<teammate-message teammate_id="a">HIDDEN</teammate-message>'),
        claude("user", "u1", f"{command}<command-args>only <b>tax</b></command-args>"),
        claude("user", "u2", f"{command}<command-args> </command-args>"),
        claude("user", "u3", '<teammate-message teammate_id="a" summary="a > b">HIDDEN</teammate-message>'),
        claude("user", "u4", "Another Claude session sent a message:\nHIDDEN"),
        claude("user", "u5", "<ide_selection>HIDDEN</ide_selection> What is <ide_selection> for?"),
    )
    read = history(connector, path)
    assert read.texts == [
        "Leave the tests",
        "Like this",
        "/review only <b>tax</b>",
        "What is <ide_selection> for?",
    ]
    assert [artifact.metadata["role"] for artifact in read.artifacts] == ["user"] * 4


def test_title_of_another_session_is_passed_over(connector, tmp_path):
    def summary(text, leaf):
        return {"type": "summary", "summary": text, "leafUuid": leaf}

    path = write(
        tmp_path / "s.jsonl",
        *(summary("Before its record", "u2"), summary("Foreign", "elsewhere"), claude("user", "u1", "Go")),
        {"type": "custom-title", "customTitle": "Foreign", "sessionId": OTHER},
    )
    read = history(connector, path)
    assert read.snapshot.title is None
    read = history(connector, write(path, claude("user", "u2", "On"), mode="a"), read.cursor)
    assert read.snapshot.title == "Before its record"
    write(path, summary("After its record", "u2"), summary("Foreign", "elsewhere"), mode="a")
    assert history(connector, path, read.cursor).snapshot.title == "After its record"
