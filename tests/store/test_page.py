from fanboard_domain.page import FANOUTS_A_PAGE, GIST_CHARS
from tests.groups import admitted, at_once, form_group, lapse, result
from tests.stack import eventually
from tests.work import report, take


def test_fanouts_are_paged_newest_first_without_solo_or_ended_sessions(client, http):
    at_once(lambda _: client.create_session().spawn_task("Look"), range(FANOUTS_A_PAGE))
    newest, ended = client.create_session(), client.create_session()
    newest.command("/mission Port it Rubric: It runs")
    ended.spawn_task("Look")
    ended.end("completed")
    client.create_session("solo")

    first = http.get("/v1/page/fanouts").json()
    second = http.get("/v1/page/fanouts", params={"offset": first["next_offset"]}).json()

    assert first["items"][0]["mission"] == {"kind": "mission", "status": "active", "goal": "Port it"}
    assert (len(first["items"]), len(second["items"]), second["next_offset"]) == (FANOUTS_A_PAGE, 1, None)
    assert [each["id"] for each in http.get("/v1/page/fanouts?ended=true").json()["items"]] == [str(ended.id)]


def test_past_notes_come_on_request_and_a_lapsed_claim_is_one_before_the_sweep(stack, client, http):
    root, worker = form_group(client, 1)
    worker.share("RESULT", result("first"))
    worker.share("RESULT", result("second"))
    lapse(stack, admitted(worker.share("CLAIM", "Working on a.py")))

    now, ever = (http.get(f"/v1/sessions/{root.id}/page/board?past={past}").json() for past in (0, 1))

    assert [note["status"] for note in now["notes"]] == ["active"]
    assert [note["status"] for note in ever["notes"]] == ["expired", "active", "superseded"]
    assert now["fanout"]["notes"] == 1


def test_work_has_every_attempt_what_holds_what_and_short_texts(client, http):
    root = client.create_session()
    doomed = root.spawn_task("x" * 5000, max_attempts=2).task_id
    root.spawn_task("After", parents=[doomed])
    for _ in range(2):
        take(client).end("failed", "No disk")

    work = http.get(f"/v1/sessions/{root.id}/page/work").json()
    (fanout,) = http.get("/v1/page/fanouts").json()["items"]

    assert work["tasks"][0]["goal"] == "x" * GIST_CHARS
    assert work["tasks"][1]["held_by"] == [str(doomed)]
    assert [(run["task_id"], run["outcome"]) for run in work["attempts"]] == [(str(doomed), "No disk")] * 2
    assert (fanout["tasks"], fanout["held"]) == ({"failed": 1, "todo": 1}, 1)


def test_health_has_the_tenants_own_bill(stack, client, http):
    _, worker = form_group(client, 1)
    admitted(worker.share("FACT", "a.py imports b.py"))
    stranger = {"Authorization": f"Bearer {stack.new_tenant().api_key}"}

    health = http.get("/v1/page/health").json()

    assert health["queues"]["verification"]["has_worker"]
    assert (health["spending"]["model"], health["spending"]["today"]["calls"]) == ("openai/stub", 1)
    assert http.get("/v1/page/health", headers=stranger).json()["spending"]["ever"]["calls"] == 0


def test_round_without_a_verdict_marks_only_that_tenants_model_as_failing(stack, client, http, judge):
    root = client.create_session()
    root.command("/mission Port it Rubric: It runs")
    judge.answer = 401
    report(client, root)
    stranger = {"Authorization": f"Bearer {stack.new_tenant().api_key}"}

    failure = eventually(lambda: http.get("/v1/page/health").json()["model_failure"])

    assert "AuthenticationError" in failure
    assert http.get("/v1/page/health", headers=stranger).json()["model_failure"] is None
