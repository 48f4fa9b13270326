import os

import pytest
from click.testing import CliRunner

from bench.fork_server import Fork
from fanboard.agent.tools import recall
from fanboard.cli import main
from fanboard.local.child import kill_tree
from fanboard.local.commands import FANBOARD
from fanboard_domain.board.verdicts import SummaryModel
from tests.running import is_a_setting
from tests.scripted_model import serving


@pytest.fixture
def project(tmp_path):
    (folder := tmp_path / "project").mkdir()
    return folder


@pytest.fixture
def model(stack, tenant, tmp_path, monkeypatch):
    """The tenant's summary model, and the default of any command that this process runs or starts."""
    with serving() as model:
        stack.set_model(tenant, SummaryModel(name="openai/scripted", api_base=model.url))
        for name in [name for name in os.environ if is_a_setting(name)]:
            monkeypatch.delenv(name)
        settings = {
            "URL": stack.url,
            "API_KEY": tenant.api_key,
            "HOME": str(tmp_path / "home"),
            "SUMMARY_MODEL": "openai/scripted",
            "SUMMARY_API_BASE": model.url,
        }
        for name, value in settings.items():
            monkeypatch.setenv(f"FANBOARD_{name}", value)
        monkeypatch.setattr(recall, "MEMORY_FOLDER", tmp_path / "memory")
        yield model


@pytest.fixture
def fanboard(model, project, monkeypatch):
    """Runs a command in this process, which imports litellm once for all tests."""
    monkeypatch.chdir(project)
    return lambda *arguments: CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def spawn(model, project):
    """Starts a command as a process of its own."""
    started = []

    def spawn(*arguments, **streams):
        started.append(Fork([*FANBOARD, *arguments], cwd=project, **streams))
        return started[-1]

    yield spawn
    for process in started:
        if process.poll() is None:
            kill_tree(process.pid)
        process.wait()


@pytest.fixture
def play(model, client, fanboard, monkeypatch):
    """Has `fanboard agent` play steps on a new task. Gives its result, the last chat and the task."""

    def play(*steps, agent_type=None, options=()):
        root = client.create_session()
        worker = client.session(root.spawn_worker("Play your part", agent_type=agent_type))
        monkeypatch.setenv("FANBOARD_TOKEN", worker.create_token())
        model.scripts["Play your part"] = steps
        ran = fanboard("agent", "--yes", *options)
        return ran, model.chats[-1], root.list_tasks().tasks[0]

    return play
