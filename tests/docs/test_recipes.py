"""The recipes, with the real linters and test runners, and a script in the agent's place."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from fanboard.local.commands import FANBOARD
from tests.docs.pages import ROOT, tokens
from tests.repository import Repository
from tests.running import environment

pytestmark = pytest.mark.long

PYTHON, NODE, LOADING = (
    each.content for each in tokens(ROOT / "docs/guides/recipes.md") if each.type == "fence"
)


def write_job(project, recipe, edit):
    command = ["sh", "-c", f"sed -i '{edit}' \"$FILE\""]
    scripted = recipe.replace('agent = "claude"\nyes = true', f"command = {json.dumps(command)}")
    (project.folder / "job.toml").write_text(scripted)
    return command


@pytest.fixture
def variables(stack, tenant, tmp_path):
    return environment(url=stack.url, api_key=tenant.api_key, home=tmp_path / "home")


def test_python_recipe_runs_on_another_machine(variables, tmp_path):
    files = {
        "src/tax.py": "def rate():\n    return 2\n",
        "test_tax.py": "from src.tax import rate\ndef test(): rate()\n",
    }
    project = Repository.create(tmp_path / "project", files | {".gitignore": ".venv\n__pycache__\n"})
    origin = project.clone(tmp_path / "origin.git", "--bare")
    project.git("remote", "add", "origin", str(origin.folder))
    other = origin.clone(tmp_path / "other")
    for clone in project, other:
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", clone.folder / ".venv"], check=True)
        for tool in "ruff", "pytest":
            (clone.folder / ".venv/bin" / tool).symlink_to(Path(sys.executable).with_name(tool))
    command = write_job(project, PYTHON, "s/():/() -> int:/")

    with subprocess.Popen(
        [*FANBOARD, *LOADING.split()[1:]],
        cwd=project.folder,
        env=variables,
        stdout=subprocess.PIPE,
        text=True,
    ) as job:
        line = next(found[1] for each in job.stdout if (found := re.search(r"fanboard (runner .*)", each)))
        words = shlex.split(line.replace("COMMAND", shlex.join(command)))
        subprocess.run(
            [*FANBOARD, "runner", "--until-idle", *words[1:]], cwd=other.folder, env=variables, check=True
        )
        assert "1 proven" in job.stdout.read()

    assert "-> int" in origin.read("src/tax.py")


def test_node_recipe(variables, tmp_path):
    package = {"scripts": {"test": "node lib/tax.js"}, "devDependencies": {"eslint": "9.20.0"}}
    files = {
        "package.json": json.dumps(package),
        "eslint.config.js": "module.exports = [{}]",
        "lib/tax.js": "var rate = 2\n",
    }
    project = Repository.create(tmp_path / "project", files | {".gitignore": "node_modules\n"})
    subprocess.run(["npm", "install", "--package-lock-only", "--no-audit"], cwd=project.folder, check=True)
    project.commit({"package-lock.json": (project.folder / "package-lock.json").read_text()})
    write_job(project, NODE, "s/var/const/")

    subprocess.run([*FANBOARD, "run", "job.toml"], cwd=project.folder, env=variables, check=True)

    assert project.read("lib/tax.js") == "const rate = 2"
