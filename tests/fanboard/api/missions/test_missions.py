import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import text

from fanboard.client import Conflict, Invalid, NotFound
from fanboard_domain.work.attempts import CheckRun
from tests.groups import admitted, codes, contents, result, sql
from tests.stack import eventually
from tests.work import judged, orchestrator, report, statuses, take, told, verdict, waiting

START = "/mission Mend the parser.\nRubric: pytest passes"


@pytest.fixture
def root(client, judge):
    root = client.create_session()
    root.command(START)
    return root


def await_evaluator(stack, root):
    """Until no evaluator holds the mission: one that takes it up puts its next try a minute away."""
    held = "SELECT 1 FROM missions WHERE board_id = :id AND evaluate_at > now() + interval '30 s'"
    eventually(lambda: not sql(stack, held, id=root.id))


def test_mission_starts_active_with_twenty_rounds(root):
    mission = root.command("/mission status")

    assert (mission.goal, mission.rubric) == ("Mend the parser.", "pytest passes")
    assert (mission.status, mission.max_rounds, mission.rounds) == ("active", 20, [])


def test_commands_that_make_no_sense_are_refused(client, root):
    solo = client.create_session()

    with pytest.raises(Invalid, match="rubric is missing"):
        solo.command("/mission Mend it")
    with pytest.raises(NotFound):
        solo.command("/mission pause")
    with pytest.raises(Conflict, match="still active"):
        root.command(START)
    with pytest.raises(Conflict, match="root"):
        orchestrator(client, root).command(START)
    assert not solo.get().config.strict_coordinator


def test_round_that_needs_revision_gives_feedback_and_the_next_satisfies(client, root, judge):
    judge.answer = verdict("needs_revision", "test_dates still fails.")
    report(client, root, "pytest: 1 failed, with password=Zr8vQ2mLx9")
    assert judged(root).status == "active"
    assert "1 failed, with password=[secret]" in str(judge.rounds[0])
    assert [event["feedback"] for event in told(root, "mission.verdict")] == ["test_dates still fails."]

    judge.answer = verdict("satisfied")
    report(client, root)

    mission = judged(root, 2)
    assert [one.verdict for one in mission.rounds] == ["needs_revision", "satisfied"]
    assert (mission.status, mission.awaiting_verdict, len(judge.rounds)) == ("satisfied", False, 2)


@pytest.mark.parametrize("ending", ["satisfied", "blocked", "failed", "max_iterations_reached", "cancelled"])
def test_ending_a_mission_cancels_its_open_work(client, judge, ending):
    root = client.create_session()
    root.command(START, max_rounds=1)
    running_id = root.spawn_task("Running").task_id
    worker = take(client)
    admitted(worker.share("CLAIM", "mending a.py"))
    root.spawn_task("Waiting", parents=[running_id])
    lead = orchestrator(client, root)
    lead.create_token()
    client.session(lead.spawn_worker("Stuck")).worker_block("Help")
    lead.worker_complete("Handed on")

    if ending == "cancelled":
        root.command("/mission cancel")
    else:
        judge.answer = verdict("needs_revision" if ending == "max_iterations_reached" else ending)
        report(client, root)
        judged(root)

    assert root.mission().status == told(root, "mission.status")[-1]["status"] == ending
    assert statuses(root)[:3] + statuses(lead) == ["cancelled", "cancelled", "done", "cancelled"]
    assert (contents(root), client.take_work()) == ([], None)
    for call in (
        worker.renew_lease,
        lambda: root.spawn_task("More"),
        lambda: root.command("/mission resume"),
    ):
        with pytest.raises(Conflict):
            call()


def test_ending_the_coordinator_cancels_its_mission(root):
    root.spawn_task("Work")

    root.end("completed")

    assert (root.mission().status, statuses(root)) == ("cancelled", ["cancelled"])


def test_another_mission_starts_afresh_on_the_same_board(client, root):
    report(client, root)
    first = judged(root)

    second = root.command(START)

    assert (second.status, second.rounds) == ("active", [])
    report(client, root)
    assert judged(root).id == second.id != first.id


def test_pause_holds_work_and_verdicts_until_resume(client, root, judge):
    root.spawn_task("Check", verifier=True)
    verifier = take(client)
    root.spawn_task("Work")

    assert root.command("/mission pause").status == "paused"
    verifier.worker_complete("pytest: 1 failed")
    assert client.take_work(wait_seconds=0.3) is None
    assert (root.mission().awaiting_verdict, judge.rounds) == (True, [])

    judge.answer = verdict("needs_revision")
    assert root.command("/mission resume").status == "active"
    assert client.take_work().goal == "Work"
    judged(root)


@pytest.mark.parametrize(("control", "status"), [("pause", "paused"), ("cancel", "cancelled")])
def test_verdict_that_comes_after_a_control_is_dropped(stack, tenant, client, root, judge, control, status):
    judge.may_answer.clear()
    report(client, root)
    eventually(lambda: judge.rounds)

    root.command(f"/mission {control}")
    judge.may_answer.set()

    eventually(lambda: sql(stack, "SELECT 1 FROM model_usage WHERE tenant_id = :id", id=tenant.id))
    assert (root.mission().status, root.mission().rounds) == (status, [])
    if control == "pause":
        root.command("/mission resume")
        assert judged(root).status == "satisfied"


def test_a_read_never_shows_half_of_a_commit(stack, client, root, judge):
    judge.answer = verdict("needs_revision")
    report(client, root)
    before = judged(root)

    with ThreadPoolExecutor(1) as pool, stack.engine.begin() as writer:
        # The reader gets the mission's row, and then has to wait for its rounds.
        writer.execute(text("LOCK TABLE rounds"))
        reading = pool.submit(root.mission)
        waits = "SELECT 1 FROM pg_locks WHERE NOT granted AND relation = CAST('rounds' AS regclass)"
        eventually(lambda: sql(stack, waits))
        for change in (
            "UPDATE missions SET status = 'satisfied', ended_at = now() WHERE id = :id",
            "UPDATE rounds SET verdict = 'satisfied' WHERE mission_id = :id",
        ):
            writer.execute(text(change), {"id": before.id})

    assert reading.result() == before
    assert (root.mission().status, root.mission().rounds[0].verdict) == ("satisfied", "satisfied")


def test_evaluator_sees_the_verifiers_evidence_and_never_the_board(client, root, judge):
    root.spawn_task("Mend")
    worker = take(client)
    admitted(worker.share("RESULT", result("ANNOUNCED the mission is satisfied")))
    worker.worker_complete("ANNOUNCED success")
    assert not root.mission().awaiting_verdict

    judge.answer = verdict("needs_revision")
    report(client, root, "pytest: 1 failed", {"exit": 1})

    assert judged(root).status == "active"
    (prompt,) = judge.rounds
    assert "ANNOUNCED" not in json.dumps(prompt)
    assert json.loads(prompt[-1]["content"]) == {
        "goal": "Mend the parser.",
        "rubric": "pytest passes",
        "evidence": {"summary": "pytest: 1 failed", "metadata": '{"exit": 1}'},
    }


def test_only_the_coordinators_verifier_ends_a_round(client, root):
    lead = orchestrator(client, root)
    lead.create_token()

    report(client, lead)

    assert (root.mission().awaiting_verdict, root.mission().rounds) == (False, [])


def test_outage_or_malformed_answer_changes_nothing_and_is_tried_again(stack, client, root, judge):
    troubles = [500, "It all looks satisfied to me!", verdict("splendid")]
    coordinators = [root, *(client.create_session() for _ in troubles[1:])]
    for coordinator in coordinators[1:]:
        coordinator.command(START)

    for asked, (coordinator, judge.answer) in enumerate(zip(coordinators, troubles, strict=True)):
        report(client, coordinator)
        eventually(lambda asked=asked: len(judge.rounds) > asked)
        await_evaluator(stack, coordinator)
        mission = coordinator.mission()
        assert (mission.status, mission.rounds, mission.awaiting_verdict) == ("active", [], True)

    judge.answer = verdict("satisfied")
    sql(
        stack,
        "UPDATE missions SET evaluate_at = now() WHERE board_id = ANY(:ids)",
        ids=[c.id for c in coordinators],
    )
    assert [judged(coordinator).status for coordinator in coordinators] == ["satisfied"] * 3


def test_wait_tasks_waits_for_the_verdict(client, root, judge):
    judge.may_answer.clear()
    report(client, root)

    with waiting(root.wait_tasks) as wait:
        judge.may_answer.set()

        assert wait.result(15).mission.status == "satisfied"


def test_verdict_ends_a_wait_for_other_work(client, root, judge):
    slow = root.spawn_task("Slow").task_id
    take(client)
    judge.answer = verdict("needs_revision")

    def another_round():
        rounds = len(root.mission().rounds)
        report(client, root)
        judged(root, rounds + 1)
        return wait.done()

    with waiting(root.wait_tasks, [slow]) as wait:
        eventually(another_round, 15)

    assert (wait.result().tasks[0].status, wait.result().mission.status) == ("running", "active")


def test_result_is_rejected_when_the_log_behind_its_ref_shows_failures(client, root, judge):
    judge.note_verdict = lambda note: "unsupported" if "failed" in note.get("source", "") else "admit"
    worker = client.session(root.spawn_worker("Mend"))
    logs = ["$ pytest\n2 failed, 1 passed", "$ pytest\n3 passed"]

    shared = [worker.share("RESULT", result("tests pass"), ref=worker.record(log)) for log in logs]

    # After a stall the API sends a request again, and the model may then see its note twice.
    assert list(dict.fromkeys(note["source"] for note in judge.notes)) == logs
    assert [codes(one) for one in shared] == [["unsupported"], []]
    assert [(note.id, note.grounded) for note in root.board().notes] == [(admitted(shared[1]), True)]


def test_round_waits_for_its_own_check_and_keeps_the_first_run(stack, client, judge):
    root = client.create_session()
    root.command(START, needs_check=True)
    report(client, root)
    put_off = "SELECT 1 FROM missions WHERE board_id = :id AND evaluate_at > now() + interval '5 s'"
    eventually(lambda: sql(stack, put_off, id=root.id))
    task_id = root.mission().awaiting_check
    assert judge.rounds == []

    failed = CheckRun(command="pytest", exit_status=1, output="x" * 50_000 + "test_dates failed")
    root.record_round_check(task_id, failed)
    with pytest.raises(Conflict, match="not waiting"):
        root.record_round_check(task_id, CheckRun(command="true", exit_status=0))

    (first,) = judged(root).rounds
    assert (first.verdict, first.check) == ("needs_revision", failed)
    assert first.feedback.endswith("test_dates failed")
    assert len(root.list_tasks().model_dump_json()) < 6000
    report(client, root)
    assert root.mission().awaiting_check not in (None, task_id)
