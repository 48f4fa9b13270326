"""What stops a job overnight, and going on with it."""

import json

import pytest

from fanboard.jobs.forecast import forecast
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


def test_forecast_from_a_pilot_with_no_failure_leaves_room_for_retries(client):
    job = client.create_job([{"name": f"t{number}", "goal": "Go"} for number in range(12)], pilot=2)
    for _ in range(2):
        Leased(client, RUNNER).finish("done", usage={"cost": 1})

    assert "about $10.00 ($10.00 to $25.53)" in forecast(job.all_tasks(), 1)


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


def test_job_file_that_was_rewritten_says_so_and_starts_anew_once_cancelled(fanboard, project):
    def run(each, goal, *options):
        text = f'each = "{each}"\ngoal = "{goal} {{FILE}}"\ncommand = ["true"]'
        (project.folder / "job.toml").write_text(text)
        return fanboard("run", "job.toml", "--json", *options)

    project.commit({"more.txt": ""})
    first = json.loads(run("*.txt", "Type", "--limit=1").stdout)["group_id"]
    assert "has none of the tasks of its job" in run(".gitignore", "Sort").output
    assert "1 task had another goal when done" in run("*.txt", "Document").stderr

    fanboard("cancel", first)
    assert json.loads(run(".gitignore", "Sort").stdout)["group_id"] != first


def test_edits_of_after_and_max_attempts_count(client):
    tasks = [{"name": "a", "goal": "Go", "max_attempts": 1}, {"name": "b", "goal": "Go", "after": ["a"]}]
    job = client.create_job(tasks)
    Leased(client, RUNNER).finish("failed", "No")
    assert job.amend_job(tasks).edited == 0

    job.amend_job([tasks[0], {"name": "b", "goal": "Go", "max_attempts": 1}])

    assert job.fanout().status == "active"
    assert Leased(client, RUNNER).finish("failed", "No")["retry_in_seconds"] is None


def test_row_is_known_by_its_cells_whatever_its_goal_or_name_becomes(client):
    job = client.create_job([{"name": "task-1", "goal": "Fix a", "vars": {"title": "a"}}])
    Leased(client, RUNNER).finish("done")

    assert job.amend_job([{"name": "task-1", "goal": "Mend a", "vars": {"title": "a"}}]).outdated == 1
    with pytest.raises(Conflict, match="already, as 'task-1'"):
        job.amend_job([{"name": "7", "goal": "Fix a", "vars": {"title": "a"}}])


def test_task_that_has_not_started_is_held_when_the_one_before_it_is_dropped(job, fanboard, client):
    ran = job("--limit=1", a="touch a", b={"goal": "true", "after": ["a"]})

    fanboard("drop", "a")

    assert [task.held for task in client.session(ran.id).all_tasks()] == [False, True]


def test_doubted_change_can_be_accepted_while_its_job_is_paused(job, fanboard, project):
    project.commit({"check.sh": "false"})
    ran = job("--limit=1", "--check=sh check.sh", b="true", a="echo true > check.sh")
    assert (ran.status, ran.a.status) == (3, "blocked")

    assert (fanboard("accept", "a").exit_code, project.read("check.sh")) == (0, "true")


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
    (project.folder / "job.toml").write_text('each = "*.txt"\ngoal = "{FILE}"\nagent = "codex"\nbudget = 2')
    assert "no cost" in fanboard("schedule", "add", "leap", "job.toml", "--cron=0 0 29 2 *").output
