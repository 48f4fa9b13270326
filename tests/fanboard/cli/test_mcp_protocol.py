"""`fanboard mcp` speaks the protocol itself. These tests hold it to the official SDK's schemas."""

import json
import subprocess

import pytest
from mcp_types import CallToolResult, DiscoverResult, InitializeResult, ListToolsResult, version

from fanboard.cli.mcp import protocol
from fanboard.local.commands import FANBOARD
from tests.groups import form_group
from tests.stack import bearer


class Pipe:
    def __init__(self, process):
        self.process = process

    def write(self, line):
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def send(self, method, params=None, **more):
        self.write(json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode())

    def read(self):
        return json.loads(self.process.stdout.readline())

    def ask(self, method, params=None):
        self.send(method, params, id="asked")
        answer = self.read()
        assert answer["id"] == "asked"
        return answer


@pytest.fixture
def root(client):
    return form_group(client)[0]


@pytest.fixture
def pipe(stack, root, request):
    command = [*FANBOARD, "mcp", *getattr(request, "param", ())]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=stack.client_env(root.create_token()), **pipes) as process:
        yield Pipe(process)
    assert process.returncode == 0


def stateless(named=version.LATEST_MODERN_VERSION, **params):
    return {"_meta": {"io.modelcontextprotocol/protocolVersion": named}, **params}


def test_it_knows_every_version_that_the_sdk_does():
    assert protocol.HANDSHAKE_VERSIONS == version.HANDSHAKE_PROTOCOL_VERSIONS
    assert protocol.STATELESS_VERSIONS == version.MODERN_PROTOCOL_VERSIONS


def test_client_with_a_handshake_agrees_on_a_version_and_hears_of_new_tools(pipe):
    for asked, agreed in ("2024-11-05", "2024-11-05"), ("2099-01-01", version.LATEST_HANDSHAKE_VERSION):
        opened = InitializeResult.model_validate(pipe.ask("initialize", {"protocolVersion": asked})["result"])
        assert (opened.protocol_version, opened.capabilities.tools.list_changed) == (agreed, True)
    pipe.send("notifications/initialized")
    assert pipe.ask("ping")["result"] == {}
    listed = ListToolsResult.model_validate(pipe.ask("tools/list")["result"])
    assert "spawn_task" in [tool.name for tool in listed.tools]

    spawned = set()
    for number in range(2):
        spawn = {"name": "spawn_task", "arguments": {"goal": "Look.", "request_id": "é 1"}}
        pipe.send("tools/call", spawn, id=number)
        assert pipe.read()["method"] == "notifications/tools/list_changed"
        spawned.add(CallToolResult.model_validate(pipe.read()["result"]).structured_content["task_id"])
    assert len(spawned) == 1


@pytest.mark.parametrize("pipe", [["--text-only"]], indirect=True)
def test_client_without_a_handshake_is_served_in_the_versions_that_are_offered(pipe):
    found = DiscoverResult.model_validate(pipe.ask("server/discover", stateless())["result"])
    assert found.supported_versions == [version.LATEST_MODERN_VERSION]
    read = pipe.ask("tools/call", stateless(name="read_board"))["result"]
    assert (read["resultType"], "structuredContent" in read) == ("complete", False)
    refused = pipe.ask("tools/list", stateless("2099-01-01"))["error"]
    assert (refused["code"], refused["data"]["supported"]) == (-32022, found.supported_versions)


def test_bad_messages_get_errors_and_the_server_goes_on(pipe):
    for line, code in [
        (b"{", -32700),
        (b"\xff\xfe\xfd", -32700),
        (b"[" * 100_000, -32700),
        (b"[]", -32600),
        (b'{"id": true, "method": "ping"}', -32600),
        (b'{"id": 1, "method": "resources/list"}', -32601),
        (b'{"id": 1, "method": "ping", "params": 7}', -32602),
        (b'{"id": 1, "method": "tools/call"}', -32602),
        (b'{"id": 1, "method": "tools/call", "params": {"name": "read_board", "arguments": []}}', -32602),
    ]:
        pipe.write(line)
        assert pipe.read()["error"]["code"] == code, line[:80]
    assert pipe.ask("tools/call", {"name": "\ud800"})["result"]["isError"]
    assert pipe.ask("ping")["result"] == {}


NOTICE = {"jsonrpc": "2.0", "method": "notifications/initialized"}
RESPONSE = {"jsonrpc": "2.0", "id": 9, "result": {}}
HELLO = {"protocolVersion": "2025-03-26", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}}
HANDSHAKE = {"jsonrpc": "2.0", "id": 3, "method": "initialize", "params": HELLO}
BATCH = [
    {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "read_board"}},
    NOTICE,
    7,
    {"jsonrpc": "2.0", "id": 2, "method": "tools/list"},
]


def assert_answers_the_batch(answers):
    read, refused, listed = answers
    assert [answer["id"] for answer in answers] == [1, None, 2]
    assert not CallToolResult.model_validate(read["result"]).is_error
    assert refused["error"]["code"] < 0
    assert ListToolsResult.model_validate(listed["result"]).tools


def test_batch_is_answered_only_in_the_version_that_has_batches(pipe):
    pipe.ask("initialize", {"protocolVersion": "2025-03-26"})
    for batch in ([NOTICE], [RESPONSE], BATCH):
        pipe.write(json.dumps(batch).encode())
    assert_answers_the_batch(pipe.read())
    for refused in ([], [HANDSHAKE, *BATCH]):
        pipe.write(json.dumps(refused).encode())
        assert pipe.read()["error"]["code"] == -32600

    pipe.ask("initialize", {"protocolVersion": "2025-06-18"})
    pipe.write(json.dumps(BATCH).encode())
    assert pipe.read()["error"]["code"] == -32600


def test_batch_is_answered_over_http_too_and_takes_effect_once(stack, root):
    spawn = {"name": "spawn_task", "arguments": {"goal": "Twin"}}
    spawns = [{"jsonrpc": "2.0", "id": n, "method": "tools/call", "params": spawn} for n in range(2)]
    with bearer(stack.url, root.create_token()) as http:
        http.headers["Accept"] = "application/json, text/event-stream"

        assert_answers_the_batch(http.post("/mcp", json=BATCH).json())
        batches = [NOTICE], [RESPONSE], [], [7], [HANDSHAKE, *BATCH]
        assert [http.post("/mcp", json=batch).status_code for batch in batches] == [202, 202, 400, 400, 400]
        for headers, status in [
            ({"MCP-Protocol-Version": "2025-06-18"}, 400),
            ({"Accept": "text/html"}, 406),
            ({"Content-Type": "text/plain"}, 400),
        ]:
            assert http.post("/mcp", json=BATCH, headers=headers).status_code == status
        # Escaped, this is over the limit of a body.
        large = {"jsonrpc": "2.0", "id": 4, "method": "ping", "params": {"_meta": {"a": "é" * 300_000}}}
        assert http.post("/mcp", json=[large]).json() == [{"jsonrpc": "2.0", "id": 4, "result": {}}]
        http.post("/mcp", json=spawns, headers={"Idempotency-Key": "1"}).raise_for_status()
        stream = http.post("/mcp", json=spawns, headers={"Idempotency-Key": "1", "Mcp-Session-Id": "a"})

    events = [json.loads(line[5:]) for line in stream.iter_lines() if line.startswith("data:")]
    assert [event.get("id") for event in events] == [None, 0, 1]
    assert [task.goal for task in root.list_tasks().tasks].count("Twin") == 2


def test_long_wait_holds_up_no_other_call_and_can_be_cancelled(pipe, root):
    task = root.spawn_task("Look.").task_id
    wait = {"name": "wait_tasks", "arguments": {"task_ids": [str(task)], "wait_seconds": 100}}
    pipe.send("tools/call", wait, id=1)
    pipe.send("tools/call", wait, id=2)
    assert not pipe.ask("tools/call", {"name": "read_board"})["result"]["isError"]
    pipe.send("notifications/cancelled", {"requestId": 1})
    pipe.ask("ping")

    root.cancel_task(task)
    assert pipe.read()["id"] == 2
    pipe.process.stdin.close()
    assert pipe.process.stdout.read() == b""
