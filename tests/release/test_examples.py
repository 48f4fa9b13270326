"""The examples that a release shipped, and the tested blocks of its manual, on today's code."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.release.models import scripted
from tests.release.programs import python
from tests.stack import ROOT

_BLOCK = re.compile(r"<!-- tested(?: as (\S+))? -->\n```(\w+)\n(.*?)\n```", re.DOTALL)
_READER_S_DATABASE = "postgresql+psycopg://app@localhost/app"


@pytest.fixture
def new_env(stack, tmp_path):
    """The environment of a user with a tenant of their own."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    own = {"FANBOARD_HOME": str(tmp_path / "home"), "PATH": path, "no_proxy": "127.0.0.1"}
    return lambda credential=None: stack.client_env(credential or stack.new_tenant().api_key) | own


def blocks(source, *languages):
    pages = [source / "README.md", *sorted(source.glob("docs/**/*.md"))]
    found = [(page.name, *block) for page in pages for block in _BLOCK.findall(page.read_text())]
    chosen = [(page, path, code) for page, path, language, code in found if path or language in languages]
    assert any(not path for _, path, _ in chosen)
    return chosen


def test_python_in_the_manual_runs(source, new_env, postgres, monkeypatch):
    for page, path, code in blocks(source, "python"):
        if path:
            continue
        if _READER_S_DATABASE in code:
            ours = re.sub(r"^[^:]+", "postgresql+psycopg", postgres.new_database())
            code = code.replace(_READER_S_DATABASE, ours)
        monkeypatch.delenv("FANBOARD_TOKEN", raising=False)
        for name, value in new_env().items():
            monkeypatch.setenv(name, value)
        names = {"__name__": "__main__"}
        exec(compile(code, page, "exec"), names)  # In this process, which saves a start for each.
        if "engine" in names:
            names["engine"].dispose()
        if "client" in names:
            names["client"].close()


def test_commands_in_the_manual_run(source, new_env, tmp_path):
    """Each command starts a process, so a block that today's manual still has is left to its tests."""
    still_tested = {code for _, _, code in blocks(ROOT, "sh")}
    for page, path, code in blocks(source, "sh"):
        if path:
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_text(code)
        if path or code in still_tested:
            continue
        command = ["bash", "-euo", "pipefail", "-c", code]
        done = subprocess.run(command, cwd=tmp_path, env=new_env(), capture_output=True, text=True)
        assert done.returncode == 0, f"{page}\n{done.stdout}{done.stderr}"


def test_handoff_example_hands_its_unit_over(source, new_env, tmp_path):
    printed = python(source / "examples" / "handoff" / "handoff.py", env=new_env(), cwd=tmp_path)

    assert "The new lead reads: Totals are integer cents now" in printed
    assert re.search(r"lead +codex", printed)


def test_agent_loop_example_reads_and_writes_the_board(source, new_env, client, tmp_path):
    root = client.create_session()
    worker = client.session(root.spawn_worker("Look"))
    root.share("FAIL", "Raising the limit in lex.py still overflows")
    arguments = json.dumps({"notes": [{"type": "FACT", "content": "lex.py is the only module"}]})
    call = {"id": "1", "type": "function", "function": {"name": "share_note", "arguments": arguments}}

    def reply(request):
        said = request["messages"]
        return {"tool_calls": [call]} if len(said) <= 2 else {"content": said[1]["content"]}

    with scripted(reply) as url:
        model = {"MODEL": "stand-in", "OPENAI_BASE_URL": url, "OPENAI_API_KEY": "none"}
        env = new_env(worker.create_token()) | model
        printed = python(source / "examples" / "agent_loop.py", env=env, input="Look.", cwd=tmp_path)

    assert "still overflows" in printed
    assert "lex.py is the only module" in root.read_board().render
