"""MCP with a session's token. The ledger's conformance suite covers it with a key."""

import json

import anyio
import httpx2
import pytest
from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client

from fanboard.api.mcp_transport import require_known_origin
from fanboard.local.commands import FANBOARD
from fanboard_domain.errors import Forbidden
from tests.groups import admitted, form_group
from tests.mcp_clients import over_http, over_stdio
from tests.relay import relay
from tests.stack import bearer

WORKER_TOOLS = {
    *("share_note", "read_board", "expand_note", "retract_note"),
    *("worker_context", "worker_complete", "worker_block"),
}


def at_mcp(stack, session):
    return over_http(f"{stack.url}/mcp", {"Authorization": f"Bearer {session.create_token()}"})


def refusal(result):
    assert result.is_error
    return json.loads(result.content[0].text)["code"]


@pytest.mark.parametrize("way", ["http", "stdio"])
def test_worker_has_exactly_its_tools_and_hears_the_board_in_their_results(way, stack, client, tmp_path):
    root, worker, peer = form_group(client)
    with relay(stack.url) as line:
        env = stack.client_env(worker.create_token()) | {"FANBOARD_URL": line.url}
        with at_mcp(stack, worker) if way == "http" else over_stdio([*FANBOARD, "mcp"], env, tmp_path) as mcp:
            listed = {name: tool.input_schema for name, tool in mcp.tools().items()}
            assert listed == {tool.name: tool.parameters for tool in worker.tools().tools}
            assert set(listed) == WORKER_TOOLS
            hints = {name: tool.annotations for name, tool in mcp.tools().items()}
            assert {name for name in hints if hints[name].destructive_hint} == {"retract_note"}
            assert {name for name in hints if hints[name].read_only_hint} == {
                name for name in hints if name.startswith(("read_", "expand_")) or name == "worker_context"
            }
            for name in "spawn_task", "coordination", "create_token", "nonsense":
                assert refusal(mcp.call(name, {"goal": "Escape."})) == "forbidden"
            assert refusal(mcp.call("share_note", {"notes": []})) == "invalid"

            admitted(peer.share("FAIL", "Raising the limit in lex.py still overflows"))
            line.lose.append("updates")
            shared = mcp.call("share_note", {"notes": [{"type": "FACT", "content": "lex.py drops tabs"}]})
            assert shared.structured_content["admitted"][0]["writer_label"] == worker.get().label
            assert "still overflows" in shared.content[1].text
            assert shared.structured_content["board_update"] == shared.content[1].text
            assert len(mcp.call("worker_context").content) == 1

            admitted(peer.share("FACT", "parse.py needs tabs"))
            delta = mcp.call("worker_complete", {"summary": "Mended."}).content[1].text
            assert "needs tabs" in delta
            assert "overflows" not in delta
    assert {task.result for task in root.list_tasks().tasks} == {"Mended.", None}


def test_arguments_as_models_write_them_work_as_the_clean_ones_do(stack, client):
    root, _ = form_group(client, 1)
    with at_mcp(stack, root) as mcp:
        mcp.call("share_note", {"notes": json.dumps([{"type": "FACT", "content": "tax.py:40 rounds early"}])})
        assert "rounds early" in mcp.call("read_board", {"types": '["FACT", "FAIL"]'}).content[0].text
        spawned = mcp.call("spawn_task", {"goal": "Mend it", "agent_type": "", "context": "", "parents": []})
        assert not spawned.is_error


def test_strict_coordinators_stripped_tools_are_absent_and_refused(stack, client):
    root = client.create_session(tools=[{"name": "terminal"}, {"name": "todo"}])
    root.command("/mission Mend the parser.\nRubric: pytest passes")

    with at_mcp(stack, root) as mcp:
        assert set(mcp.tools()) == {tool.name for tool in root.tools().tools} - {"todo"}
        assert "terminal" not in mcp.tools()
        assert refusal(mcp.call("terminal")) == refusal(mcp.call("worker_complete", {"summary": "x"}))
        assert refusal(mcp.call("terminal")) == "forbidden"


def test_board_tools_appear_at_the_first_spawn(stack, client):
    with at_mcp(stack, client.create_session()) as mcp:
        assert "read_board" not in mcp.tools()
        assert refusal(mcp.call("read_board")) == "forbidden"
        assert not mcp.call("spawn_task", {"goal": "Look."}).is_error
        assert "read_board" in mcp.tools()


def post(http, method, params=None, path="/mcp", **headers):
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}}
    headers = {"Accept": "application/json, text/event-stream", **headers}
    return http.post(path, json=message, headers={n.replace("_", "-"): v for n, v in headers.items()})


def test_client_with_a_handshake_is_told_over_http_that_its_tools_changed(stack, client):
    headers = {"Authorization": f"Bearer {client.create_session().create_token()}"}

    async def converse():
        told = anyio.Event()

        async def hear(message):
            if getattr(message, "method", "") == "notifications/tools/list_changed":
                told.set()

        async with (
            httpx2.AsyncClient(headers=headers, timeout=60, verify=False, trust_env=False) as http,
            streamable_http_client(f"{stack.url}/mcp", http_client=http) as streams,
            ClientSession(*streams, message_handler=hear) as mcp,
        ):
            assert (await mcp.initialize()).capabilities.tools.list_changed
            assert "task_id" in (await mcp.call_tool("spawn_task", {"goal": "Look."})).structured_content
            with anyio.fail_after(60):
                await told.wait()

    anyio.run(converse)


def test_a_repeated_spawn_takes_effect_once(stack, client):
    root = client.create_session()
    spawn = {"name": "spawn_task", "arguments": {"goal": "Look."}}
    named = {"name": "spawn_task", "arguments": {"goal": "Look.", "request_id": "é 1"}}

    with bearer(stack.url, root.create_token()) as http:
        session = post(http, "tools/list").headers["Mcp-Session-Id"]
        for params, headers, spawns in [
            (named, {}, 1),
            (spawn, {"Idempotency_Key": "k"}, 1),
            (spawn, {"Mcp_Session_Id": session}, 1),
            (spawn, {}, 2),
        ]:
            before = len(root.list_tasks().tasks)
            for _ in range(2):
                assert '"isError":false' in post(http, "tools/call", params, **headers).text
            assert len(root.list_tasks().tasks) - before == spawns
        named["arguments"]["goal"] = "Leap."
        assert "conflict" in post(http, "tools/call", named).json()["result"]["content"][0]["text"]


def test_a_foreign_origin_is_refused_and_a_result_can_come_once(stack, client):
    with bearer(stack.url, client.create_session().create_token()) as http:
        for origin in "https://other.invalid", "null", "http://localhost.other.invalid", "":
            assert post(http, "tools/list", Origin=origin).status_code == 403
        for origin in stack.url, "http://localhost:6274":
            assert post(http, "tools/list", Origin=origin).status_code == 200
        result = post(http, "tools/call", {"name": "list_tasks"}, "/mcp?results=text").json()["result"]

    assert (json.loads(result["content"][0]["text"])["tasks"], "structuredContent" in result) == ([], False)
    require_known_origin({"origin": "https://b.invalid"}, "https://a.invalid, https://B.invalid/")
    with pytest.raises(Forbidden):
        require_known_origin({"origin": "http://b.invalid"}, "https://b.invalid")
