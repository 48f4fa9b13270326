import json
import sys
import tomllib

import pytest

from tests.fanboard.harness.scratch_home import set_up

THEIR_HOOK = {"matcher": "Bash", "hooks": [{"type": "command", "command": "./check.sh"}]}
SETTINGS = {"model": "opus", "hooks": {"PreToolUse": [THEIR_HOOK]}, "env": {"NAME": "Zoë"}}
STATE = {"history": ["cut \ud83d"], "mcpServers": {"other": {"command": "other"}}}
CONFIG = (
    '# Mine.\nmodel = "gpt-5"  # for now\n\n[mcp_servers.other]\ncommand = "other"\n\n[tui]\ntheme = "x"\n'
)


def files(home):
    return {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}


@pytest.mark.parametrize("program", ["claude-code", "codex"])
def test_setup_is_idempotent_writes_no_key_and_is_undone_without_trace(tmp_path, program):
    assert set_up(tmp_path, program, FANBOARD_API_KEY="fbk_secret").exit_code == 0
    written = files(tmp_path)
    assert written
    assert not any(b"fbk_" in content for content in written.values())

    assert "nothing to change" in set_up(tmp_path, program).stdout
    assert files(tmp_path) == written

    set_up(tmp_path, program, "--undo")
    assert files(tmp_path) == {}
    assert "nothing to change" in set_up(tmp_path, program, "--undo").stdout


def test_claude_codes_other_settings_links_and_modes_are_kept(tmp_path):
    real, link, state = tmp_path / "dotfile", tmp_path / ".claude/settings.json", tmp_path / ".claude.json"
    real.write_bytes(json.dumps(SETTINGS, indent=4).replace("\n", "\r\n").encode("utf-8-sig"))
    real.chmod(0o640)
    link.parent.mkdir()
    link.symlink_to(real)
    state.write_text(json.dumps(STATE))

    set_up(tmp_path, "claude-code", FANBOARD_HOME=str(tmp_path / "earlier"))
    set_up(tmp_path, "claude-code")
    theirs, ours = json.loads(real.read_bytes())["hooks"]["PreToolUse"]
    assert theirs == THEIR_HOOK
    assert "earlier" not in json.dumps(ours) + state.read_text()
    assert set(json.loads(state.read_bytes())["mcpServers"]) == {"other", "fanboard"}

    set_up(tmp_path, "claude-code", "--undo")
    assert (json.loads(real.read_bytes()), json.loads(state.read_bytes())) == (SETTINGS, STATE)
    assert link.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    "config",
    [CONFIG, CONFIG.replace("\n", "\r\n"), 'model = "x"', 'mcp_servers = {other = {command = "o"}}\n'],
)
def test_codexs_other_settings_and_comments_are_kept(tmp_path, config):
    (file := tmp_path / "config.toml").write_bytes(config.encode())

    set_up(tmp_path, "codex", CODEX_HOME=str(tmp_path), FANBOARD_HOME=str(tmp_path / "earlier"))
    set_up(tmp_path, "codex", CODEX_HOME=str(tmp_path))
    server = tomllib.loads(file.read_text())["mcp_servers"]["fanboard"]
    assert (server["command"], server["args"][-2:]) == (sys.executable, ["mcp", "--text-only"])
    assert server["env"] == {"FANBOARD_HOME": str(tmp_path / "it's state")}

    set_up(tmp_path, "codex", "--undo", CODEX_HOME=str(tmp_path))
    assert tomllib.loads(file.read_text()) == tomllib.loads(config)
    assert file.read_text().count("#") == config.count("#")


@pytest.mark.parametrize(
    "config",
    [
        'tools.web_search = true\n# Mine.\nmodel = "x"  # for now\n',
        'mcp_servers.other.command = "o"\n# Mine.\nmodel = "x"\n\n[tui]\ntheme = "x"\n',
        'a.b = nan\r\nmodel = "x"\r\n[mcp_servers]\r\n# None yet.\r\n',
        'notes = """\n[mcp_servers.fanboard]\nkept = 1\n"""\ngrid = [\n[1],\n]\n',
    ],
)
def test_codexs_file_is_only_added_to_and_undo_restores_every_byte(tmp_path, config):
    (file := tmp_path / "config.toml").write_bytes(config.encode())

    for home in "earlier", "later":
        set_up(tmp_path, "codex", CODEX_HOME=str(tmp_path), FANBOARD_HOME=str(tmp_path / home))
        server = tomllib.loads(file.read_text())["mcp_servers"]["fanboard"]
        assert set(server) == {
            "command",
            "args",
            "required",
            "default_tools_approval_mode",
            "env_vars",
            "env",
        }
        assert server["env"] == {"FANBOARD_HOME": str(tmp_path / home)}
        assert file.read_bytes().startswith(config.encode())

    set_up(tmp_path, "codex", "--undo", CODEX_HOME=str(tmp_path))
    assert file.read_bytes() == config.encode()


def test_undo_keeps_what_was_written_after_codexs_entry(tmp_path):
    (file := tmp_path / "config.toml").write_text(CONFIG)
    set_up(tmp_path, "codex", CODEX_HOME=str(tmp_path))
    later = '\n# For work.\n[profiles.work]\nmodel = "y"\n'
    file.write_text(file.read_text() + later)

    set_up(tmp_path, "codex", "--undo", CODEX_HOME=str(tmp_path))

    assert file.read_text() == CONFIG + later


@pytest.mark.parametrize(
    ("program", "name", "content", "cause"),
    [
        ("claude-code", "settings.json", '{"model": ', "Expecting value"),
        ("claude-code", "settings.json", "[]", "not hold a JSON object"),
        ("claude-code", "settings.json", '{"hooks": {"SubagentStop": "x"}}', "hooks for SubagentStop"),
        ("claude-code", ".claude.json", '{"mcpServers": {"fanboard": {"url": "mine"}}}', "did not write"),
        ("codex", "config.toml", "model = \n", "line 1"),
        ("codex", "config.toml", "[a]\nb = 1\nb = 2\n", "line 3"),
        ("codex", "config.toml", '[mcp_servers.fanboard]\nurl = "mine"\n', "did not write"),
    ],
)
def test_settings_that_cannot_be_merged_are_named_and_nothing_is_written(
    tmp_path, program, name, content, cause
):
    (tmp_path / name).write_text(content)
    before = files(tmp_path)

    refused = set_up(tmp_path, program, CLAUDE_CONFIG_DIR=str(tmp_path), CODEX_HOME=str(tmp_path))

    assert refused.exit_code == 1
    assert name in refused.stderr
    assert cause in refused.stderr
    assert files(tmp_path) == before


def test_users_own_mission_command_is_left_alone(tmp_path):
    (theirs := tmp_path / ".claude/commands/mission.md").parent.mkdir(parents=True)
    theirs.write_text("State our mission.")

    assert "Rename it first" in set_up(tmp_path, "claude-code").output
    set_up(tmp_path, "claude-code", "--undo")

    assert files(tmp_path) == {theirs: b"State our mission."}
