import json
import subprocess
import sys
from uuid import uuid4

import pytest
from click.testing import CliRunner

from fanboard.cli import main
from fanboard.cli.ledger import capture as command
from tests.fanboard.harness.ledgers import ledger_url, new_ledger
from tests.fanboard.harness.transcripts import SESSION, claude, write

__all__ = ["ledger_url", "new_ledger"]

KEY = "AKIA" + "Q7ZP3LXV9RT2MW5K"


@pytest.fixture
def tenant_name():
    return str(uuid4())


@pytest.fixture
def ledger(new_ledger, tenant_name):
    return new_ledger(tenant_name)


@pytest.fixture
def capture(ledger, ledger_url, tenant_name, tmp_path):
    env = {
        "FANBOARD_DATABASE_URL": ledger_url,
        "FANBOARD_HOME": str(tmp_path / "home"),
        "CLAUDE_CONFIG_DIR": str(tmp_path),
    }
    return lambda *words: CliRunner().invoke(
        main, ["capture", "claude-code", "--tenant", tenant_name, *words], env=env, catch_exceptions=False
    )


@pytest.fixture
def transcript(tmp_path):
    return write(
        tmp_path / "projects" / "shop" / f"{SESSION}.jsonl",
        claude("user", "u1", f"Deploy with {KEY}"),
        claude("assistant", "a1", "Deployed.", stop_reason="end_turn"),
        {"type": "ai-title", "aiTitle": "[b]Ship\n\x1b[2Jit"},
    )


def test_every_session_is_captured_as_metadata_by_default(capture, ledger, transcript):
    result = capture()
    assert (result.exit_code, result.stderr) == (0, "")
    assert result.stdout.splitlines() == [
        rf"claude-code:{SESSION}  idle  2 new  [b]Ship \x1b[2Jit",
        "1 session, 2 new artifacts, metadata only.",
    ]
    assert [found.text_captured for found in ledger.search_artifacts().items] == [False, False]
    assert "0 new artifacts" in capture().stdout


def test_text_can_follow_metadata_and_a_secret_in_it_is_pointed_out(capture, ledger, transcript):
    capture()
    result = capture(str(transcript), "--text", "--json")
    [leak] = ledger.search_artifacts(KEY).items
    [session] = json.loads(result.stdout)["sessions"]
    assert session["ref"] == {"provider": "claude-code", "sessionId": SESSION}
    assert (session["added"], session["secrets"]) == (2, [{"native_id": "u1", "artifact_id": leak.id}])
    assert f"message u1 (artifact {leak.id}) seems to hold a secret" in result.stderr
    assert KEY not in result.output


def test_bad_source_fails_the_command_but_not_the_other_sources(capture, transcript):
    result = capture("typo.jsonl", SESSION, "--json")
    printed = json.loads(result.stdout)
    assert (result.exit_code, printed["added"]) == (1, 2)
    assert "typo.jsonl is not a file" in printed["errors"][0]


def test_session_token_captures_its_own_session_and_no_other(stack, http, transcript, tmp_path):
    own = http.post("/v1/sessions", json={"ref": {"provider": "claude-code", "sessionId": SESSION}}).json()
    token = http.post(f"/v1/sessions/{own['id']}/tokens").json()["token"]
    env = stack.client_env(token) | {"FANBOARD_DATABASE_URL": "", "FANBOARD_HOME": str(tmp_path / "home")}
    other = write(tmp_path / f"{uuid4()}.jsonl", claude("user", "u1", "Hello"))

    def capture(path):
        result = CliRunner().invoke(main, ["capture", "claude-code", str(path), "--json"], env=env)
        [session] = json.loads(result.stdout)["sessions"]
        return session["added"], session["error"]

    assert [capture(transcript), capture(transcript)] == [(2, None), (0, None)]
    added, error = capture(other)
    assert added == 0
    assert "A session token reaches only its own session" in error


def test_long_capture_logs_its_progress(capture, transcript, monkeypatch):
    monkeypatch.setattr(command, "_LOG_EVERY_SECONDS", 0)
    assert f"{SESSION}: 2 new, 100% read" in capture().stderr


def test_help_loads_no_heavy_library():
    heavy = "{'sqlalchemy', 'rich', 'zstandard', 'verifier', 'httpx'}"
    program = f"import sys, fanboard.cli.ledger.capture; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
