"""The example that goes from a dry run to a branch for each owner."""

import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from fanboard.cli import main
from tests.repository import Repository
from tests.running import environment
from tests.stack import ROOT

pytestmark = pytest.mark.long


def test_job_goes_from_a_pilot_to_a_branch_for_each_owner(stack, tenant, client, tmp_path, monkeypatch):
    subprocess.run([sys.executable, ROOT / "examples/overnight/make_project.py", tmp_path / "p"], check=True)
    project = Repository(tmp_path / "p")
    monkeypatch.chdir(project.folder)
    variables = environment(url=stack.url, api_key=tenant.api_key, home=tmp_path / "home")

    def fanboard(*words, status=0):
        done = CliRunner().invoke(main, words, env=variables, catch_exceptions=False)
        assert done.exit_code == status, done.output
        return done

    assert "12 tasks" in fanboard("run", "job.toml", "--dry-run").stdout
    assert (client.fanouts().items, project.git("branch")) == ([], "* main")
    assert "Going by 2 tasks, the other 10 will" in fanboard("run", "job.toml", "--limit=2", status=3).stderr
    spent = json.loads(fanboard("run", "job.toml", "--json", status=3).stdout)
    assert (spent["paused"], 1.5 <= spent["cost"] <= 2) == ("Its budget of $1.5 is spent.", True)
    report = json.loads(fanboard("run", "job.toml", "--budget=10", "--json", status=1).stdout)
    (cause,), group = report["causes"], spent["group_id"]
    assert (report["group_id"], len(cause["tasks"])) == (group, 3)

    fanboard("tell", "--cause", cause["id"], "job.toml", "Drop the argument end.")
    fanboard("retry", "--cause", cause["id"], "job.toml")
    fanboard("run", "job.toml", "--budget=10")
    fanboard("drop", "search/part_0.py")
    branches = json.loads(fanboard("split", "job.toml", "--by=owners", "--json").stdout)["branches"]

    commits = [task.commit for task in client.session(group).all_tasks()]
    assert sorted(filter(None, commits)) == sorted(project.landed())
    assert {each["name"]: len(project.landed(each["name"])) for each in branches} == {
        "agents-shop-billing": 4,
        "agents-shop-orders": 4,
        "agents-shop-search": 3,
    }
