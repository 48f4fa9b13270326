"""Claude Code and Codex in the sandbox: their logins, and how their runs end."""

import json

import pytest

from tests.agents.model import TOKENS_A_CALL, tool

pytestmark = pytest.mark.long

COMMANDS = {
    "claude": lambda line: tool("Bash", command=line),
    "codex": lambda line: tool("exec_command", cmd=line),
}


@pytest.fixture
def run(fanboard, home):
    def run(name, *options, status=0):
        (file := home / "tasks.jsonl").write_text(
            json.dumps({"name": "a", "goal": "Mend it", "max_attempts": 1})
        )
        ran = fanboard(
            "run", file, f"--agent={name}", "--yes", "--merge-into=agents", "--json", *options, status=status
        )
        return json.loads(ran.stdout)["tasks"][0], ran.stderr

    return run


@pytest.mark.parametrize("name", COMMANDS)
def test_login_in_the_home_works_and_only_transcripts_last(
    run, model, home, project, monkeypatch, sandbox, name
):
    for variable in "ANTHROPIC_API_KEY", "SCRIPTED_KEY":
        monkeypatch.delenv(variable)
    oauth = {
        "accessToken": "made-up-login",
        "refreshToken": "r",
        "expiresAt": 2**52,
        "scopes": ["user:inference"],
    }
    (home / ".claude").mkdir()
    (home / ".claude/.credentials.json").write_text(json.dumps({"claudeAiOauth": oauth}))
    (home / ".codex/auth.json").write_text(json.dumps({"OPENAI_API_KEY": "made-up-login"}))
    config = home / ".codex/config.toml"
    config.write_text(config.read_text().replace('env_key = "SCRIPTED_KEY"', "requires_openai_auth = true"))
    before = {*home.rglob("*"), home / "tasks.jsonl"}
    script = "which codex && echo TOTAL = 2 > prices.py; git commit -qam Mine"
    script += "; touch ~/.bashrc ~/.claude/settings.json"
    model.scripts = {"Mend it": [COMMANDS[name](script), "Mended."]}

    run(name)

    assert (project.read("prices.py"), model.logins) == ("TOTAL = 2", {"Bearer made-up-login"})
    new = {path.relative_to(home).parts[:2] for path in {*home.rglob("*")} - before if path.is_file()}
    assert new - {("fanboard", "jobs")} == {
        (".claude", "projects") if name == "claude" else (".codex", "sessions")
    }


@pytest.mark.parametrize("name", COMMANDS)
def test_refused_login_stops_the_runner_and_uses_no_attempt(run, model, name):
    model.scripts = {"Mend it": [401]}

    task, said = run(name, status=1)

    assert (task["status"], task["attempts"], "login was refused" in said) == ("ready", 0, True)


@pytest.mark.parametrize("name", COMMANDS)
def test_run_that_is_cancelled_still_has_its_bill(run, model, client, name):
    def cancel(_):
        root = client.session(client.fanouts().items[0].group_id)
        root.cancel_task(root.all_tasks()[0].task_id)
        return COMMANDS[name]("sleep 600")

    model.scripts = {"Mend it": [COMMANDS[name]("true"), cancel, *[COMMANDS[name]("sleep 600")] * 9]}

    task, _ = run(name, status=1)

    assert (task["status"], task["tokens"] >= TOKENS_A_CALL, bool(task["cost"])) == (
        "cancelled",
        True,
        name == "claude",
    )


def test_write_that_claude_code_denies_itself_is_no_success(run, model):
    model.scripts = {"Mend it": [tool("Write", file_path=".npmrc", content="fund=false"), "All done."]}

    task, _ = run("claude", status=1)

    assert task["reason"].startswith("It was denied leave to write .npmrc")
