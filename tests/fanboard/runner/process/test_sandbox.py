"""An attempt changes only its own workspace, and has only the credentials that it was given."""

import json
import os
import socket
import subprocess
import sys
from contextlib import closing

import pytest

from tests.runners import is_held, until

pytestmark = pytest.mark.long


@pytest.mark.parametrize("branch", ["agents", None])
def test_only_the_workspace_and_the_temporary_folder_keep_what_is_written(
    job, project, home, tmp_path, elsewhere, sandbox, branch
):
    origin = project.clone(tmp_path / "origin.git", "--bare")
    project.git("remote", "add", "origin", str(origin.folder))
    project.git("worktree", "add", "--detach", str(tmp_path / "other"))
    closed = [elsewhere, origin.folder, tmp_path / "other", project.folder / ".git"]
    writes = "; ".join(f"touch {folder}/written" for folder in (*closed, home, tmp_path))
    script = (
        f'{writes}; test -e ~/written && touch "$TMPDIR/own" mine && test ! -w /proc/sys/kernel/core_pattern'
    )

    ran = job("--check", 'test -e mine -a ! -e ~/written -a ! -e "$TMPDIR/own"', branch=branch, edit=script)

    assert ran.edit.status == "done", ran.edit.reason
    assert [folder for folder in (*closed, home, tmp_path) if (folder / "written").exists()] == [tmp_path]


def test_agent_reaches_neither_the_users_git_nor_the_branch(job, project, home, either_way):
    (project.folder / "app.txt").write_text("the user's")
    project.git("stash")
    before = [(file, file.read_bytes()) for file in (project.folder / ".git/config", home / ".gitconfig")]
    script = """git stash pop; git config user.name Robot; git config --global user.email robot@example.com
        echo wrong > app.txt; git commit -qam Mine; git update-ref refs/heads/agents HEAD
        git push origin HEAD:agents; true"""

    ran = job("--check", "grep -q new app.txt", cheat=script, honest=f"{script}; echo new > app.txt")

    assert [ran.honest.commit] == project.landed()
    assert project.git("log", "-1", "--format=%an %ae", "agents") == "Test test@example.com"
    assert project.git("stash", "list").count("stash@") == 1
    assert all(file.read_bytes() == content for file, content in before)


def test_credentials_and_other_attempts_cannot_be_seen(job, home, tmp_path, monkeypatch, sandbox):
    stores = [".ssh/id_ed25519", ".aws/credentials", ".config/gh/hosts.yml", ".git-credentials", ".netrc"]
    for name in (*stores, ".local/state/fanboard/connection.json", ".claude/.credentials.json"):
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text("made-up")
    for name in "GITHUB_TOKEN", "AWS_SECRET_ACCESS_KEY", "DB_PASSWORD", "ANTHROPIC_API_KEY", "MY_KEY":
        monkeypatch.setenv(name, "made-up")
    monkeypatch.setenv("SSH_AUTH_SOCK", str(tmp_path / "agent"))
    look = "(env | grep =made-u[p] | cut -d= -f1; cd; grep -rl made-u[p] .; "
    look += f"find {tmp_path}/agent -type s) | sort | xargs"
    peer = f'touch "$TMPDIR/peers" peers {tmp_path}/began; {until(tmp_path / "looked")}'
    spy = f'{until(tmp_path / "began")} {look}; find "$TMPDIR/../../../.." -name peers; '
    spy += f"touch spy {tmp_path}/looked"

    with closing(socket.socket(socket.AF_UNIX)) as agent:
        agent.bind(os.environ["SSH_AUTH_SOCK"])
        ran = job("-j2", "--pass-env=MY_KEY", "--check", f'test "$( {look})" = MY_KEY', peer=peer, spy=spy)

    assert ran.spy.status == "done", ran.spy.reason
    assert set(ran.spy.result.split()) == {"./.claude/.credentials.json", "ANTHROPIC_API_KEY", "MY_KEY"}


def test_agent_keeps_its_cloud_and_the_variables_that_its_settings_name(job, home, monkeypatch, sandbox):
    settings = {"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}, "apiKeyHelper": "echo $GATEWAY_KEY"}
    files = {".claude/settings.json": json.dumps(settings), ".claude/.credentials.json": "old"}
    files |= {".aws/credentials": "aws", ".codex/config.toml": 'model_providers.mine.env_key = "MINE_TOKEN"'}
    for name, text in files.items():
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).write_text(text)
    for name in "GATEWAY_KEY", "MINE_TOKEN", "AWS_SESSION_TOKEN", "OTHER_TOKEN":
        monkeypatch.setenv(name, name[0])
    script = "cd; echo new | tee .claude/.credentials.json .claude/projects/log > .claude/settings.json"

    ran = job(edit=f"{script}; echo $GATEWAY_KEY$MINE_TOKEN$AWS_SESSION_TOKEN$OTHER_TOKEN $(cat .aws/*)")

    assert ran.edit.result == "GMA aws"
    assert [(home / ".claude" / name).read_text() for name in (".credentials.json", "projects/log")] == [
        "new\n"
    ] * 2
    assert json.loads((home / ".claude/settings.json").read_text()) == settings


def test_denied_write_is_explained_and_allow_write_lets_it_through(job, elsewhere, sandbox):
    ran = job(failing=f"touch {elsewhere}/a", idle=f"touch {elsewhere}/a; true")
    allowed = job("--allow-write", elsewhere, edit=f"touch {elsewhere}/a")

    assert all("which --allow-write PATH would allow" in task.reason for task in ran.all.values())
    assert (allowed.edit.status, (elsewhere / "a").exists()) == ("done", True)


def test_all_that_an_agent_started_is_dead_before_the_check(job, tmp_path, either_way):
    lock = tmp_path / "lock"
    server = (
        f"""(setsid flock {lock} sh -c "trap '' TERM; touch {tmp_path}/up; sleep 60" >/dev/null 2>&1 &)"""
    )

    ran = job(
        "--check",
        f"flock -n {lock} true && {server} && trap '' TERM && kill 0",
        edit=f"rm -f {tmp_path}/up; touch a; {server}; {until(tmp_path / 'up')}",
    )

    assert (ran.edit.status, is_held(lock)) == ("done", False)


def test_sandbox_starts_no_program_if_its_runner_dies_while_it_is_set_up(tmp_path, sandbox):
    runner = """if True:
        import asyncio, os, subprocess
        from pathlib import Path
        from fanboard.runner.process.sandbox import NOTHING, Program, RunnerOptions, View, open_sandbox

        def start_and_die(*arguments, start=subprocess.Popen, **options):
            # The test reads this output to its end, and so waits for all that is in the sandbox.
            start(*arguments, **options | {"stdout": None})
            os._exit(0)

        async def run():
            async with open_sandbox(RunnerOptions()) as sandbox, sandbox.scratch() as scratch:
                subprocess.Popen = start_and_die
                view = View(Path.cwd(), Path.cwd())
                await sandbox.run(Program(["echo", "started"], 60), view, NOTHING, scratch)

        asyncio.run(run())
    """

    ran = subprocess.run([sys.executable, "-c", runner], cwd=tmp_path, capture_output=True, timeout=60)

    assert (ran.returncode, ran.stdout, ran.stderr) == (0, b"", b"")


def test_machine_with_no_sandbox_is_told_the_cure_before_any_work(job, fanboard, tmp_path, monkeypatch):
    (fake := tmp_path / "bin/bwrap").parent.mkdir()
    fake.write_text("#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1")
    fake.chmod(0o755)
    monkeypatch.setenv("PATH", f"{fake.parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("FANBOARD_NO_SANDBOX", raising=False)

    refused, doctor = job(edit="touch a"), fanboard("doctor")

    assert (refused.status, refused.id, doctor.exit_code) == (1, None, 1)
    for said in refused.said, doctor.output:
        assert all(part in said for part in ("No permissions", "user namespaces", "--no-sandbox"))
    assert job("--no-sandbox", edit="touch a").edit.status == "done"
