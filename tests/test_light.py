"""`fanboard-client` as a user gets it, where nothing but its own dependencies can be imported."""

import json
import os
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from importlib.metadata import distribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from fanboard import __version__
from fanboard.cli import COMMANDS
from fanboard.runner.process.bubblewrap import working_bubblewrap
from tests.fanboard.harness.transcripts import claude, write
from tests.mcp_clients import over_stdio
from tests.stack import ROOT, clean_environment
from tests.wheel import copy_source, install

pytestmark = pytest.mark.long

ADVICE = "needs the whole of Fanboard, and only fanboard-client is installed"
FRAMEWORKS = ["langgraph", "openai-agents", "pydantic-ai"]
PACKAGES = ["fanboard", "fanboard_domain", "fanboard_secrets"]


def project(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())["project"]


def build(target, folder):
    command = [sys.executable, "-m", "hatchling", "build", "--target", target, "--directory", folder]
    subprocess.run(command, cwd=ROOT / "client", check=True)
    return next(folder.iterdir())


def needed(requirements):
    """Installed distributions, with all that they need in turn."""
    for each in map(Requirement, requirements):
        if each.marker is None or each.marker.evaluate({"extra": ""}):
            yield (found := distribution(each.name))
            yield from needed(found.requires or [])


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    with zipfile.ZipFile(build("wheel", tmp_path_factory.mktemp("dist"))) as archive:
        yield archive


@pytest.fixture(scope="module")
def python(archive, tmp_path_factory):
    folder = tmp_path_factory.mktemp("light")
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    archive.extractall(packages)
    for found in needed(project(ROOT / "client")["dependencies"]):
        for top in {file.parts[0] for file in found.files} - {"..", "__pycache__"}:
            if not (packages / top).exists():
                (packages / top).symlink_to(found.locate_file(top))
    return str(folder / "bin" / "python")


@pytest.fixture
def run(python, tmp_path):
    def run(*words, env=None, given=""):
        env = (env or clean_environment()) | {"FANBOARD_HOME": str(tmp_path / "home")}
        command = [python, "-P", *map(str, words)]
        return subprocess.run(command, env=env, cwd=tmp_path, input=given, capture_output=True, text=True)

    return run


@pytest.fixture
def fanboard(run, stack, tenant):
    env = stack.client_env(tenant.api_key)
    if not os.environ.get("FANBOARD_NO_SANDBOX"):  # It fetches no program, so its user installs this one.
        env["PATH"] = f"{working_bubblewrap().parent}{os.pathsep}{env['PATH']}"

    def fanboard(*words):
        done = run("-m", "fanboard", *words, env=env)
        assert done.returncode == 0, done.stderr
        return done

    return fanboard


def test_it_asks_for_the_versions_that_the_whole_product_does():
    light = project(ROOT / "client")
    wanted = {*light["dependencies"], *light["optional-dependencies"]["secrets"]}
    assert wanted <= set(project(ROOT)["dependencies"])
    tested = tomllib.loads((ROOT / "pyproject.toml").read_text())["dependency-groups"]["dev"]
    assert {each for name in FRAMEWORKS for each in light["optional-dependencies"][name]} <= set(tested)


def test_wheel_has_no_server(archive):
    names = archive.namelist()
    assert sorted({name.split("/")[0] for name in names if ".dist-info/" not in name}) == PACKAGES
    assert not [name for name in names if name.startswith("fanboard/api/") or name.endswith(".pyc")]
    assert archive.read(f"fanboard_client-{__version__}.dist-info/licenses/LICENSE").startswith(
        (ROOT / "LICENSE").read_bytes()
    )


def test_every_module_imports_with_only_the_declared_dependencies(archive, run):
    files = {name.removesuffix(".py") for name in archive.namelist() if name.endswith(".py")}
    modules = {name.removesuffix("/__init__").replace("/", ".") for name in files}
    assert "fanboard.runner.runner" in modules
    modules -= {f"fanboard.adapters.{name.replace('-', '_')}" for name in FRAMEWORKS}
    program = "import sys\nfor name in sys.argv[1:]: __import__(name)"
    done = run("-c", program, *sorted(modules - {"fanboard.__main__", "fanboard.coordination"}))
    assert done.returncode == 0, done.stderr
    assert "No module named 'sqlalchemy'" in run("-c", program, "sqlalchemy").stderr


@pytest.mark.parametrize("way", ["sdist", "git"])
def test_other_ways_of_installing_give_the_wheel_s_files(way, archive, tmp_path):
    """The repository is a new one, so that work which is not committed yet counts too."""
    source = tmp_path / "source"
    if way == "sdist":
        source = build("sdist", source)
    else:
        copy_source([*PACKAGES, "client", "LICENSE", ".gitignore"], source)
        git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=0"]
        for words in (["init"], ["add", "."], ["commit", "--message", "All"]):
            subprocess.run([*git, *words], cwd=source, check=True, capture_output=True)
        source = f"git+{source.as_uri()}#subdirectory=client"

    programs = install(source, tmp_path / "environment")

    (packages,) = programs.parent.glob("lib/*/site-packages")
    files = {path.relative_to(packages).as_posix() for path in packages.rglob("*") if path.is_file()}
    assert {name for name in files ^ set(archive.namelist()) if ".dist-info/" not in name} == {
        "dependencies.pth"
    }
    said = subprocess.check_output([programs / "fanboard", "--version"], env=clean_environment(), text=True)
    assert said == f"fanboard, version {__version__}\n"


def test_help_lists_every_command(run):
    listed = run("-m", "fanboard", "--help").stdout.partition("Commands:\n")[2]
    lines = dict(line.split(maxsplit=1) for line in listed.splitlines())
    assert list(lines) == list(COMMANDS)
    assert lines["up"] == "Needs the whole of Fanboard." != lines["share"]


@pytest.mark.parametrize("words", ["up --port 1", "agent", "mission Mend --rubric passes", "units"])
def test_command_that_needs_the_server_says_what_to_install(words, run):
    env = clean_environment() | {"FANBOARD_DATABASE_URL": "postgresql:///unused"}
    done = run("-m", "fanboard", *words.split(), env=env)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, ADVICE in line) == (1, True)


def test_embedded_ledger_says_what_to_install(run):
    program = "try: import fanboard.coordination\nexcept ImportError as error: print(error)"
    assert ADVICE in run("-c", program).stdout


def test_board_runner_and_mission_controls_work(fanboard, client, python):
    root = client.create_session()
    root.command("/mission Mend the parser.\nRubric: pytest passes")
    root.spawn_task("Read lex.py")
    share = [python, "-m", "fanboard", "share", "FACT", "lex.py drops tabs"]
    fanboard("runner", "--until-idle", "--", *share)
    assert "lex.py drops tabs" in fanboard("read", "-s", root.id).stdout
    fanboard("mission", "cancel", root.id)
    assert root.mission().status == "cancelled"


def test_mcp_serves_the_ledger(python, stack, tenant, tmp_path):
    with over_stdio(
        [python, "-P", "-m", "fanboard", "mcp"], stack.client_env(tenant.api_key), tmp_path
    ) as mcp:
        listed = mcp.call("coordination", {"operation": "listUnits", "arguments": {}})
    assert listed.structured_content["items"] == []


def test_capture_finds_common_secrets_and_says_that_it_lacks_the_catalogue(fanboard, tmp_path):
    transcript = write(tmp_path / "session.jsonl", claude("user", "u1", "The password is hunter2!x9"))
    warnings = fanboard("capture", "claude-code", transcript, "--text").stderr
    assert "./client[secrets]" in warnings
    assert "seems to hold a secret" in warnings


def imported(done):
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_commands_and_hooks_import_only_what_they_use(run, stack, tenant, client, tmp_path):
    root, env = client.create_session(), stack.client_env(tenant.api_key)
    root.spawn_worker("Read lex.py")
    read = run("-X", "importtime", "-m", "fanboard", "read", "-s", root.id, env=env)
    assert (read.stdout, "httpx" in imported(read)) == ("No notes.\n", True)
    assert not {"rich", "pygments", "asyncio", "yaml"} & imported(read)

    def hook(name):
        event = {"hook_event_name": name, "session_id": "s", "agent_id": "a"}
        event |= {"tool_name": "mcp__fanboard__read_board", "tool_input": {}}
        words = "-X", "importtime", "-m", "fanboard.harness.claude_code", tmp_path
        done = run(*words, env=env | {"FANBOARD_HOOK_SECONDS": "60"}, given=json.dumps(event))
        assert json.loads(done.stdout)["hookSpecificOutput"]["hookEventName"] == name
        return imported(done)

    assert not {"pydantic", "httpx", "click"} & hook("PreToolUse")
    assert not {"rich", "pygments", "click"} & hook("SubagentStart")


def test_importing_the_client_builds_no_operation_s_model(run):
    program = """
import fanboard.client
from fanboard_domain.operations import OPERATIONS
models = {model for each in OPERATIONS.values() for model in (each.arguments, each.result)}
print(sorted(model.__name__ for model in models if model.__pydantic_complete__))
"""
    assert run("-c", program).stdout == "[]\n"
