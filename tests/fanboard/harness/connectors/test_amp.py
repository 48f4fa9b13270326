"""Amp's CLI needs an account and its server, so a shell script stands in for it."""

import json
import os
import shlex

import pytest

from fanboard.harness.connectors import ConnectorError, find_sessions, load_connector
from tests.fanboard.harness.transcripts import amp_says, history

DONE = {"type": "complete", "stopReason": "end_turn"}


@pytest.fixture
def connector():
    return load_connector("amp", text=True)


@pytest.fixture
def install_amp(tmp_path, monkeypatch):
    def install(script):
        (tmp_path / "amp").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "amp").chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    return install


def export(folder, *messages):
    thread = {"messages": messages, "id": "T-1", "title": "Orders", "updatedAt": "2031-03-01T10:30:00+01:00"}
    (folder / "thread.json").write_text(json.dumps(thread, indent=2))
    return folder / "thread.json"


def test_thread_is_exported_by_its_url(connector, install_amp, shared):
    sample = shlex.quote(str(shared("transcripts") / "amp" / "thread-export.json"))
    install_amp(f'[ "$*" = "threads export T-sanitized-orb-thread" ] && cat {sample}')
    url = "https://ampcode.com/threads/T-sanitized-orb-thread"
    read = history(connector, url)
    assert [(a.metadata["role"], a.metadata.get("tools"), a.text) for a in read.artifacts] == [
        ("user", None, "Inspect the workspace."),
        ("assistant", ["shell_command"], None),
        ("user", None, None),
        ("info", None, None),
        ("assistant", None, "The workspace is ready."),
    ]
    assert read.artifacts[0].locator == {"threadURL": url, "messageID": "msg-user-1"}
    assert (read.snapshot.url, read.snapshot.observation.state) == (url, "idle")
    assert not any(hidden in repr(read) for hidden in ["I will inspect", "pwd", "/workspace", "Compaction"])


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("echo 'Please log in' >&2; exit 3", "exited with 3: Please log in"),
        ("echo 'Welcome to Amp'", "is not an Amp export"),
        ("""echo '{"id": "T-1", "messages": [{'""", "ends early"),
        ("""echo '{"id": "T-1"} {"id": "T-2"}'""", "more follows its end"),
        ("""echo '{"id": "T-2", "messages": []}'""", "is not the thread T-1"),
    ],
)
def test_failed_export_names_the_cause(connector, install_amp, script, cause):
    install_amp(script)
    with pytest.raises(ConnectorError, match=cause):
        history(connector, "T-1")


def test_missing_program_is_named(connector, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ConnectorError, match="`amp` is not on PATH"):
        history(connector, "T-1")


def test_only_a_thread_id_reaches_the_command(connector):
    [error] = find_sessions(connector, "--help")
    assert "starts with T-" in str(error)


def test_message_is_captured_once_it_is_whole(connector, tmp_path):
    asked = [amp_says("user", number, "Go") for number in range(250)]
    first = history(
        connector, export(tmp_path, *asked, amp_says("assistant", 250, "Do", state={"type": "streaming"}))
    )
    assert (len(first.texts), first.snapshot.observation.state) == (250, "working")

    path = export(tmp_path, *asked, amp_says("assistant", 250, "Done", state=DONE))
    second = history(connector, path, first.cursor)
    assert (second.texts, second.snapshot.title) == (["Done"], "Orders")
    assert second.snapshot.observation.observed_at == "2031-03-01T09:30:00.000Z"
    assert history(connector, path, second.cursor).texts == []


@pytest.mark.parametrize("now", [["One"], ["One", "Edited"], ["One", "Edited", "Three"]])
def test_edited_thread_is_read_from_its_start(connector, tmp_path, now):
    def thread(texts):
        return export(tmp_path, *(amp_says("user", number, text) for number, text in enumerate(texts)))

    cursor = history(connector, thread(["One", "Two"])).cursor
    assert history(connector, thread(now), cursor).texts == now


def test_tool_that_waits_for_approval_means_awaiting_input(connector, tmp_path):
    waiting = {"role": "user", "content": [{"type": "tool_result", "run": {"status": "blocked-on-user"}}]}
    assert history(connector, export(tmp_path, waiting)).snapshot.observation.state == "awaiting-input"


def test_export_saved_on_windows_reads_the_same(connector, tmp_path):
    path = export(tmp_path, amp_says("user", 0, "Go"))
    clean = history(connector, path).artifacts
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert history(connector, path).artifacts == clean
