"""Whether what was done is still true, once a job has run out of work."""

import json

import pytest

from tests.runners import SCRIPT
from tests.running import eventually

pytestmark = pytest.mark.long

CHECK = ["--check", 'test -e "$FANBOARD_TASK_NAME"']
OWN_FILE = 'touch "$FANBOARD_TASK_NAME"'


@pytest.fixture
def resume(fanboard):
    def resume(ran):
        again = fanboard("run", "--resume", ran.id, "--json", "--merge-into=agents", *CHECK, *SCRIPT)
        return again.exit_code, {task["name"]: task for task in json.loads(again.stdout)["tasks"]}

    return resume


def test_task_that_a_later_one_undid_fails_and_names_the_commit(job):
    ran = job(
        *CHECK, a=OWN_FILE, b={"goal": f"rm a; {OWN_FILE}", "after": "a"}, c={"goal": OWN_FILE, "after": "b"}
    )

    assert (ran.status, ran.a.status, ran.a.commit, ran.b.status) == (1, "failed", None, "done")
    assert f"failed since commit {ran.b.commit[:12]}" in ran.a.reason


def test_task_with_attempts_left_is_done_again_and_told_why(job, project, tmp_path):
    first = {"goal": f"cat > {tmp_path}/prompt; {OWN_FILE}", "max_attempts": 2}

    ran = job(*CHECK, a=first, b={"goal": f"rm a; {OWN_FILE}", "after": "a"})

    assert (ran.status, ran.a.commit) == (0, project.landed()[2])
    assert ran.b.commit[:12] in (tmp_path / "prompt").read_text()


def test_rebased_work_stays_done_under_its_new_commit(job, resume, project):
    ran = job(*CHECK, a=OWN_FILE, b={"goal": OWN_FILE, "after": "a"})
    project.commit({"theirs": ""})
    project.git("rebase", "main", "agents")
    project.git("switch", "main")

    status, tasks = resume(ran)

    assert (status, [tasks[name]["commit"] for name in "ab"]) == (0, project.landed())
    assert ran.a.commit not in project.landed()


@pytest.mark.parametrize("removal", [["reset", "--hard", "HEAD^"], ["revert", "--no-edit", "HEAD"]], ids=repr)
def test_work_that_has_left_the_branch_is_no_longer_done(job, resume, project, removal):
    ran = job(*CHECK, a=OWN_FILE, b={"goal": OWN_FILE, "after": "a"})
    for command in (["switch", "agents"], removal, ["switch", "main"]):
        project.git(*command)

    status, tasks = resume(ran)

    assert (status, tasks["a"]["status"], tasks["b"]["status"]) == (1, "done", "failed")
    assert "has left agents" in tasks["b"]["reason"]


def test_runner_audits_a_job_that_it_did_not_load(start, client, project):
    tasks = [{"name": "a", "goal": OWN_FILE}, {"name": "b", "goal": f"rm a; {OWN_FILE}", "after": ["a"]}]
    root = client.create_job(
        [each | {"max_attempts": 1} for each in tasks], needs_check=True, merge_into="agents"
    )

    start("--merge-into=agents", *CHECK, *SCRIPT, folder=project.folder)

    eventually(lambda: root.fanout().ended_at)
    assert [task.status for task in root.all_tasks()] == ["failed", "done"]


def test_new_check_is_run_on_the_tasks_that_are_done(job, fanboard):
    ran = job(*CHECK, a=OWN_FILE)

    again = fanboard(
        "run", "--resume", ran.id, "--merge-into=agents", "--check=false", "--new-checks", *SCRIPT
    )

    assert (again.exit_code, "a is no longer done" in again.output) == (1, True)


def test_check_still_sees_only_its_own_change_and_a_hook_cannot_hide_the_commit(job, project):
    (hook := project.folder / ".git/hooks/commit-msg").write_text('#!/bin/sh\necho Mine > "$1"')
    hook.chmod(0o755)
    only_its_own = 'test "$(git diff --name-only "$FANBOARD_BASE")" = "$FANBOARD_TASK_NAME"'

    ran = job("--check", only_its_own, a=OWN_FILE, b={"goal": OWN_FILE, "after": "a"})

    assert (ran.status, [ran.a.commit, ran.b.commit]) == (0, project.landed())
