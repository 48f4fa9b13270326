"""Paid work outlives its runner, a job stays in its repository, and one attempt's trouble is its own."""

import asyncio
import signal
import time

import pytest

from fanboard.runner import attempt
from fanboard.runner.agents import output
from fanboard.runner.site import repository_name
from fanboard.runner.workspace import clone
from tests.repository import Repository
from tests.runners import SCRIPT, settled, task
from tests.running import eventually
from tests.work import lapse_lease

pytestmark = pytest.mark.long


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=lambda each: each.name)
@pytest.mark.parametrize("where", ["same clone", "another clone", "in place"])
def test_finished_work_is_checked_after_a_stop_and_no_agent_runs_again(
    start, stack, client, root, project, tmp_path, number, where
):
    origin = project.clone(tmp_path / "origin.git", "--bare")
    project.git("remote", "add", "origin", str(origin.folder))
    queued = root.spawn_task(f"echo >> {tmp_path}/starts; echo new > app.txt")
    check = f"grep -q new app.txt && if mkdir {tmp_path}/checking; then sleep 60; fi"
    terms = ["--check", check, *["--merge-into=agents", "--remote=origin"] * (where != "in place"), *SCRIPT]
    first = start(*terms, folder=project.folder)
    eventually((tmp_path / "checking").exists)

    first.send_signal(number)
    first.wait()
    if number == signal.SIGKILL:
        lapse_lease(stack, client.session(task(root, queued).session_id))
    start(*terms, folder=(origin.clone(tmp_path / "other") if where == "another clone" else project).folder)

    assert (settled(root, queued).checked, (tmp_path / "starts").read_text()) == (True, "\n")
    if where == "same clone":
        assert origin.read("app.txt") == "new"
        eventually(lambda: project.leftovers() == [])


def test_work_that_a_remote_refused_lands_later_with_no_agent_unless_the_operator_has_spoken(
    job, fanboard, project, tmp_path
):
    origin = project.clone(tmp_path / "origin.git", "--bare")
    project.git("remote", "add", "origin", str(origin.folder))
    refusing = origin.folder / "hooks/pre-receive"
    refusing.write_text(f"#!/bin/sh\ntest ! -e {tmp_path}/starts || {{ echo Frozen; exit 1; }}\n")
    refusing.chmod(0o755)
    script = f"echo $FANBOARD_TASK_NAME >> {tmp_path}/starts; touch $FANBOARD_TASK_NAME"
    ran = job("-j2", "--remote=origin", kept=script, told=script)
    assert all("Frozen" in each.reason for each in ran.all.values())

    refusing.unlink()
    fanboard("tell", "told", "Do it differently")
    fanboard("retry", "--failed", ran.id)
    resumed = fanboard("run", "--resume", ran.id, "--merge-into=agents", "--remote=origin", *SCRIPT)

    assert (resumed.exit_code, len(origin.landed())) == (0, 2)
    assert sorted((tmp_path / "starts").read_text().split()) == ["kept", "told", "told"]


def test_agent_that_blocked_runs_again_although_it_exited_with_0(job, fanboard, project, tmp_path):
    block = """curl -fsS -H "Authorization: Bearer $FANBOARD_TOKEN" -d '{"reason": "Which?"}' \
        "$FANBOARD_URL/v1/sessions/$FANBOARD_SESSION/tools/worker_block" """
    ran = job(edit=f"touch half; if mkdir {tmp_path}/asked; then {block}; else touch rest; fi")

    fanboard("retry", "edit")
    fanboard("run", "--resume", ran.id, "--merge-into=agents", *SCRIPT)

    assert (ran.edit.status, {"half", "rest"} <= set(project.files())) == ("blocked", True)


def test_kept_change_is_deleted_when_it_is_old(job, project, monkeypatch):
    for name, days in {"old": clone.KEPT_DAYS + 1, "recent": clone.KEPT_DAYS - 1}.items():
        with monkeypatch.context() as patch:
            patch.setenv("GIT_COMMITTER_DATE", f"{int(time.time()) - days * 86_400} +0000")
            commit = project.git("commit-tree", "HEAD^{tree}", "-m", name)
        project.git("update-ref", f"refs/fanboard/changes/{name}", commit)

    job(edit="true")

    assert [ref.rpartition("/")[2] for ref in project.leftovers()] == ["recent"]


@pytest.mark.parametrize("branch", ["agents", None])
def test_job_is_taken_only_in_its_own_repository(
    job, fanboard, client, project, tmp_path, monkeypatch, branch
):
    ran = job(branch=branch, edit=f"! mkdir {tmp_path}/once && touch mine")
    fanboard("retry", "edit")
    terms = [*[f"--merge-into={branch}"] * bool(branch), *SCRIPT]
    monkeypatch.chdir(project.clone(tmp_path / "copy").folder)

    assert "belongs to another repository" in fanboard("run", "--resume", ran.id, *terms).stderr
    assert fanboard("runner", "--until-idle", *terms).output == ""
    monkeypatch.chdir(project.folder.rename(tmp_path / "moved"))
    assert fanboard("run", "--resume", ran.id, *terms).exit_code == 0


def test_every_clone_of_a_remote_is_the_same_repository(tmp_path):
    project = Repository.create(tmp_path, {"a": ""})
    urls = [
        "git@Git.invalid:team/shop.git",
        "https://me:x@git.invalid/team/shop/",
        "ssh://git@git.invalid:22/team/shop",
    ]
    for number, url in enumerate(urls):
        project.git("remote", "add", f"r{number}", url)

    assert {asyncio.run(repository_name(tmp_path, f"r{n}")) for n in range(3)} == {"git.invalid/team/shop"}


def test_unexpected_error_fails_its_own_attempt_and_no_other(job, monkeypatch):
    async def faulty(one, change):
        return change if one.assignment.name == "sound" else 1 / 0

    monkeypatch.setattr(attempt, "ON_A_BRANCH", [faulty, *attempt.ON_A_BRANCH])

    ran = job("-j2", sound="sleep 0.3; touch a", odd="true")

    assert (ran.sound.status, ran.odd.status) == ("done", "failed")
    assert "unexpected error, ZeroDivisionError" in ran.odd.reason


def test_remote_that_would_refuse_is_found_before_any_agent_starts(job, project, tmp_path):
    origin = project.clone(tmp_path / "origin.git", "--bare")
    origin.git("branch", "agents", "main")
    project.git("remote", "add", "origin", str(origin.folder))
    (hook := origin.folder / "hooks/update").write_text(
        '#!/bin/sh\ntest "$1" != refs/heads/agents || ! echo Protected'
    )
    hook.chmod(0o755)

    refused = job("--remote=origin", edit="touch a")

    assert (refused.id, "Protected" in refused.said) == (None, True)
    assert (origin.landed(), origin.leftovers()) == ([], [])


def test_agent_that_hangs_after_its_result_is_ended_and_its_work_lands(job, project, tmp_path, monkeypatch):
    monkeypatch.setattr(output, "LINGER_SECONDS", 0.2)
    result = '{"type": "result", "subtype": "success", "result": "Made.", "session_id": "s"}'
    (claude := tmp_path / "claude").write_text(f"#!/bin/sh\ntouch a; echo '{result}'; exec sleep 600")
    claude.chmod(0o755)

    ran = job(agent=["--", claude], edit="Make it")

    assert (ran.edit.result, [ran.edit.commit]) == ("Made.", project.landed())


def test_refused_login_stops_the_runner_and_uses_no_attempt(job):
    ran = job(first="echo 'Invalid API key · Please run /login'; exit 1", second="true")

    assert "The runner stopped: The agent's login was refused" in ran.said
    assert [(each.status, each.attempts) for each in ran.all.values()] == [("ready", 0)] * 2


def test_run_that_times_out_is_not_free(job):
    ran = job("--timeout=6", edit="""echo '{"fanboard_usage": {"tokens": 70, "cost": 0.5}}'; sleep 60""")

    assert (ran.edit.status, ran.edit.tokens, ran.edit.cost) == ("failed", 70, 0.5)
