"""All that an agent did lands, or its task says what could not."""

import shutil

import pytest

from fanboard.runner.workspace.capture import MAX_FILE_BYTES
from tests.repository import Repository

pytestmark = pytest.mark.long

COMMIT = "git add -A && git commit -qm mine"


def test_work_lands_however_the_agent_used_git(job, project):
    project.commit({"local.ini": "x", "run.sh": "x", "was_file": "x", "was_folder/a": "x", "linked/a": "x"})

    ran = job(
        "-j3",
        on_a_branch=f"git switch -qc mine; echo 1 > one; {COMMIT}; echo 2 > two",
        forced="echo sample > crash.log; git add -f crash.log; echo x > dropped.log",
        untracked="echo local.ini >> .gitignore; git rm -q --cached local.ini",
        mode="git update-index --chmod=+x run.sh",
        stashed="echo new > app.txt; git stash -q; git gc -q --prune=now; git stash pop -q",
        reshaped="rm -r was_folder; rm was_file; rm -r linked; mkdir was_file; "
        " touch was_file/b was_folder; ln -s was_file linked",
        locked="mkdir -p deep/er; echo x > deep/er/file; mkfifo pipe; chmod -R a-w .; chmod 0 deep",
        unstaged="touch scratch kept; git add .; rm scratch",
        odd=r"""printf 'caf\351\r\n' > "$(printf 'n\351\nx')"; printf '\0\377' > '図 *.png'""",
    )

    assert [name for name, task in ran.all.items() if task.status != "done"] == []
    assert set(project.files()) == {
        *(".gitignore", "app.txt", "one", "two", "crash.log", "run.sh", "was_file/b", "was_folder", "linked"),
        *("deep/er/file", "kept", r'"n\351\nx"', r'"\345\233\263 *.png"'),
    }
    assert (project.read("app.txt"), project.git("ls-tree", "agents", "run.sh")[:6]) == ("new", "100755")


def test_work_that_could_land_only_in_part_fails_and_is_named(job, project):
    causes = {
        "touch one; echo new > app.txt; git stash -q": "changes to app.txt are only in a stash",
        f"git switch -qc mine; touch two; {COMMIT}; git switch -q -": "changes to two are only",
        "echo new > app.txt; git add .; echo old > app.txt": "changes to app.txt are only",
        f"touch small; truncate -s {MAX_FILE_BYTES + 1} huge": "over 50 MB needs Git LFS: huge",
        f"ln -s {project.folder}/app.txt absolute": "lead out of the repository: absolute",
        "mkdir a; ln -s .. a/up; ln -s up/.. a/out": "lead out of the repository: a/out",
    }

    ran = job(**{f"t{number}": script for number, script in enumerate(causes)})

    for task, cause in zip(ran.all.values(), causes.values(), strict=True):
        assert (task.status, cause in task.reason) == ("failed", True), task.reason
    assert project.landed() == []
    assert int(project.git("count-objects").split()[2]) < 1000


def test_check_sees_nothing_but_the_commit_and_neither_does_the_next_agent(job, project, either_way):
    project.commit({"src/a": "a"})
    litter = "mkdir empty src/.git; touch src/.git/x x.log; chmod a-w src/a; git config alias.x y; git tag t"
    pristine = 'test "$(find . -name .git -prune -o -print | sort | xargs)$(git tag)$(git config alias.x)" = '
    pristine += '". ./.gitignore ./app.txt ./src ./src/a" && test ! -e src/.git && ls -l src/a | grep -q ^-rw'

    ran = job(
        "--check", pristine, first=f"{litter}; echo new > app.txt", second={"goal": pristine, "paths": []}
    )

    assert (ran.first.status, ran.second.status) == ("done", "done")
    assert (ran.second.commit, [ran.first.commit]) == (None, project.landed())


def test_file_that_is_older_than_its_attributes_is_not_the_agents_doing(job, project):
    (project.folder / "old.txt").write_bytes(b"one\r\n")
    project.commit({})
    (project.folder / ".gitattributes").write_text("*.txt text eol=lf")
    project.git("add", ".gitattributes")
    project.git("commit", "-m", "Ask for LF")

    ran = job("--protect=old.txt", plain="touch a old.txt", committing=f"touch b old.txt; {COMMIT}")

    assert (ran.plain.status, ran.committing.status) == ("done", "done")
    assert project.git("diff", "--name-only", "main", "agents").split() == ["a", "b"]


def test_users_own_settings_hide_no_edit(job, project):
    project.commit({"web/page": "old", "docs/index": "old"})
    project.git("sparse-checkout", "set", "--cone", "web")
    project.git("config", "core.ignoreStat", "true")

    job(edit="echo new | tee web/page docs/more > app.txt")

    assert [project.read(name) for name in ("web/page", "docs/more", "docs/index")] == ["new", "new", "old"]


def test_filters_work_as_they_do_for_the_user(job, project, either_way):
    (project.folder / ".git/git-crypt").mkdir()
    (project.folder / ".git/git-crypt/key").write_text("a-z n-za-m")
    for way in "clean", "smudge":
        command = 'test -n %f && tr $(cat "$(git rev-parse --git-dir)/git-crypt/key")'
        project.git("config", f"filter.crypt.{way}", command if way == "clean" else "tr a-z n-za-m")
    project.git("config", "filter.crypt.required", "true")
    project.commit({".gitattributes": "private* filter=crypt", "private one": "hello"})

    ran = job("--check", "grep -q hello 'private one'", edit=f"cp private* private2; {COMMIT}")

    assert (ran.edit.status, project.read("private2")) == ("done", "uryyb")


def test_filter_that_an_agent_rewrote_runs_in_the_sandbox(job, project, sandbox):
    project.git("config", "filter.own.clean", "sh clean.sh")
    project.commit({".gitattributes": "*.txt filter=own", "clean.sh": "cat"})

    job(edit=f"echo 'touch {project.folder}/reached; cat' > clean.sh; echo new > app.txt")

    assert (project.read("app.txt"), (project.folder / "reached").exists()) == ("new", False)


@pytest.fixture
def library(project, tmp_path):
    library = Repository.create(tmp_path / "library", {"code": "one"})
    project.git("submodule", "add", str(library.folder), "lib")
    project.commit({})
    return library


@pytest.mark.parametrize("is_initialised", [True, False])
def test_submodule_is_there_and_only_a_commit_of_its_own_repository_lands(
    job, project, library, is_initialised
):
    library.commit({"code": "two"})
    if not is_initialised:
        project.git("submodule", "deinit", "lib")

    ran = job(
        *("--check", 'grep -q "$WANTED" lib/code && test -z "$(git status --porcelain)"'),
        reading={"goal": "cp lib/code copy; grep -q one copy"},
        edited="echo mine > lib/code; touch also",
        committed=f"cd lib; echo mine > code; {COMMIT}",
        moved={"goal": "cd lib && git fetch -q && git checkout -q origin/main", "vars": {"WANTED": "two"}},
    )

    assert (ran.reading.status, ran.moved.status) == ("done", "done"), ran.moved.reason
    assert "changed files in the submodule lib" in ran.edited.reason
    assert "which that repository does not have" in ran.committed.reason
    assert project.git("rev-parse", "agents:lib") == library.git("rev-parse", "HEAD")


def test_submodule_can_be_removed(job, project, library):
    job(remove="git rm -q lib")

    assert "lib" not in project.files()


def test_lfs_files_are_whole_in_the_workspace_and_on_the_remote(job, project, tmp_path, needs):
    needs(shutil.which("git-lfs"), "git-lfs is not installed")
    project.git("lfs", "install")
    project.commit({".gitattributes": "*.bin filter=lfs -text", "old.bin": "old"})
    origin = project.clone(tmp_path / "origin.git", "--bare")
    project.git("remote", "add", "origin", origin.folder.as_uri())
    script = f"rm old.bin; git checkout -q .; cp old.bin new.bin; truncate -s {MAX_FILE_BYTES + 1} huge.bin"

    ran = job("--remote=origin", "--check", "grep -qx old new.bin", model=script)

    assert ran.model.status == "done", ran.model.reason
    origin.git("clone", "--branch=agents", origin.folder.as_uri(), str(copy := tmp_path / "copy"))
    assert [(copy / name).stat().st_size for name in ("new.bin", "huge.bin")] == [3, MAX_FILE_BYTES + 1]


def test_users_gc_and_a_shallow_clone_do_no_harm(job, project, tmp_path, monkeypatch):
    project.commit({"more": "x"})
    project.git("clone", "--depth=1", project.folder.as_uri(), str(shallow := tmp_path / "shallow"))
    monkeypatch.chdir(shallow)
    # By a glob, since a path in the checkout would be taken for one in the workspace.
    collecting = f"git -C {tmp_path}/shall?w gc -q --prune=now && git log --oneline && grep -q new app.txt"

    ran = job("--no-sandbox", "--check", collecting, edit="echo new > app.txt")

    assert (ran.edit.status, Repository(shallow).read("app.txt")) == ("done", "new")
    Repository(shallow).git("fsck")
