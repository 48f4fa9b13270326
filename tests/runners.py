"""Real runner processes. Their program is often `SCRIPT`, which runs a task's goal as a shell script."""

import os
import subprocess

import pytest

from fanboard.local.commands import FANBOARD
from fanboard.runner.process.bubblewrap import NoSandbox, working_bubblewrap
from tests.running import environment, eventually

SCRIPT = ["--", "sh", "-c", 'eval "$FANBOARD_GOAL"']


def pytest_configure():
    """Where no sandbox can start, runners do without, and only the tests of the sandbox skip."""
    try:
        working_bubblewrap()
    except NoSandbox:
        os.environ["FANBOARD_NO_SANDBOX"] = "1"


@pytest.fixture
def needs():
    def needs(condition, otherwise):
        if not condition:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(otherwise)

    return needs


@pytest.fixture
def sandbox():
    if os.environ.get("FANBOARD_NO_SANDBOX"):
        pytest.skip("no sandbox can start here: see `fanboard doctor`")


@pytest.fixture
def start(stack, tenant, tmp_path):
    started = []

    def start(*arguments, env=None, folder=tmp_path):
        process = subprocess.Popen(
            [*FANBOARD, "runner", "--backoff", "0", *arguments],
            env=env or environment(url=stack.url, api_key=tenant.api_key),
            cwd=folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        started.append(process)
        return process

    yield start
    for process in started:
        process.kill()
        print(process.communicate()[0])


def task(root, queued):
    return next(task for task in root.list_tasks().tasks if task.task_id == queued.task_id)


def settled(root, queued):
    eventually(lambda: task(root, queued).status in ("done", "failed", "blocked"))
    return task(root, queued)


def stopped(runner):
    """What it printed."""
    runner.terminate()
    said = runner.stdout.read()
    assert runner.wait() == 0, said
    return said


def until(*files):
    """Shell that waits for these files."""
    return "".join(f"until [ -e {file} ]; do sleep 0.05; done; " for file in files)


def is_held(lock):
    """Whether a process under `flock LOCK` is alive. Its id would mean nothing outside its sandbox."""
    return subprocess.run(["flock", "-n", lock, "true"]).returncode != 0
