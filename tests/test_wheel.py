"""What the wheel holds. tests/fanboard/local/test_stack.py runs it."""

import email
import subprocess
import zipfile

import pytest

from tests.stack import ROOT, clean_environment
from tests.wheel import copy_source, install

pytestmark = pytest.mark.long

PACKAGES = [
    "beat_schedule.py",
    "fanboard",
    "fanboard_domain",
    "fanboard_llm",
    "fanboard_secrets",
    "fanboard_tracing",
    "store",
    "tasks",
    "verifier",
]


@pytest.fixture(scope="module")
def archive(wheel):
    with zipfile.ZipFile(wheel) as archive:
        yield archive


@pytest.mark.parametrize(
    "pattern",
    [
        "store/migrations/**/*.py",
        "fanboard_domain/missions/playbooks/*.md",
        "fanboard/api/dashboard/static/**/*.*",
        "verifier/eval/samples/*.jsonl",
        "fanboard/demo/sample/*.py",
        "fanboard*/py.typed",
    ],
)
def test_wheel_holds_the_files_that_are_read_rather_than_imported(archive, pattern):
    wanted = {path.relative_to(ROOT).as_posix() for path in ROOT.glob(pattern)}
    assert wanted
    assert wanted <= set(archive.namelist())


def test_wheel_holds_the_packages_and_no_tests_or_benchmarks(archive):
    tops = {name.split("/")[0] for name in archive.namelist()}
    assert sorted(top for top in tops if not top.endswith(".dist-info")) == PACKAGES


def test_wheel_states_its_licence_and_carries_the_text(archive):
    (about,) = (each for each in zipfile.Path(archive).iterdir() if each.name.endswith(".dist-info"))
    assert email.message_from_bytes((about / "METADATA").read_bytes())["License-Expression"] == "Apache-2.0"
    assert (about / "licenses" / "LICENSE").read_bytes() == (ROOT / "LICENSE").read_bytes()


def test_installed_copy_cannot_fall_back_on_the_checkout(installed):
    program = "import sys, fanboard; print(fanboard.__file__, *sys.path, sep='\\n')"
    command = [installed / "python", "-P", "-c", program]
    origin, *path = subprocess.check_output(command, env=clean_environment(), text=True).splitlines()
    assert origin.startswith(str(installed.parent))
    assert str(ROOT) not in path


def test_install_from_a_local_git_url_has_the_wheel_s_files_and_runs(archive, tmp_path):
    """The repository is a new one, so that work which is not committed yet counts too."""
    repository = tmp_path / "repository"
    copy_source([*PACKAGES, "pyproject.toml", "README.md", "LICENSE", ".gitignore"], repository)
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for words in (["init"], ["add", "."], ["commit", "--message", "All"]):
        subprocess.run([*git, *words], cwd=repository, check=True, capture_output=True)

    programs = install(f"git+{repository.as_uri()}", tmp_path / "environment")

    (packages,) = programs.parent.glob("lib/*/site-packages")
    assert [name for name in archive.namelist() if not (packages / name).exists()] == []
    said = subprocess.check_output([programs / "fanboard", "--help"], cwd=tmp_path, env=clean_environment())
    assert b"Play a small fan-out" in said
