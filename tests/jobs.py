"""Jobs that run in the test's own process, in a home and a repository of their own."""

import json
import os
import shutil
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from fanboard.cli import main
from tests.repository import Repository
from tests.runners import SCRIPT
from tests.running import environment

GIT_SETTINGS = """\
[user]
name = Test
email = test@example.com
[protocol "file"]
allow = always
"""


@pytest.fixture
def root(client):
    return client.create_session()


@pytest.fixture
def home(stack, tenant, tmp_path, monkeypatch):
    """The user's, for commands that run in this process."""
    (home := tmp_path / "home").mkdir()
    (home / ".gitconfig").write_text(GIT_SETTINGS)
    variables = environment(url=stack.url, api_key=tenant.api_key) | {"HOME": str(home)}
    for name in os.environ.keys() - variables.keys():
        monkeypatch.delenv(name)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    return home


@pytest.fixture
def project(home, tmp_path, monkeypatch):
    project = Repository.create(tmp_path / "project", {"app.txt": "old\n", ".gitignore": "*.log\n"})
    monkeypatch.chdir(project.folder)
    return project


@pytest.fixture
def elsewhere():
    """A folder that is in neither the home nor the temporary folder, and that this user may write."""
    folder = Path(tempfile.mkdtemp(prefix="fanboard-test-", dir="/var/tmp"))
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def fanboard(home):
    return lambda *arguments: CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def job(fanboard, project, tmp_path):
    """`fanboard run`, in this process. Each keyword is a task with one attempt, and its agent's script."""

    def job(*options, branch="agents", agent=SCRIPT, **scripts):
        tasks = [
            {"name": name, "max_attempts": 1} | (task if isinstance(task, dict) else {"goal": task})
            for name, task in scripts.items()
        ]
        (file := tmp_path / "tasks.jsonl").write_text("\n".join(map(json.dumps, tasks)))
        usual = [
            "--json",
            "--backoff=0",
            "--max-quick-failures=0",
            *[f"--merge-into={branch}"] * bool(branch),
        ]
        ran = fanboard("run", file, *usual, *options, *agent)
        report = json.loads(ran.stdout or '{"tasks": [], "group_id": null}')
        by_name = {task["name"]: SimpleNamespace(**task) for task in report["tasks"]}
        print(ran.stderr)
        return SimpleNamespace(
            **by_name, all=by_name, said=ran.stderr, status=ran.exit_code, id=report["group_id"]
        )

    return job


@pytest.fixture(params=["sandbox", "no sandbox"])
def either_way(request, home, monkeypatch):
    if request.param == "sandbox":
        request.getfixturevalue("sandbox")
    else:
        monkeypatch.setenv("FANBOARD_NO_SANDBOX", "1")
