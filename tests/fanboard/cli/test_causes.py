"""A job's failures by cause: in its report, and for `tell` and `retry`."""

import json

import pytest

from fanboard_domain.work.steering import MAX_MESSAGES_A_TASK
from tests.fanboard.cli import test_jobs
from tests.work import Leased, take

fanboard, run = test_jobs.fanboard, test_jobs.run

NOISE = "a line of no interest\n" * 60


@pytest.fixture
def job(run, client, tmp_path):
    """Loads a job with a task for each ending, and ends an attempt at each in that way."""

    def ended_so(*endings):
        tasks = [{"name": f"task-{n}", "goal": "Mend it", "max_attempts": 1} for n in range(len(endings))]
        process, group = run(test_jobs.task_file(tmp_path, *tasks), "-j", 0)
        for ending, text in endings:
            doubts = [{"text": "It skips a test."}] * (ending == "doubted")
            if ending == "blocked":
                take(client).worker_block(text)
            else:
                Leased(client, {}).finish(ending, text, doubts=doubts)
        process.wait()
        return group

    return ended_so


def failure(output):
    return "failed", f"The check exited with status 1.\n$ make\n{output}\n1 error"


def report(fanboard, group):
    return json.loads(fanboard("report", group, "--json").stdout)


def test_large_job_is_reported_on_one_screen_by_cause(job, fanboard):
    buried = [failure(f"{NOISE}src/m{n}.java:{n}: error: cannot find symbol\n{NOISE}") for n in range(9)]
    plain = [failure(f"OSError: task-{n} is full") for n in range(9, 12)]
    rare = [failure(f"{letter}Error: \x1b[2Jno") for letter in "ABCDEFGH"]
    group = job(*buried, *plain, *rare, ("done", "Mended."))

    text, found = fanboard("report", group).stdout, report(fanboard, group)

    first, second, *_ = found["causes"]
    assert (first["text"], first["tasks"]) == ("cannot find symbol", [f"task-{n}" for n in range(9)])
    assert [found["tasks"][n]["cause"] for n in (0, 9, 20)] == [first["id"], second["id"], None]
    assert len(found["causes"]) == 10
    assert len(text.splitlines()) <= 24
    assert f"{first['id']}  9 tasks: cannot find symbol\n          | such as task-0\n" in text
    assert "3 tasks: OSError: … is full\n          | such as task-9: OSError: task-9 is full\n" in text
    assert "And 4 tasks with 4 other causes" in text
    assert "1 of 21 done, 20 failed" in text
    assert "\x1b" not in text


def test_large_job_names_what_waits_for_a_person(job, fanboard):
    group = job(*[("doubted", "Its change is doubted.\n- It skips a test.")] * 20, ("blocked", "Which port?"))

    text = fanboard("report", group).stdout

    assert "Waiting for `fanboard accept`: task-0, task-1, task-2 and 17 more." in text
    assert "Waiting for an answer: task-20." in text
    assert "20 tasks: Its change is doubted. It skips a test." in text


def test_tell_and_retry_reach_only_the_tasks_of_one_cause(job, fanboard, client):
    group = job(failure("KeyError: 1"), failure("OSError: full"), failure("KeyError: 2"))
    cause = report(fanboard, group)["causes"][0]["id"]
    assert "failed    task-1" in fanboard("report", group).stdout

    assert "Told 2 tasks" in fanboard("tell", "--cause", cause, group, "Use get").stdout
    assert "Reopened 2 tasks" in fanboard("retry", "--cause", cause, group).stdout

    tasks = report(fanboard, group)["tasks"]
    assert [(task["status"], bool(task["cause"])) for task in tasks] == [
        ("ready", False),
        ("failed", True),
        ("ready", False),
    ]
    assert take(client).worker_context().operator_messages == ["Use get"]
    assert "1 task: OSError: full" in fanboard("retry", "--cause", cause, group, status=1).output


def test_task_that_is_refused_does_not_stop_the_rest_of_its_cause(job, fanboard, client):
    group = job(failure("KeyError: 1"), failure("KeyError: 2"))
    full, other = report(fanboard, group)["tasks"]
    for _ in range(MAX_MESSAGES_A_TASK):
        client.session(group).tell(full["task_id"], "Again")

    told = fanboard("tell", "--cause", full["cause"], group, "Use get", "--json", status=1)

    assert json.loads(told.stdout)["task_ids"] == [other["task_id"]]
    assert "task-0: A task can be told" in told.stderr


@pytest.mark.parametrize("arguments", [["retry"], ["retry", "task-0"], ["tell", "task-0", "Hello"]])
def test_cause_needs_a_jobs_id(fanboard, arguments):
    assert "--cause" in fanboard(*arguments, "--cause", "0123abcd", status=2).output
