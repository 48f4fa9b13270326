import json
import subprocess
import sys

import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt

from fanboard.cli import main
from fanboard_domain.settings import Settings
from store.tenants import tenants, usage


@pytest.fixture
def fanboard(stack, tenant):
    def run(*arguments, status=0, input=None, **variables):
        environment = {"FANBOARD_URL": stack.url, "FANBOARD_API_KEY": tenant.api_key, **variables}
        done = CliRunner().invoke(main, arguments, input=input, env=environment, catch_exceptions=False)
        assert done.exit_code == status, done.output
        return done.output.strip()

    return run


def test_a_fan_out_can_be_played_from_the_command_line(fanboard):
    root = fanboard("session", "create", "Fix it")
    token = fanboard("session", "token", fanboard("spawn", "Look", "-s", root))
    log = "\ufeff3 passed \x1b[31m\x07\r\n".encode()

    shared = fanboard("share", "fact", "3 tests pass", "--evidence", "-", input=log, FANBOARD_TOKEN=token)
    refused = fanboard("share", "FACT", "REJECTME", status=1, FANBOARD_TOKEN=token)

    note = shared.removeprefix("admitted as ")
    assert refused.startswith("rejected (vague): Too vague")
    assert fanboard("read", "-s", root).endswith("] 3 tests pass")
    assert fanboard("read", "--type", "claim", FANBOARD_SESSION=root) == "No notes."
    assert fanboard("expand", note, "-s", root) == "3 passed \\x07"
    assert fanboard("retract", note, "-s", root) == f"{note} is retracted."
    assert json.loads(fanboard("tool", "worker_context", FANBOARD_TOKEN=token))["goal"] == "Look"
    assert json.loads(fanboard("tool", "--for-model", "list_tasks", "-s", root))["counts"] == {"running": 1}
    assert json.loads(fanboard("session", "end", root, "--json"))["status"] == "completed"


def test_topic_is_corrected_searched_exported_and_forgotten(fanboard):
    def worker_of(title):
        root = fanboard("session", "create", title, "--topic", "Team *db*")
        return "-s", fanboard("spawn", "Look", "-s", root)

    monday, tuesday = worker_of("Monday"), worker_of("Tuesday")
    wrong = fanboard("share", "FACT", "db/pool.py has a size of 10", *monday).split()[-1]
    dead_end = fanboard("share", "FAIL", "Ran <b>migrate</b>: timed out", *monday).split()[-1]
    correction = "FACT", "db/pool.py has a size of 50", "--corrects", wrong, "--evidence", "-"
    right = fanboard("share", *correction, *tuesday, input="```\nSIZE = 50").split()[-1]

    assert fanboard("topic", "list").startswith("Team *db*: 1 FACT, 1 FAIL, from 2 runs")
    assert fanboard("read", "--query", "migration timing", *tuesday).startswith(f"[{dead_end} ")
    assert fanboard("topic", "search", "Team *db*", "sizes", "pool.py").startswith(f"[{right} ")
    page = MarkdownIt().render(fanboard("topic", "export", "Team *db*"))
    assert all(part in page for part in ("<h1>Team *db*</h1>", "&lt;b&gt;migrate", "<code>```\nSIZE = 50"))
    assert fanboard("topic", "forget", "Team *db*", right) == "Forgot 1 note."
    fanboard("topic", "forget", "Team *db*", input="n", status=1)
    assert fanboard("topic", "forget", "Team *db*", "--yes") == "Forgot 1 note."
    assert "has no notes" in fanboard("topic", "export", "Team *db*", status=1)


def test_absolute_key_in_the_working_folder_is_the_relative_one(fanboard, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    root = fanboard("session", "create")
    worker = fanboard("spawn", "Look", "-s", root)

    fanboard("share", "CLAIM", "Mending the tax", "--key", str(tmp_path / "tax.py"), "-s", worker)

    assert "claim_held" in fanboard("share", "CLAIM", "Mine", "--key", "tax.py", "-s", root, status=1)


def test_refusal_is_one_line_with_its_code(fanboard):
    assert fanboard("read", "-s", fanboard("session", "create"), status=1).endswith(
        "first spawns. (not_found)"
    )


def test_follow_prints_changes_as_they_happen(stack, tenant, client):
    root = client.create_session()
    worker = client.session(root.spawn_worker("Look"))
    note_id = worker.share("FACT", "a.py is slow").admitted[0].id
    command = [sys.executable, "-P", "-m", "fanboard", "follow", "--json", "-s", str(root.id)]

    with subprocess.Popen(command, env=stack.client_env(tenant.api_key), stdout=subprocess.PIPE) as follower:
        try:
            assert json.loads(follower.stdout.readline())["note"]["content"] == "a.py is slow"
            worker.retract_note(note_id)
            assert json.loads(follower.stdout.readline())["kind"] == "retracted"
        finally:
            follower.kill()


def test_operator_makes_tenants_and_keys_and_revokes_them(stack, fanboard):
    direct = {name: stack.env[name] for name in ("FANBOARD_DATABASE_URL", "FANBOARD_ENCRYPTION_KEY")}
    made = json.loads(fanboard("tenant", "create", "acme", **direct))
    key = json.loads(fanboard("key", "create", "ci", "--tenant", made["tenant"], **direct))["api_key"]
    own = ["openai/own", "--api-key", "-", "--options", '{"seed": 7}']
    fanboard("tenant", "set-model", "acme", *own, input="sk-own\n", **direct)
    with stack.engine.connect() as connection:
        terms = usage.terms_of(connection, Settings.read(direct), tenants.find_tenant(connection, "acme"))
    assert terms.model.options == {"seed": 7}
    assert "Ollama" in fanboard("tenant", "set-model", "acme", "local/some/model", status=1, **direct)
    fanboard("tenant", "set-cap", "acme", "5000", **direct)

    assert "acme: openai/own, 5000 tokens a day" in fanboard("tenant", "list", **direct)
    assert "exists" in fanboard("tenant", "create", "acme", status=1, **direct)
    fanboard("session", "create", FANBOARD_API_KEY=key)
    fanboard("key", "revoke", "ci", "--tenant", "acme", **direct)
    assert "revoked  ci" in fanboard("key", "list", "--tenant", "acme", **direct)
    assert "unauthorized" in fanboard("session", "create", status=1, FANBOARD_API_KEY=key)


def test_hooks_help_and_quick_commands_load_neither_pydantic_nor_asyncio():
    script = (
        "import sys, fanboard.cli.board.notes, fanboard.cli.board.sessions;"
        "import fanboard.harness.claude_code.hooks;"
        "fanboard.cli.main(['--help'], standalone_mode=False);"
        "print(*sys.modules, file=sys.stderr)"
    )

    done = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True, text=True, check=True)

    assert not {"pydantic", "pydantic_core", "asyncio"} & {*done.stderr.split()}


def test_help_lists_each_command_as_it_is_and_none_loads_a_server_library_just_to_start():
    script = (
        "import sys, click, fanboard.client.blocking, fanboard.client.asynchronous;"
        "from fanboard.cli import main;"
        "context = click.Context(main);"
        "outlined, loaded = click.HelpFormatter(), click.HelpFormatter();"
        "main.format_commands(context, outlined);"
        "click.Group.format_commands(main, context, loaded);"
        "assert outlined.getvalue() == loaded.getvalue();"
        "print(*sys.modules, file=sys.stderr)"
    )

    done = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True, text=True, check=True)

    assert not {"celery", "litellm", "sqlalchemy", "fastapi", "mcp", "store", "tasks"} & {
        *done.stderr.split()
    }
