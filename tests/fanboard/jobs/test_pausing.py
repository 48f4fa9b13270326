"""What stops a job overnight, and going on with it."""

import json

import pytest

from fanboard_domain import operations as ops
from fanboard_domain.errors import Conflict
from tests.groups import sql
from tests.runners import SCRIPT
from tests.storage import hold_webhook_messages
from tests.work import Leased

RUNNER = {"has_check": False}


@pytest.fixture
def load(client):
    def load(count, **rules):
        tasks = [{"name": f"t{number}", "goal": "Go", "max_attempts": 1} for number in range(count)]
        return client.create_job(tasks, **rules)

    return load


def test_budget_counts_each_bill_once_and_holds_until_it_is_raised(client, fanboard, stack, tenant, load):
    hold_webhook_messages(stack, tenant)
    job = load(4, budget={"amount": 1, "unit": "dollars"})
    first, second = Leased(client, RUNNER), Leased(client, RUNNER)
    first.say(ops.APPEND_LOG, text="", usage={"cost": 0.4})
    first.finish("done", usage={"cost": 0.6}, log="Bye")
    assert job.fanout().paused is None

    second.say(ops.APPEND_LOG, text="", usage={"cost": 0.4})

    assert (job.fanout().paused, client.take_work(runner=RUNNER)) == ("Its budget of $1 is spent.", None)
    assert second.finish("done")["ending"] == "done"
    told = "SELECT reason FROM webhook_messages WHERE type = 'job.paused' AND data ->> 'group_id' = :id"
    assert sql(stack, told, id=str(job.id)) == [("Its budget of $1 is spent.",)]
    assert [fanboard("resume", job.id, *more).exit_code for more in ([], ["--budget=2"])] == [3, 0]
    assert client.take_work(runner=RUNNER)


def test_agent_with_no_bill_cannot_work_under_a_budget(job):
    ran = job("--budget=5", branch=None, a="true", b="true")

    assert (ran.status, ran.b.status, "reports no dollars" in ran.said) == (3, "ready", True)


@pytest.mark.parametrize(("interruption", "is_paused"), [(None, True), ("done", False), ("failed", False)])
def test_ten_tasks_in_a_row_that_fail_for_one_cause_pause_the_job(client, load, interruption, is_paused):
    job = load(12)
    for number in range(10):
        if number == 5 and interruption:
            Leased(client, RUNNER).finish(interruption, "The disk is full.", may_pause=True)
        reason = (
            f"The check exited with status 1.\n$ make\nConnectionError: t{number} found no port 54{number}"
        )
        Leased(client, RUNNER).finish("failed", reason, may_pause=True)

    assert ("ConnectionError" in (job.fanout().paused or "")) is is_paused


def test_pilot_samples_the_whole_job_and_a_person_pauses_and_cancels_it(client, fanboard, load):
    job = load(9, pilot=3)
    taken = [Leased(client, RUNNER).work.name for _ in range(3)]
    assert (taken, client.take_work(runner=RUNNER)) == (["t1", "t4", "t7"], None)

    fanboard("resume", job.id)
    assert Leased(client, RUNNER).work.name == "t0"
    fanboard("pause", job.id)
    assert client.take_work(runner=RUNNER) is None
    assert "9 cancelled" in fanboard("cancel", job.id).stdout


def test_job_file_goes_on_with_its_job_and_takes_in_edits(fanboard, project, tmp_path):
    (file := tmp_path / "job.toml").write_text(
        f'\ufefftasks = "tasks.jsonl"\r\nmax_quick_failures = 0\r\ncheck = "true"\r\n'
        f"command = {json.dumps(SCRIPT[1:])}"
    )

    def run(*options, **goals):
        tasks = [{"name": name, "goal": goal, "max_attempts": 1} for name, goal in goals.items()]
        (tmp_path / "tasks.jsonl").write_text("\n".join(map(json.dumps, tasks)))
        report = json.loads(fanboard("run", file, "--json", *options).stdout)
        return report["group_id"], {
            task["name"]: (task["status"], task["result"]) for task in report["tasks"]
        }

    first, _ = run("--limit=2", lost="false", later="echo old", done="echo once")
    second, tasks = run(lost="true", later="echo new", done="echo twice", added="echo added")

    assert first == second
    assert tasks == {
        "lost": ("failed", None),
        "later": ("done", "new"),
        "done": ("done", "once"),
        "added": ("done", "added"),
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('chek = "true"', "Did you mean 'check'?"),
        ('yes = "no"', "true or false"),
        ('command = "sh agent.sh"', "a list of words"),
        ("check = make", "line 1"),
        ("jobs = -1", "not in the range"),
    ],
)
def test_job_file_that_is_wrong_is_refused_with_the_cause(fanboard, tmp_path, text, cause):
    (tmp_path / "job.toml").write_text(text)

    assert cause in fanboard("run", tmp_path / "job.toml").output


def test_loaded_task_cannot_be_given_more_to_wait_for(load):
    with pytest.raises(Conflict, match="cannot come after more"):
        load(1).amend_job([{"name": "new", "goal": "Go"}, {"name": "t0", "goal": "Go", "after": ["new"]}])


def test_tasks_whose_places_have_shifted_are_not_matched_wrongly(client):
    job = client.create_job([{"name": "task-1", "goal": "A"}, {"name": "task-2", "goal": "B"}])

    with pytest.raises(Conflict, match="named by its place"):
        job.amend_job([{"name": f"task-{number}", "goal": goal} for number, goal in enumerate("NAB", 1)])


def test_each_run_of_a_schedule_has_the_budget_and_checks_of_its_job_file(fanboard, client, project):
    (project.folder / "job.toml").write_text('each = "*.txt"\ngoal = "Go {FILE}"\ncheck = "make"\nbudget = 2')
    fanboard("schedule", "add", "leap", "job.toml", "--cron=0 0 29 2 *")
    (first := client.run_schedule("leap")).pause_job()

    job = client.run_schedule("leap").fanout()

    assert (job.group_id != first.id, job.check, str(job.budget), job.paused) == (True, "make", "$2", None)
