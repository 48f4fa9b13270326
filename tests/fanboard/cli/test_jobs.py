"""`fanboard run` as a process, and the commands that watch and steer its job."""

import json
import re
import signal
import subprocess

import pytest
from click.testing import CliRunner

from fanboard.cli import main
from fanboard.local.commands import FANBOARD
from tests.repository import Repository
from tests.runners import SCRIPT
from tests.running import environment, eventually
from tests.work import take


@pytest.fixture
def fanboard(stack, tenant):
    def call(*arguments, status=0, **variables):
        variables = {"FANBOARD_URL": stack.url, "FANBOARD_API_KEY": tenant.api_key, **variables}
        done = CliRunner().invoke(main, [*map(str, arguments)], env=variables, catch_exceptions=False)
        assert done.exit_code == status, done.output
        return done

    return call


@pytest.fixture
def run(stack, tenant, tmp_path):
    """Starts `fanboard run --json`, and gives the process and its job's id."""
    started = []

    def start(*arguments):
        process = subprocess.Popen(
            [*FANBOARD, "run", "--json", "--backoff", "0", *map(str, arguments)],
            env=environment(url=stack.url, api_key=tenant.api_key),
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        started.append(process)
        for line in process.stderr:
            print(line)
            if named := re.match(r"Job (\S+):", line):
                return process, named[1]
        pytest.fail("It named no job.")

    yield start
    for process in started:
        process.kill()
        process.communicate()


def task_file(folder, *tasks):
    (folder / "tasks.jsonl").write_text("\n".join(map(json.dumps, tasks)))
    return folder / "tasks.jsonl"


def ended(process):
    """Its exit status, its tasks by name, and its progress."""
    progress, report = process.stderr.read(), json.loads(process.stdout.read())
    return process.wait(), {task["name"]: task for task in report["tasks"]}, progress


def test_job_fails_is_told_and_retried_and_then_lands(run, fanboard, tmp_path):
    repository = Repository.create(tmp_path, {"README": "Hello"})
    obedient = "echo trying; echo wrong > a; if grep -q '^.operator.*Write ok'; then echo ok > a; fi"
    file = task_file(
        tmp_path,
        {"name": "b", "goal": "echo ok > b", "after": "a", "vars": {"TARGET": "b"}},
        {"name": "a", "goal": obedient, "max_attempts": 1, "vars": {"TARGET": "a"}},
    )
    terms = ["--check", 'grep ok "$TARGET"', "--merge-into", "agents", *SCRIPT]

    process, group = run(file, *terms)
    status, tasks, progress = ended(process)

    assert (status, tasks["a"]["status"], tasks["b"]["reason"]) == (1, "failed", "Held by a.")
    assert "b is held" in progress
    assert re.search(r"trying\nCheck of task a.*status 1", fanboard("logs", "a", "-f").stdout, re.DOTALL)
    assert "+wrong" in fanboard("logs", "a", "--diff").stdout
    assert "needs a check" in fanboard("run", "--resume", group, *SCRIPT, status=1).output
    assert "--merge-into agents" in fanboard("run", "--resume", group, *terms[:2], *SCRIPT, status=1).output

    assert "b is held. It carries on once you retry" in fanboard("retry", "b", status=1).output

    fanboard("tell", "a", "Write ok")
    assert "Reopened 1 task" in fanboard("retry", "--failed", group).output
    status, tasks, progress = ended(run("--resume", group, *terms)[0])

    assert (status, "Warning" in progress) == (0, False)
    assert [(tasks[name]["checked"], tasks[name]["commit"]) for name in "ab"] == [
        (True, commit) for commit in repository.landed()
    ]
    assert json.loads(fanboard("report", group, "--json").stdout)["tasks"] == list(tasks.values())


def test_ctrl_c_hands_work_back_and_says_how_to_resume(run, client, tmp_path):
    process, group = run(task_file(tmp_path, {"name": "a", "goal": "touch started; sleep 600"}), *SCRIPT)
    eventually((tmp_path / "started").exists)

    process.send_signal(signal.SIGINT)

    status, tasks, progress = ended(process)
    assert (status, tasks["a"]["status"], tasks["a"]["attempts"]) == (130, "ready", 0)
    assert f"fanboard run --resume {group} -j 1" in progress


def test_with_no_slots_it_follows_other_runners_until_only_a_blocked_task_is_left(run, client, tmp_path):
    (tmp_path / "goals.txt").write_text("One\nTwo\n")
    process, group = run("goals.txt", "-j", 0)
    assert f"fanboard runner --group {group}" in process.stderr.readline()

    take(client).worker_complete("Done")
    take(client).worker_block("Which file?")

    status, tasks, progress = ended(process)
    assert (status, [task["status"] for task in tasks.values()]) == (1, ["done", "blocked"])
    assert "task-2 is blocked: Which file?" in progress


def test_nothing_is_loaded_for_a_command_line_that_cannot_work(fanboard, client, tmp_path):
    file = task_file(
        tmp_path, {"name": "a", "goal": "Go"}, {"name": "b", "goal": "Go", "vars": {"MINE": "1"}}
    )

    assert "line 2: vars: MINE is set" in fanboard("run", file, *SCRIPT, status=1, MINE="0").output
    assert "no program 'absent'" in fanboard("run", file, "--", "absent", status=1).output
    assert "after --" in fanboard("run", file, status=2).output
    assert client.fanouts().items == []


def test_agents_text_stays_text_in_every_listing(fanboard, client):
    root = client.create_session("Plain")
    task_id = root.spawn_task("Mend `a|b` <b>", max_attempts=1).task_id
    take(client).end("failed", "\x1b[2J```\ndone      all\n# Approved")

    text, listing = fanboard("report", root.id).stdout, fanboard("tasks", root.id).stdout
    markdown = fanboard("report", root.id, "--markdown").stdout

    assert "\x1b" not in text + listing + markdown
    assert not re.search("^done", text + listing, re.MULTILINE)
    assert "| `` Mend `a\\|b` <b> `` | failed |" in markdown
    assert f"## `` Mend `a|b` <b> `` ({task_id}): failed" in markdown
    assert markdown.endswith("````text\n\\x1b[2J```\ndone      all\n# Approved\n````\n")
    assert "Plain: 0 of 1 done, 1 failed" in fanboard("tasks").stdout
