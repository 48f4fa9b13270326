"""Dropping a task's work, and splitting a job's."""

import json
import os
import threading
from contextlib import chdir
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from fanboard.jobs.owners import read_owners
from fanboard.local.programs import programs_of
from tests.runners import SCRIPT

CHECK = ["--check", 'test -e "$FANBOARD_TASK_NAME" && cat $(cat "$FANBOARD_TASK_NAME") /dev/null']


def writing(name, needs="", more="", **terms):
    """A task whose check also needs the files that it names."""
    return {name: {"goal": f"mkdir -p $(dirname {name}); echo {needs} > {name}; {more}", **terms}}


@pytest.fixture
def split(fanboard):
    def split(ran, *options):
        done = fanboard("split", ran.id, "--json", *options)
        assert done.exit_code == 0, done.output
        return {each["name"]: each for each in json.loads(done.stdout)["branches"]}

    return split


def test_dropped_work_leaves_the_branch_unless_a_later_task_needs_it(job, fanboard, client, project):
    ran = job(*CHECK, **writing("a"), **writing("b", after="a"), **writing("c", needs="a", after="b"))
    before = project.landed()

    refused = fanboard("drop", "a")
    assert (refused.exit_code, project.landed()) == (1, before)
    assert "would fail their checks: c." in refused.output

    assert fanboard("drop", "b").exit_code == 0
    tasks = client.session(ran.id).all_tasks()
    assert [task.status for task in tasks] == ["done", "cancelled", "done"]
    assert ([tasks[0].commit, tasks[2].commit], tasks[1].commit) == (project.landed(), None)
    assert "b" not in project.files()


def test_drop_spares_work_of_other_jobs_and_tasks_that_changed_nothing(job, fanboard, client, project):
    job(*CHECK, **writing("a"), **writing("b"))
    other = job(*CHECK, "--skip-passing", **writing("c", needs="a"), a="true")

    refused = fanboard("drop", "a", "--group", client.find_task("b").group_id)
    assert "would fail their checks: c, a." in refused.output

    assert fanboard("drop", "b").exit_code == 0
    assert client.find_task("c", group_id=other.id).task.commit == project.landed()[-1]


def test_drop_takes_every_commit_of_a_task_and_a_revert_stays_one(job, fanboard, client, project, tmp_path):
    ran = job(**writing("a"), **writing("b", after="a"), **writing("c", after="b"))
    project.git("switch", "agents")
    project.git("revert", ran.b.commit)
    (project.folder / "a").write_text("Its second attempt")
    project.git("commit", "--all", "--reuse-message", ran.a.commit)
    project.git("switch", "main")

    assert fanboard("drop", "a").exit_code == 0
    assert project.files() == [".gitignore", "app.txt", "c"]
    assert "stays as it is" in fanboard("drop", "b").output


def test_drop_leaves_alone_what_is_merged_or_in_another_repository(job, fanboard, project, tmp_path):
    ran, elsewhere = job(**writing("a")), project.clone(tmp_path / "elsewhere")
    with chdir(elsewhere.folder):
        assert "in another repository" in fanboard("drop", "a").output

    project.git("merge", "agents")
    assert "has been merged into main" in fanboard("drop", "a").output
    assert project.git("rev-parse", "agents") == ran.a.commit


def test_split_loses_no_line_of_a_task_or_a_person(job, fanboard, split, project):
    ran = job(**writing("a", more="echo new > app.txt"))
    job("--resume", ran.id, **writing("b", more="echo old > app.txt"), **writing("c"))
    project.git("switch", "agents")
    project.commit({"c": "Corrected"})
    project.commit({"notes": "Apart"})
    project.git("switch", "main")

    first = split(ran, "--by=1")
    assert sorted(each["tasks"] for each in first.values()) == [["a", "b"], ["c"]]
    assert project.read("c", "agents-2") == "Corrected"
    assert "(By hand)" in fanboard("split", ran.id, "--by=1").stderr

    project.git("switch", "agents-1")
    project.git("commit", "--amend", "--no-edit", "--date=@86400 +0000")
    assert "a part of this job" in fanboard("split", ran.id, "--by=1").output
    project.git("switch", "main")
    assert "agents-1 has work that this job did not put there" in fanboard("split", ran.id, "--by=1").output


@pytest.mark.long
def test_tasks_that_need_each_other_stay_on_one_branch(job, fanboard, split, project, tmp_path):
    tasks = writing("v/alone") | writing("w/first", more="echo 1 > app.txt") | writing("x/used")
    ran = job(*CHECK, **tasks)
    tasks |= writing("y/same_lines", more="echo 2 > app.txt") | writing("z/user", needs="x/used")
    tasks |= writing("z/later", after="z/user")
    (file := tmp_path / "more.jsonl").write_text(
        "\n".join(json.dumps({"name": n, **t}) for n, t in tasks.items())
    )
    fanboard("run", file, "--resume", ran.id, "--merge-into=agents", *CHECK, *SCRIPT)

    branches = split(ran, "--by=folder")

    assert sorted(each["tasks"] for each in branches.values()) == [
        ["v/alone"],
        ["w/first", "y/same_lines"],
        ["x/used", "z/user", "z/later"],
    ]
    assert project.files("agents-v") == [".gitignore", "app.txt", "v/alone"]


@pytest.mark.parametrize(
    ("path", "owners"),
    [
        ("README", "@all"),
        ("web/app.js", "@js @web"),
        ("docs/a.md", "@docs"),
        ("docs/deep/a.md", "@all"),
        ("src/logs/x/y", "@logs"),
        ("build/free/a.js", "unowned"),
        ("my files/a", "@spaces"),
    ],
)
def test_last_line_of_codeowners_that_matches_counts(path, owners):
    lines = ["\ufeff* @all", "# Web", "*.js @js @web # both", "docs/* @docs", "logs/ @logs", "/build/free"]

    assert read_owners("\r\n".join([*lines, r"/my\ files/ @spaces"]))(path) == owners


@pytest.fixture
def forge(project, tmp_path, monkeypatch):
    """GitHub's API for pull requests. The real `gh` takes it for a proxy to a host that needs no TLS."""
    pulls = []

    class Handler(BaseHTTPRequestHandler):
        def chunk(self):
            return self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]

        def answer(self):
            asked = urlsplit(self.path)
            assert asked.path.startswith("/repos/shop/app/pulls")
            if self.command == "GET":
                found = [each for each in pulls if [f"shop:{each['head']}"] == parse_qs(asked.query)["head"]]
            else:
                if self.command == "POST":
                    pulls.append({"number": len(pulls), "state": "open", "html_url": f"pull/{len(pulls)}"})
                found = pulls[-1 if self.command == "POST" else int(asked.path.rpartition("/")[2])]
                found |= json.loads(b"".join(iter(self.chunk, b"")))
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(found).encode())

        do_GET = do_POST = do_PATCH = answer  # noqa: N815

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        variables = {
            "PATH": f"{os.environ['PATH']}{os.pathsep}{programs_of('gh', 2)}",
            "GH_REPO": "github.localhost/shop/app",
            "GH_HOST": "github.localhost",
            "GH_TOKEN": "made-up",
            "GH_NO_UPDATE_NOTIFIER": "1",
            "GH_TELEMETRY": "false",
            **dict.fromkeys(["HTTP_PROXY", "http_proxy"], f"http://127.0.0.1:{server.server_port}"),
            **dict.fromkeys(["NO_PROXY", "no_proxy"], "127.0.0.1"),
        }
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        yield pulls
        server.shutdown()


@pytest.mark.long
def test_each_branch_gets_one_pull_request_however_often_it_is_asked(job, split, project, forge, tmp_path):
    origin = project.clone(tmp_path / "origin.git", "--bare")
    project.git("remote", "add", "origin", str(origin.folder))
    ran = job(*CHECK, **writing("a"), **writing("b"))

    first = split(ran, "--by=1", "--pull-requests")
    forge[0] |= {"state": "closed", "body": "As it was"}
    second = split(ran, "--by=1", "--pull-requests")

    assert [each["pull_request"] for each in (*first.values(), *second.values())] == ["pull/0", "pull/1"] * 2
    assert [(each["head"], each["base"]) for each in forge] == [("agents-1", "main"), ("agents-2", "main")]
    assert (forge[0]["body"], "failed before, and passes now" in forge[1]["body"]) == ("As it was", True)
    assert origin.landed("agents-2") == project.landed("agents-2")


@pytest.mark.long
def test_pull_requests_take_no_ones_place(job, fanboard, split, project, forge, tmp_path):
    origin = project.clone(tmp_path / "origin.git", "--bare")
    project.git("remote", "add", "origin", str(origin.folder))
    forge.append({"number": 0, "state": "closed", "html_url": "of an earlier job", "head": "agents-1"})
    ran = job(**writing("a"))
    assert split(ran, "--by=1", "--pull-requests")["agents-1"]["pull_request"] == "pull/1"

    assert (
        "pull/1 is of an earlier split" in fanboard("split", ran.id, "--by=folder", "--pull-requests").output
    )

    reviewers = origin.git("commit-tree", "agents-1^{tree}", "-p", "agents-1", "-m", "As suggested")
    origin.git("update-ref", "refs/heads/agents-1", reviewers)
    project.git("fetch")
    assert "so it was not pushed" in fanboard("split", ran.id, "--by=1", "--pull-requests").output
    assert (origin.git("rev-parse", "agents-1"), len(forge)) == (reviewers, 2)


def test_size_of_what_landed_is_gits_own_count(job):
    ran = job(plain="printf -- '--- a\\n+++ b\\n' > app.txt", latin=r"printf 'caf\351\n\n\n' > menu")

    assert [(each.lines_added, each.lines_removed) for each in (ran.plain, ran.latin)] == [(2, 1), (3, 0)]
