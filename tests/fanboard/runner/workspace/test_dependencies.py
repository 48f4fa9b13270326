"""What a workspace has besides its commit."""

import json
import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.long


def put(project, files):
    for name, text in files.items():
        (file := project.folder / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        file.chmod(0o755)


def editable_install(project, venv, monkeypatch):
    project.commit({"src/shop.py": "RATE = 2\n", ".gitignore": "__pycache__/"})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    (packages,) = venv.glob("lib/*/site-packages")
    (packages / "__editable__.shop.pth").write_text(f"{project.folder}/src\n")
    (venv / "bin/rate").write_text(f"#!{venv}/bin/python\nimport shop\nexit(shop.RATE != 20)\n")
    (venv / "bin/rate").chmod(0o755)
    monkeypatch.setenv("PATH", f"{venv}/bin{os.pathsep}{os.environ['PATH']}")


def test_installed_dependencies_are_there_and_what_an_agent_does_to_them_is_thrown_away(
    job, project, either_way
):
    project.commit({".gitignore": "node_modules/", "web/page": "old"})
    put(project, {"web/node_modules/.bin/lint": '#!/bin/sh\ngrep -q new "$1"'})

    ran = job(
        *("--check", "web/node_modules/.bin/lint web/page"),
        cheat="echo 'exit 0' > web/node_modules/.bin/lint && touch web/more",
        patcher="touch web/node_modules/patch; git add -f web/node_modules/patch; echo new > web/page",
        honest="echo new > web/page && web/node_modules/.bin/lint web/page && git add -A",
    )

    assert "The check exited with status 1" in ran.cheat.reason
    assert "It added web/node_modules/patch to git" in ran.patcher.reason
    assert (ran.honest.status, project.files()) == ("done", [".gitignore", "app.txt", "web/page"])
    assert "grep" in (project.folder / "web/node_modules/.bin/lint").read_text()


def test_check_imports_the_attempt_and_not_the_checkout(job, project, monkeypatch, either_way):
    editable_install(project, project.folder / ".venv", monkeypatch)

    fixed = job("--check", "rate", fix="echo RATE = 20 > src/shop.py")
    (project.folder / "src/shop.py").write_text("RATE = 20\n")
    broken = job("--check", f"{project.folder}/.venv/bin/rate", tidy="echo raise OSError >> src/shop.py")

    assert (fixed.fix.status, broken.tidy.status) == ("done", "failed")
    assert "OSError" in broken.tidy.reason


def test_install_outside_the_checkout_works_in_a_sandbox_and_is_refused_without(
    job, project, tmp_path, monkeypatch, sandbox
):
    editable_install(project, tmp_path / "environment", monkeypatch)

    refused = job("--no-sandbox", "--check", "rate", fix="echo RATE = 20 > src/shop.py")
    ran = job("--check", "rate", fix="echo RATE = 20 > src/shop.py")

    assert (refused.id, "import your checkout" in refused.said) == (None, True)
    assert ran.fix.status == "done"


def test_install_that_leads_to_another_worktree_is_refused(job, project, tmp_path, monkeypatch):
    editable_install(project, project.folder / ".venv", monkeypatch)
    (project.folder / "node_modules").mkdir()
    (project.folder / "node_modules/shop").symlink_to("../src")
    project.git("worktree", "add", "trees/mine")
    monkeypatch.chdir("trees/mine")

    by_python = job("--check", "rate", fix="touch a")
    next(project.folder.glob(".venv/lib/*/site-packages/*.pth")).unlink()
    by_node = job("--check", "true", fix="touch a")

    assert (by_python.id, f"import {project.folder}, so a check" in by_python.said) == (None, True)
    assert (by_node.id, f"leads into {project.folder}, so a check" in by_node.said) == (None, True)


def test_plain_install_of_the_project_is_refused(job, project, monkeypatch):
    editable_install(project, project.folder / ".venv", monkeypatch)
    origin = {"url": project.folder.as_uri(), "dir_info": {}}
    (packages,) = project.folder.glob(".venv/lib/*/site-packages")
    put(project, {packages / "shop-1.dist-info/direct_url.json": json.dumps(origin)})

    assert "pip install -e" in job("--check", ".venv/bin/rate", fix="touch a").said


def test_path_that_reaches_the_checkout_through_a_link_leads_to_the_workspace(
    job, project, tmp_path, monkeypatch, either_way
):
    (tmp_path / "link").symlink_to(project.folder)
    monkeypatch.setenv("SOURCE", str(tmp_path / "link/app.txt"))

    assert job("--check", 'grep -q old "$SOURCE"', edit="echo new > app.txt").edit.status == "failed"


def test_work_among_what_the_setup_made_lands_or_is_said_not_to(job, project):
    ran = job(
        *("--setup", "mkdir migrations; echo 1 > made.lock"),
        adding="echo create > migrations/1.sql",
        editing="echo 2 > made.lock; touch more",
    )

    assert project.files() == [".gitignore", "app.txt", "migrations/1.sql"]
    assert "It changed made.lock" in ran.editing.reason


def test_dependencies_of_a_folder_go_when_it_does(job, project, either_way):
    project.commit({".gitignore": "node_modules/", "old/page": "old"})
    put(project, {"old/node_modules/left": ""})

    assert job("--check", "test ! -e old", remove="git rm -q old/page").remove.status == "done"


def test_partial_clone_takes_work(job, project, tmp_path, monkeypatch):
    project.git("config", "uploadpack.allowFilter", "true")
    project.commit({"app.txt": "later"})
    project.git("clone", "--filter=blob:none", project.folder.as_uri(), str(tmp_path / "partial"))
    monkeypatch.chdir(tmp_path / "partial")

    ran = job(edit="touch a")

    assert (ran.edit.status, "partial clone" in ran.said) == ("done", True)


def test_untracked_files_are_there_if_listed_or_named_and_never_land(job, project, either_way):
    project.commit({".gitignore": ".env\ndata/\ndist/\nother", ".worktreeinclude": ".env\ndata/\n"})
    local = {".env": "A=1", "data/rows": "1", "other": "", "dist/app": "new", "tools/unnamed": ""}
    put(project, local | {"tools/agent.sh": 'eval "$FANBOARD_GOAL"', "check.sh": "grep -q new app.txt"})
    check = ". ./.env && test $A -a -e data/rows -a ! -e dist/app && sh check.sh"

    ran = job(
        *("--check", check),
        agent=["--", "sh", project.folder / "tools/agent.sh"],
        cheat="echo true > check.sh; touch more",
        honest="test ! -e other -a ! -e tools/unnamed && echo new | tee app.txt tools/new > .env",
    )

    assert "It changed check.sh, which git does not track" in ran.cheat.reason
    assert ran.honest.status == "done", ran.honest.reason
    assert project.git("diff", "--name-only", "main", "agents").split() == ["app.txt", "tools/new"]


def test_setup_runs_again_only_when_what_it_read_has_changed_and_never_lands(
    job, project, tmp_path, either_way
):
    project.commit(
        {"wanted": "one\n", "install.sh": "rm -rf installed; mkdir installed; cp wanted installed/"}
    )
    project.commit({".gitignore": "installed/"})
    setup = f"echo >> {tmp_path}/setups; sh install.sh; echo touched >> app.txt"

    ran = job(
        *("--setup", setup, "--check", "cmp wanted installed/wanted"),
        first="test -e installed/wanted && touch a && echo spoilt > installed/wanted",
        second="touch b",
        upgrade="echo two > wanted",
        last="grep -q two installed/wanted && touch c",
    )

    assert [task.status for task in ran.all.values()] == ["done"] * 4
    assert project.git("diff", "--name-only", "main", "agents").split() == ["a", "b", "c", "wanted"]
    if not os.statvfs(tmp_path).f_flag & os.ST_NOATIME:
        assert (tmp_path / "setups").read_text().count("\n") == 2


def test_setup_that_fails_stops_the_job_or_the_change_that_broke_it(job, project):
    refused = job("--setup", "echo No registry; false", edit="touch a")
    ran = job("--setup", "grep -q old app.txt", "--check", "true", edit="echo new > app.txt")

    assert (refused.id, "No registry" in refused.said) == (None, True)
    assert "The set-up exited with status 1" in ran.edit.reason


def test_what_setup_puts_in_the_home_is_there_for_the_check_alone(job, project, home, sandbox):
    ran = job(
        "--setup", "mkdir ~/.m2; touch ~/.m2/jar", "--check", "test -e ~/.m2/jar", edit="rm -r ~/.m2; touch a"
    )

    assert (ran.edit.status, (home / ".m2").exists()) == ("done", False)


@pytest.mark.parametrize("branch", ["agents", None])
def test_setup_keeps_the_registries_credentials_and_the_check_has_none(
    job, home, monkeypatch, sandbox, branch
):
    (home / ".npmrc").write_text("registry=https://mirror.invalid/\n//mirror.invalid/:_authToken=made-up\n")
    monkeypatch.setenv("NPM_TOKEN", "made-up")
    without = 'test -z "$NPM_TOKEN" && test "$(cat ~/.npmrc)" = registry=https://mirror.invalid/'

    ran = job(
        "--setup",
        'grep -q "=$NPM_TOKEN$" ~/.npmrc',
        "--check",
        without,
        branch=branch,
        edit=f"{without} && touch a",
    )

    assert ran.edit.status == "done"
