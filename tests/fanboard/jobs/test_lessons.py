"""What one task's failure and fix tell the others."""

from fanboard_domain import operations as ops
from tests.work import Leased

CHECK = 't=$FANBOARD_TASK_NAME\n! grep -qs "== None" $t.py || { echo "TypeError: no None in $t"; exit 1; }'
RUNNER = {"has_check": False, "merge_into": "agents"}
FAILURE = "The check exited with status 1.\n$ make\nImportError: no module named legacy\nFound 1 error."


def script(folder):
    """It avoids the trap if it is shown how, or has fallen in before."""
    prompt = f"{folder}/$FANBOARD_TASK_NAME.$FANBOARD_ATTEMPT"
    return (
        f"cat > {prompt}; how='=='; grep -q -e '^> +x is' -e '^# Earlier' {prompt} && how=is; "
        'echo "x $how None" > $FANBOARD_TASK_NAME.py'
    )


def test_fix_reaches_later_tasks_and_the_next_job_of_the_topic(job, client, fanboard, tmp_path):
    task = {"goal": script(tmp_path), "max_attempts": 2}

    ran = job("-j1", "--topic=nightly", "--check", CHECK, one=task, two=task)

    assert (ran.one.runs, ran.two.runs) == (2, 1)
    assert "A similar task landed this" in (tmp_path / "two.1").read_text()
    (note,) = client.session(ran.id).board().notes
    assert (note.type, note.grounded, note.content.endswith("TypeError: no None in one")) == (
        "FACT",
        True,
        True,
    )
    assert "-x == None\n+x is None" in client.session(ran.id).expand_note(note.id).detail

    unlike = {
        "goal": f"echo 'x == None' > three.py; [ $FANBOARD_ATTEMPT = 1 ] || {{ {script(tmp_path)}; }}",
        "max_attempts": 2,
    }
    later = job("-j1", "--topic=nightly", "--check", CHECK, three=unlike, four=task)

    for name in "three.2", "four.1":
        assert "A fix for a failure that 2 tasks met" in (tmp_path / name).read_text()
    assert (tmp_path / "four.1").read_text().count("no None in one") == 1
    assert (
        "Lesson given to 2 attempts (2 done, 0 met it again): TypeError"
        in fanboard("report", later.id).stdout
    )

    client.create_job([{"name": "five", "goal": "Go"}], merge_into="agents", topic="nightly")
    assert [each["tasks"] for each in Leased(client, RUNNER).say(ops.GET_LESSONS)["lessons"]] == [2]


def fail(attempt):
    drawn = attempt.say(ops.DRAW_LESSONS, failure=FAILURE)["notes"]
    session = attempt.client.session(attempt.work.session_id)
    shared = {n["cause"]: session.share(n["type"], n["content"], ref=n["ref"]).admitted[0].id for n in drawn}
    attempt.finish("failed", FAILURE, notes_shared=shared)


def test_common_cause_has_one_fail_and_new_tasks_wait_once_for_its_fix(client):
    job = client.create_job([{"name": f"t{n}", "goal": "Go"} for n in range(5)], merge_into="agents")
    for attempt in [Leased(client, RUNNER) for _ in range(2)]:
        fail(attempt)

    (note,) = job.board().notes
    assert note.content.endswith("failed with: ImportError: no module named legacy")
    first, awaited = Leased(client, RUNNER), Leased(client, RUNNER)
    assert (first.work.name, awaited.work.name, client.take_work(runner=RUNNER)) == ("t0", "t1", None)
    assert client.invoke(ops.TAKE_WORK, None, {"runner": RUNNER, "about_to_exit": True})["name"] == "t2"
    assert job.fanout().awaits_fix_from == "t1"

    fail(awaited)

    assert job.fanout().awaits_fix_from is None
    _, new = Leased(client, RUNNER), Leased(client, RUNNER)
    for attempt in first, awaited:  # That mends nothing, so the FAIL still warns the others.
        job.cancel_task(attempt.work.task_id)
    assert [(each["note"], each["fix"]) for each in new.say(ops.GET_LESSONS)["lessons"]] == [
        (note.content, None)
    ]
    job.retract_note(note.id)
    assert new.say(ops.GET_LESSONS)["lessons"] == []


def test_prompt_of_a_job_has_only_the_notes_that_bear_on_its_task(client):
    job = client.create_job([{"name": name, "goal": f"Port {name}.py"} for name in ("tax", "cart")])
    tax, cart = (client.session(Leased(client, {}).work.session_id) for _ in range(2))
    for note in "cart.py keeps its prices in cents", "The staging database is rebuilt each Monday":
        tax.share("FACT", note)

    board = cart.worker_context().board

    assert ("in cents" in board, "staging" in board, "+1 more" in board) == (True, False, True)
    assert job.fanout().lessons == []
