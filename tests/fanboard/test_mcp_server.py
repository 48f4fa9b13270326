"""MCP with a session's token. The ledger's conformance suite covers it with a key."""

import json

import pytest

from fanboard.local.commands import FANBOARD
from tests.groups import admitted, form_group
from tests.mcp_clients import over_http, over_stdio
from tests.relay import relay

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
