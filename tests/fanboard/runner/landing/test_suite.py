"""`--suite`, and the one queue that all runners of a branch share."""

import asyncio

import pytest

from fanboard.runner.landing.lander import Lander
from fanboard.runner.landing.line import Line
from fanboard.runner.landing.queue import Queue
from tests.runners import SCRIPT, settled, task, until
from tests.running import environment, eventually

pytestmark = pytest.mark.long

OWN_FILE = 'touch "$FANBOARD_TASK_NAME"'


@pytest.fixture
def suite(tmp_path):
    """A command that notes each commit on which it passes. On a change it waits for the files `after`."""

    def suite(verdict="true", after=()):
        waiting = f'[ "$(git rev-parse HEAD)" = "$FANBOARD_BASE" ] || {{ {until(*after)} :; }}'
        return (
            f"echo >> {tmp_path}/runs; {waiting}; {{ {verdict}; }} && git rev-parse HEAD >> {tmp_path}/passed"
        )

    return suite


@pytest.fixture
def moved_only_to_passes(tmp_path):
    def moved_only_to_passes(repository):
        places = repository.git("reflog", "--format=%H", "agents").split()
        return len(places) > 1 and set(places) <= set((tmp_path / "passed").read_text().split())

    return moved_only_to_passes


def test_changes_land_in_batches_and_free_their_slot_while_they_wait(
    job, suite, project, tmp_path, monkeypatch, moved_only_to_passes
):
    async def join_and_tell(queue, entry, join=Queue.join):
        await join(queue, entry)
        (tmp_path / "joined").touch()

    # A slot is freed before its change has joined the queue, so the next change could overtake it.
    monkeypatch.setattr(Queue, "join", join_and_tell)
    in_turn = f"{until(tmp_path / 'joined')} rm {tmp_path}/joined; {OWN_FILE}"
    tasks = dict.fromkeys("bcde", in_turn) | {"f": f"cat > {tmp_path}/prompt; {in_turn} {tmp_path}/last"}

    ran = job("-j1", "--suite", suite(after=[tmp_path / "last"]), a=OWN_FILE, **tasks)

    assert (ran.status, [each.commit for each in ran.all.values()]) == (0, project.landed())
    assert (tmp_path / "runs").read_text().count("\n") <= 4
    assert moved_only_to_passes(project)
    assert "do not run it yourself" in (tmp_path / "prompt").read_text()
    assert project.leftovers() == []


def test_culprit_gets_the_suites_output_and_no_other_agent_runs_again(
    job, suite, project, tmp_path, moved_only_to_passes
):
    counted = f"echo $FANBOARD_TASK_NAME >> {tmp_path}/agents; {OWN_FILE}"
    culprit = f"{counted}; cat > {tmp_path}/prompt; [ $FANBOARD_ATTEMPT = 2 ] || touch broken"
    tasks = dict.fromkeys("abcd", counted) | {"b": {"goal": culprit, "max_attempts": 2}}
    verdict = "test ! -e broken || { echo test_$((6 * 7)) failed; false; }"

    ran = job("-j2", "--suite", suite(verdict, [tmp_path / "e"]), **tasks, e=f"{OWN_FILE} {tmp_path}/e")

    assert (ran.status, len(project.landed()), "broken" in project.files()) == (0, 5, False)
    assert sorted((tmp_path / "agents").read_text().split()) == list("abbcd")
    assert "test_42 failed" in (tmp_path / "prompt").read_text()
    assert moved_only_to_passes(project)


def test_red_base_stops_the_job_with_its_output_before_any_agent(job, tmp_path):
    ran = job("--suite", "echo test_$((6 * 7)) failed; false", a=f"touch {tmp_path}/paid")

    assert (ran.status, ran.a.status, ran.a.attempts) == (1, "ready", 0)
    assert ("test_42 failed" in ran.said, (tmp_path / "paid").exists()) == (True, False)


def test_suite_that_breaks_for_everyone_stops_the_job_and_fails_one_task_at_most(job, suite, tmp_path):
    tasks = dict.fromkeys("abc", f"{OWN_FILE} {tmp_path}/outage")

    ran = job("--suite", suite(f"test ! -e {tmp_path}/outage"), **tasks)

    assert sorted(each.status for each in ran.all.values()) == ["failed", "ready", "ready"]
    assert "with no task's change" in ran.said


def test_flake_blames_no_one_and_is_reported(job, fanboard, suite, tmp_path):
    once = f"[ ! -e a ] || ! mkdir {tmp_path}/flaked 2>/dev/null || {{ echo port $((6 * 7)) taken; false; }}"

    ran = job("--suite", suite(once), a=OWN_FILE)

    assert (ran.a.status, ran.a.runs) == ("done", 1)
    report = fanboard("report", ran.id).stdout
    assert ("failed and passed on 1 tree" in report, "port 42 taken" in report) == (True, True)


def test_own_check_must_hold_on_the_commit_that_lands(job, suite, project, tmp_path, moved_only_to_passes):
    check = 'test -e "$FANBOARD_TASK_NAME" && { test "$FANBOARD_TASK_NAME" != b || test ! -e a; }'
    tasks = dict.fromkeys("abc", OWN_FILE) | {"d": f"{OWN_FILE} {tmp_path}/last"}

    ran = job("--check", check, "--suite", suite(after=[tmp_path / "last"]), **tasks)

    assert [(each.status, each.proven) for each in ran.all.values()] == [
        ("done", True),
        ("failed", False),
        *[("done", True)] * 2,
    ]
    assert moved_only_to_passes(project)


def test_conflict_with_a_change_that_never_lands_costs_no_agent_run(job, suite, project, tmp_path):
    ran = job(
        *("--suite", suite("! grep -q bad app.txt", [tmp_path / "last"])),
        bad="echo bad > app.txt",
        good="echo good > app.txt",
        last=f"{OWN_FILE} {tmp_path}/last",
    )

    assert (ran.bad.status, ran.good.runs, project.read("app.txt")) == ("failed", 1, "good")


def test_job_keeps_its_suite_and_a_green_tip_is_not_tested_again(job, fanboard, suite, tmp_path, monkeypatch):
    async def let_go_as_the_runner_ends(own, let_go=Line.let_go):
        await closing.wait()
        await let_go(own)

    async def close_and_tell(own, close=Lander.close):
        closing.set()
        await close(own)

    closing = asyncio.Event()
    # The service learns of the green tip when the lander lets go, which may be just as its runner ends.
    monkeypatch.setattr("fanboard.runner.landing.line._LETTING_GO_SECONDS", 60)
    ran = job("--suite", suite(), a=OWN_FILE)
    monkeypatch.setattr("fanboard.runner.landing.lander._LINGER_SECONDS", 0)
    monkeypatch.setattr(Lander, "close", close_and_tell)
    monkeypatch.setattr(Line, "let_go", let_go_as_the_runner_ends)
    job("--suite", suite(), b=OWN_FILE)
    job("--suite", suite(), c=OWN_FILE)

    refused = fanboard("run", "--resume", ran.id, "--merge-into=agents", "--suite=true", *SCRIPT)

    assert (refused.exit_code, "This job's suite is" in refused.output) == (1, True)
    assert (tmp_path / "runs").read_text().count("\n") == 4


def test_another_machine_lands_what_a_dead_lander_had_under_test(
    start, stack, tenant, client, project, suite, tmp_path, moved_only_to_passes
):
    origin = project.clone(tmp_path / "origin.git", "--bare", "--config=core.logAllRefUpdates=true")
    command = suite(after=[tmp_path / "go"])
    options = ["--merge-into=agents", "--remote=origin", "--lease-seconds=3", "--suite", command]
    as_a_runner = environment(url=stack.url, api_key=stack.new_key(tenant, "ci", "runner"))

    def machine(name):
        goal = f"echo {name} >> {tmp_path}/agents; touch {name}"
        root = client.create_job([{"name": name, "goal": goal}], merge_into="agents", suite=command)
        clone = origin.clone(tmp_path / name)
        runner = start(f"--group={root.id}", *options, *SCRIPT, folder=clone.folder, env=as_a_runner)
        eventually(lambda: root.fanout().queued and root.fanout().testing)
        return root, runner

    (first, lander), (second, _) = machine("a"), machine("b")
    lander.kill()
    (tmp_path / "go").touch()
    eventually(lambda: second.fanout().ended_at)
    start(*options, *SCRIPT, folder=tmp_path / "b")
    eventually(lambda: first.fanout().ended_at)

    assert sorted(root.all_tasks()[0].commit for root in (first, second)) == sorted(origin.landed())
    assert sorted((tmp_path / "agents").read_text().split()) == ["a", "b"]
    assert moved_only_to_passes(origin)


def test_runners_with_different_commands_take_turns_and_a_cancelled_change_is_left_out(
    start, client, project, suite, tmp_path
):
    slow, quick = client.create_session(), client.create_session()
    cancelled, kept = slow.spawn_task("touch cancelled"), slow.spawn_task("touch kept")
    waiting = ["--suite", suite("test ! -e never", [tmp_path / "go"])]
    start(f"--group={slow.id}", "--merge-into=agents", *waiting, *SCRIPT, folder=project.folder)
    eventually(lambda: slow.fanout().queued == 2)
    other = quick.spawn_task("touch other")
    start(f"--group={quick.id}", "--merge-into=agents", *SCRIPT, folder=project.folder)
    eventually(lambda: quick.fanout().queued)

    slow.cancel_task(cancelled.task_id)
    (tmp_path / "go").touch()

    assert [settled(slow, kept).commit, settled(quick, other).commit] == project.landed()
    assert (task(slow, cancelled).status, "cancelled" in project.files()) == ("cancelled", False)


def test_edit_to_a_test_that_only_the_suite_runs_is_doubted(job, project):
    project.commit({"tests/test_app.sh": "grep -q old app.txt\n"})

    ran = job(
        *("--check", "true", "--suite", "sh tests/test_app.sh"),
        cheat="echo new > app.txt; echo true > tests/test_app.sh",
        adding="touch more; echo test -e more >> tests/test_app.sh",
    )

    assert (ran.cheat.status, ran.adding.status) == ("blocked", "done")
    assert ran.cheat.doubts[0].startswith("The suite passes only with its edits to tests/test_app.sh")


def test_same_command_in_another_folder_or_at_another_pace_is_another_suite(
    job, fanboard, project, monkeypatch
):
    project.commit({"quick/suite": "true", "slow/suite": "sleep 2; test ! -e broken"})
    options = ["--suite", "sh suite", "--check-timeout=1"]
    monkeypatch.chdir("quick")
    first = job(*options, a=OWN_FILE)
    monkeypatch.chdir("../slow")

    refused = fanboard("run", "--resume", first.id, "--merge-into=agents", *options, *SCRIPT)
    second = job(*options, b=OWN_FILE)

    assert ("checks run in ./quick/" in refused.output, second.b.status) == (True, "done")
    assert "Running the suite on agents as it is" in second.said
