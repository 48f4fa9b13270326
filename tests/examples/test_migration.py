"""The example job, whose agents lie, quit, hang, meet a rate limit, edit a test and conflict."""

import json
import shlex
import subprocess
import sys

import pytest

from fanboard.local.commands import FANBOARD
from tests.repository import Repository
from tests.running import environment, eventually
from tests.stack import ROOT

pytestmark = pytest.mark.long

EXAMPLE = ROOT / "examples" / "migration"
PYTHON = [sys.executable, "-S"]
CHECK = f'{shlex.join(PYTHON)} -m "tests.test_$MODULE"'
TERMS = ["--check", CHECK, "--merge-into", "agents", "--protect", "tests", "--backoff", "0.2"]
NOT_DONE = {"liar": "failed", "quitter": "failed", "test_editor": "failed", "after_liar": "todo"}


@pytest.fixture
def project(tmp_path):
    subprocess.run([*PYTHON, EXAMPLE / "make_project.py", tmp_path], check=True)
    return Repository(tmp_path / "project")


@pytest.fixture
def agent(tmp_path):
    return ["--", *PYTHON, EXAMPLE / "agent.py", tmp_path]


@pytest.fixture
def run(stack, tenant, project):
    def run(*arguments):
        return subprocess.Popen(
            [*FANBOARD, "run", "../tasks.jsonl", "--json", *TERMS, *arguments],
            cwd=project.folder,
            env=environment(url=stack.url, api_key=tenant.api_key),
            stdout=subprocess.PIPE,
        )

    return run


def assert_done_means_landed_and_passing(report, repository, tmp_path):
    """The branch is judged from a clone of it, by the tests of the first commit."""
    tasks = {task["name"]: task for task in report["tasks"]}
    done = {name: task for name, task in tasks.items() if task["status"] == "done"}
    assert {name: task["status"] for name, task in tasks.items() if name not in done} == NOT_DONE
    assert all(task["checked"] == (name in done) for name, task in tasks.items())
    assert sorted(task["commit"] for task in done.values()) == sorted(repository.landed())
    assert repository.git("diff", "main", "agents", "--", "tests") == ""
    assert sorted(repository.read("CHANGES").splitlines()[1:]) == [
        f"- changelog_{n} uses UTC" for n in range(6)
    ]

    judge = repository.clone(tmp_path / "judge", "--branch", "agents")
    for name, task in tasks.items():
        judge.git("checkout", "--detach", task["commit"] or "agents")
        tested = subprocess.run(
            [*PYTHON, "-B", "-m", f"tests.test_{name}"], cwd=judge.folder, capture_output=True
        )
        assert (tested.returncode == 0) == (name in done), name
    return tasks


def test_done_is_exactly_what_landed_and_passes(run, agent, project, tmp_path):
    with run("-j", "6", *agent) as job:
        report = json.load(job.stdout)

    assert job.returncode == 1
    tasks = assert_done_means_landed_and_passing(report, project, tmp_path)
    assert [tasks[name]["attempts"] for name in ("hangs_once", "rate_limited", "changelog_5")] == [2, 1, 1]
    assert "still uses local_now" in tasks["liar"]["reason"]
    assert "protected" in tasks["test_editor"]["reason"]
    assert (project.git("status", "--porcelain"), project.leftovers()) == ("", [])


def test_it_is_so_too_with_two_machines_of_which_one_is_killed(run, start, agent, project, tmp_path):
    origin = project.clone(tmp_path / "origin.git", "--bare")
    origin.git("branch", "agents", "main")
    doomed, survivor = (origin.clone(tmp_path / name) for name in ("doomed", "survivor"))
    runner = ["-j", "3", "--remote", "origin", *TERMS]
    project.git("remote", "add", "origin", str(origin.folder))

    with run("-j", "0", "--remote", "origin") as job:
        try:
            victim = start(*runner, "--lease-seconds", "6", *agent, folder=doomed.folder)
            start(*runner, *agent, folder=survivor.folder)
            eventually(lambda: len(origin.landed()) >= 10 and len(doomed.leftovers()) >= 2)
            victim.kill()
            report = json.load(job.stdout)
        finally:
            job.terminate()

    assert_done_means_landed_and_passing(report, origin, tmp_path)
    assert origin.git("for-each-ref", "refs/fanboard") == ""
    eventually(lambda: survivor.leftovers() == [])
