"""The real Claude Code and Codex, in a scratch home, with a made-up key and a scripted model."""

import os
import socket
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from fanboard.cli import main
from tests.agents.model import serving
from tests.repository import Repository

MODULES = Path(__file__).with_name("node_modules")
CODEX_CONFIG = """\
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
otel.metrics_exporter = "none"
features = {{plugins = false, apps = false}}

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"
"""


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    """A folder for PATH. No install script is run, so Claude Code is found in its platform's package."""
    if not (MODULES / "installed").exists():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("Claude Code and Codex are not installed: run `make agents`, which needs npm")
    folder = tmp_path_factory.mktemp("programs")
    (folder / "claude").symlink_to(min(MODULES.glob("@anthropic-ai/claude-code-*/claude")))
    (folder / "codex").symlink_to(MODULES / ".bin/codex")
    return folder


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home/.codex").mkdir(parents=True)
    return tmp_path / "home"


@pytest.fixture
def project(tmp_path):
    return Repository.create(tmp_path / "project", {"prices.py": "TOTAL = 1\n"})


@pytest.fixture
def model(programs, stack, tenant, home, project, monkeypatch):
    """It also empties the environment, so that neither agent finds a real login, key or proxy."""
    with serving() as model:
        (home / ".codex/config.toml").write_text(CODEX_CONFIG.format(url=model.url))
        variables = {
            "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(home),
            "FANBOARD_URL": stack.url,
            "FANBOARD_API_KEY": tenant.api_key,
            "FANBOARD_HOME": str(home / "fanboard"),
            "FANBOARD_HOOK_SECONDS": "14",
            # Or Claude Code goes on without a server of the user's that takes five seconds to start.
            "MCP_CONNECT_TIMEOUT_MS": "60000",
            "ANTHROPIC_BASE_URL": model.url,
            **dict.fromkeys(["ANTHROPIC_API_KEY", "SCRIPTED_KEY"], "made-up"),
            **dict.fromkeys(["DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER"], "1"),
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        for name in [
            name for name in os.environ if not name.startswith(("PYTEST_", "PYTHON", "FANBOARD_NO_SANDBOX"))
        ]:
            monkeypatch.delenv(name)
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        monkeypatch.chdir(project.folder)
        yield model


@pytest.fixture
def away():
    """The URL of a service that is not running."""
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unanswered.getsockname()[1]}"


@pytest.fixture
def fanboard(model):
    def run(*arguments, status=0):
        done = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert done.exit_code == status, done.output
        return done

    return run


@pytest.fixture
def agent(model):
    """Runs an agent as its user would, and gives what it printed."""

    def run(*arguments, prompt, **variables):
        done = subprocess.run(
            arguments, input=prompt, env=os.environ | variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run
