import json
import subprocess
import sys

from tests.groups import admitted, contents, form_group
from tests.relay import Handler, serving
from tests.stack import ROOT

SCRIPT = ROOT / "examples" / "agent_loop.py"


def calling(name, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"tool_calls": [{"id": name, "type": "function", "function": function}]}


def test_example_loop_reads_and_writes_the_board(stack, client, tmp_path):
    root, worker, peer = form_group(client)
    admitted(peer.share("FAIL", "Raising the limit in lex.py still overflows"))
    (tmp_path / "lex.py").touch()
    fact = {"type": "FACT", "content": "lex.py is the only module"}
    script = [calling("list_files"), calling("spawn_task", goal="g"), calling("share_note", notes=[fact])]
    script.append({"content": "One module."})
    asked = []

    class Model(Handler):
        def do_POST(self):  # noqa: N802
            asked.append(json.loads(self.body()))
            message = {"role": "assistant"} | script[len(asked) - 1]
            self.reply(200, json.dumps({"choices": [{"message": message}]}).encode())

    with serving(Model) as model:
        settings = {"MODEL": "stand-in", "OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "none"}
        env = stack.client_env(worker.create_token()) | settings | {"no_proxy": "127.0.0.1"}
        printed = subprocess.check_output([sys.executable, SCRIPT], input=b"Look.", env=env, cwd=tmp_path)

    assert printed == b"One module.\n"
    assert fact["content"] in contents(root)
    assert {"list_files", "share_note"} <= {tool["function"]["name"] for tool in asked[0]["tools"]}
    assert "still overflows" in asked[0]["messages"][1]["content"]
    assert asked[1]["messages"][-1]["content"] == '["lex.py"]'
    assert "not among this session's tools" in asked[2]["messages"][-1]["content"]
    assert SCRIPT.read_text().count("  # board\n") <= 10
