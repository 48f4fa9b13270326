import pytest

from fanboard.client import Client, Conflict
from fanboard_domain.dashboard import FANOUTS_A_PAGE, TRUNCATED_CHARS
from tests.groups import admitted, at_once, form_group, lapse, result
from tests.stack import eventually
from tests.work import report, take


def test_fanouts_are_paged_newest_first_without_solo_or_ended_sessions(client, http):
    at_once(lambda _: client.create_session().spawn_task("Look"), range(FANOUTS_A_PAGE))
    newest, ended = client.create_session(), client.create_session()
    newest.command("/mission Port it Rubric: It runs")
    ended.spawn_task("Look")
    ended.end("cancelled")
    client.create_session("solo")

    first = http.get("/v1/page/fanouts").json()
    second = http.get("/v1/page/fanouts", params={"offset": first["next_offset"]}).json()

    assert first["items"][0]["mission"] == {"kind": "mission", "status": "active", "goal": "Port it"}
    assert (len(first["items"]), len(second["items"]), second["next_offset"]) == (FANOUTS_A_PAGE, 1, None)
    assert [each["id"] for each in http.get("/v1/page/fanouts?ended=true").json()["items"]] == [str(ended.id)]


def filed(http):
    """The titles under Running, and under Ended."""
    pages = (http.get("/v1/page/fanouts", params={"ended": ended}).json() for ended in (False, True))
    return tuple([each["title"] for each in page["items"]] for page in pages)


@pytest.mark.parametrize("status", ["completed", "failed"])
def test_fanout_runs_until_the_work_that_outlives_its_root_is_over(client, http, status):
    root, other = client.create_session("outlived"), client.create_session("brief")
    root.spawn_task("Look")
    worker = take(client)
    root.end(status)
    other.spawn_task("Look")
    other.end("cancelled")
    assert filed(http) == (["outlived"], ["brief"])
    assert http.get(f"/v1/sessions/{root.id}/page/board").json()["fanout"]["ended_at"] is None

    worker.worker_complete("Looked")

    assert filed(http) == ([], ["outlived", "brief"])


def test_fanout_ends_with_its_mission_and_runs_again_with_the_next(client, http):
    root = client.create_session("port")
    root.command("/mission Port it Rubric: It runs")
    root.command("/mission pause")
    assert filed(http) == (["port"], [])
    root.command("/mission cancel")
    assert filed(http) == ([], ["port"])
    root.command("/mission Port it again Rubric: It runs")
    assert filed(http) == (["port"], [])


def test_ended_roots_work_is_steered_by_a_key_and_not_by_its_token(client):
    root = client.create_session()
    token, task = root.create_token(), root.spawn_task("Migrate").task_id
    take(client).worker_block("Which database?")
    root.end("completed")

    with Client(client.url, token) as agent:
        for steer in (agent.session(root.id).unblock_task, agent.session(root.id).cancel_task):
            with pytest.raises(Conflict, match="can write no more"):
                steer(task)
    assert root.unblock_task(task).status == "ready"
    assert root.cancel_task(task).status == "cancelled"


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

    assert work["tasks"][0]["goal"] == "x" * (TRUNCATED_CHARS - 1) + "…"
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
