import pytest

from fanboard.client import Client, Conflict
from fanboard_domain.dashboard.fanouts import FANOUTS_A_PAGE, TRUNCATED_CHARS
from fanboard_domain.dashboard.work import MAX_IN_GRAPH, TASKS_A_PAGE
from tests.groups import admitted, at_once, form_group, lapse, result, sql
from tests.night import night
from tests.stack import eventually
from tests.work import Leased, report, take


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
    over = http.get("/v1/page/fanouts?ended=true").json()["items"]
    assert [each["group_id"] for each in over] == [str(ended.id)]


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


def needs(http):
    return {each["title"]: each["need"] for each in http.get("/v1/page/fanouts").json()["items"]}


def test_failure_needs_a_person_once_nothing_runs_and_until_something_is_spawned(client, http):
    root = client.create_session("port")
    failing, other = (client.session(root.spawn_worker(goal)) for goal in ("Look", "Mend"))
    failing.end("failed", "No disk")
    assert needs(http) == {"port": None}
    other.worker_complete("Mended")
    assert needs(http) == {"port": "stalled"}
    client.session(root.spawn_worker("Look again")).worker_complete("Looked")
    assert needs(http) == {"port": None}


def test_job_with_a_failure_needs_a_person_for_a_day_after_it_ends_or_until_it_is_dismissed(
    stack, client, http
):
    lines = [{"name": name, "goal": "Go", "max_attempts": 1} for name in "ab"]
    old, seen = (client.create_job(lines, title=title) for title in ("old", "seen"))
    for job in (old, seen):
        take(client, group_id=job.id).end("failed", "No disk")
    assert needs(http) == {"old": "failures", "seen": "failures"}
    http.post(f"/v1/sessions/{seen.id}/page/dismiss", json={}).raise_for_status()
    for job in (old, seen):
        take(client, group_id=job.id).worker_complete("Done")
    assert needs(http) == {"old": "ended_badly", "seen": "ended_badly"}

    sql(stack, "UPDATE sessions SET ended_at = now() - interval '25 hours' WHERE id = :id", id=old.id)
    http.post(f"/v1/sessions/{seen.id}/page/dismiss", json={}).raise_for_status()

    assert filed(http) == ([], ["seen", "old"])


def test_ready_work_that_no_runner_takes_needs_a_person_unless_it_is_paused(stack, client, http):
    root = client.create_session("port")
    root.command("/mission Port it Rubric: It runs")
    root.spawn_task("Look")
    assert needs(http) == {"port": None}
    sql(stack, "UPDATE subtasks SET available_at = now() - interval '61 s' WHERE board_id = :id", id=root.id)
    assert needs(http) == {"port": "no_runner"}
    root.command("/mission pause")
    assert needs(http) == {"port": None}


def test_search_of_a_fixed_board_is_ranked_and_knows_writers_ids_and_half_typed_words(client, http):
    root, worker = form_group(client, 1)
    texts = ["svc7 calls parseRow twice", "svc3 is slow in parse_row", "svc20 has no tests"]
    first, *_ = worker.share_note([{"type": "FACT", "content": text} for text in texts]).admitted
    admitted(root.share("FACT", "cart.py is frozen"))

    for query, found in {
        "svc7 parse_row": texts[:2],
        "svc2": [],
        "twi": texts[:1],
        f"N{first.id}": texts[:1],
        first.writer_label: texts[::-1],
        "coord": ["cart.py is frozen"],
    }.items():
        notes = http.get(f"/v1/sessions/{root.id}/page/board", params={"query": query}).json()["notes"]
        assert [note["content"] for note in notes] == found, query


def test_action_is_refused_once_other_parents_hold_a_subtask_but_not_because_one_has_started(client, http):
    root = client.create_session()
    first, second = (root.spawn_task(goal).task_id for goal in ("Look", "Mend"))
    child = root.spawn_task("Deploy", parents=[first, second]).task_id
    root.cancel_task(first)
    path = f"/v1/sessions/{root.id}/page/task"

    def seen(task_id):
        version = http.get(path, params={"task_id": task_id}).json()["version"]
        return {"task_id": str(task_id), "version": version}

    held, ready = seen(child), seen(second)
    take(client)
    assert http.post(path, json={**ready, "action": "cancel"}).is_success
    stale = http.post(path, json={**held, "action": "unblock", "text": "Go on."})

    assert (stale.status_code, "Other tasks hold it" in stale.text) == (409, True)
    assert http.post(path, json={**seen(child), "action": "unblock"}).status_code == 422


def test_agents_report_awaits_the_check_only_where_its_runner_has_one(client, http):
    root = client.create_session()
    for runner in ({"has_check": True}, {"merge_into": "agents"}):
        root.spawn_task("Mend")
        Leased(client, runner).session.worker_complete("Mended")

    listed = http.get(f"/v1/sessions/{root.id}/page/work").json()["tasks"]

    assert [task["state"] for task in listed] == ["checking", "running"]


def test_artifacts_excerpt_is_at_the_match_and_provider_and_kind_have_any_case(client, http):
    ref = {"provider": "Codex", "sessionId": "thread-12"}
    text = "ß" * 500 + "École\x00" + "z" * 500
    found = {"session": ref, "nativeId": "m1", "kind": "Log", "locator": 1, "metadata": {"role": "user"}}
    for operation, arguments in [
        ("registerSession", {"ref": ref}),
        ("indexArtifacts", {"artifacts": [{**found, "text": text}]}),
    ]:
        client.coordination({"operation": operation, "arguments": arguments, "requestId": operation})

    def excerpts(**sought):
        return [each["excerpt"] for each in http.get("/v1/page/artifacts", params=sought).json()["items"]]

    assert excerpts(query="école", provider="CODEX", kind="log") == [f"…{'ß' * 80}École\x00{'z' * 159}…"]
    assert excerpts(query='"role"') == ['{"role":"user"}']
    assert excerpts(provider="amp") == []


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


def shown(http, root, **which):
    return http.get(f"/v1/sessions/{root.id}/page/work", params=which).raise_for_status().json()


def test_work_has_every_attempt_what_holds_what_and_short_texts(client, http):
    root = client.create_session()
    doomed = root.spawn_task("x" * 5000, max_attempts=2).task_id
    root.spawn_task("After", parents=[doomed])
    for _ in range(2):
        take(client).end("failed", "A long log. " * 100 + "No disk")

    work, timeline = (shown(http, root, layout=layout) for layout in ("list", "timeline"))
    (fanout,) = http.get("/v1/page/fanouts").json()["items"]

    assert work["tasks"][0]["goal"] == "x" * (TRUNCATED_CHARS - 1) + "…"
    assert work["tasks"][1]["held_by"]["id"] == str(doomed)
    assert work["tasks"][0]["reason"].endswith("No disk")
    assert [(run["task_id"], run["status"]) for run in timeline["attempts"]] == [(str(doomed), "failed")] * 2
    assert (fanout["counts"], fanout["held"]) == ({"failed": 1, "todo": 1}, 1)


def test_work_is_one_page_counted_whole_and_leaves_out_what_the_page_holds(client, http):
    names = [f"t{number}" for number in range(MAX_IN_GRAPH + 10)]
    lines = [{"name": name, "goal": "Go"} for name in names]
    job = client.create_job([*lines, {"name": "last", "goal": "Sum up", "after": names}])
    take(client).worker_block("Which database?")

    first, graph = shown(http, job, state="ready", offset=50), shown(http, job, layout="graph")
    known = ".".join(stretch["digest"] for stretch in first["task_stretches"])

    assert [task["name"] for task in first["tasks"]] == names[51 : 51 + TASKS_A_PAGE]
    assert first["states"] == {"blocked": 1, "ready": len(names) - 1, "todo": 1}
    assert [(task["name"], task["holds_up"]) for task in first["needing"]] == [("t0", 1)]
    assert shown(http, job, state="ready", offset=50, known=known)["tasks"] == []
    assert (len(graph["tasks"]), len(graph["tasks"][-1]["parents"])) == (MAX_IN_GRAPH, MAX_IN_GRAPH - 1)


def test_task_search_takes_any_case_and_no_pattern_and_knows_ids_and_labels(client, http):
    goals = {"a10": "Mend a1", "a1": "ÉCOLE", "b": r"50% of [x]\d"}
    job = client.create_job([{"name": name, "goal": goal} for name, goal in goals.items()])
    label = take(client).get().label

    for query, found in {
        "a1": ["a1", "a10"],
        "école": ["a1"],
        r"[x]\d 50%": ["b"],
        ".": [],
        label: ["a10"],
        str(job.all_tasks()[2].task_id): ["b"],
    }.items():
        assert [task["name"] for task in shown(http, job, query=query)["tasks"]] == found, query


def test_jobs_time_counts_attempts_that_overlap_once_and_no_wait_between_them(stack, client, http):
    job = client.create_job([{"name": name, "goal": "Go", "max_attempts": 1} for name in "ab"])

    def an_hour_passes():
        sql(
            stack,
            "UPDATE boards SET worked_since = worked_since - interval '1 hour' WHERE id = :id",
            id=job.id,
        )
        return round(shown(http, job)["job"]["seconds"] / 3600)

    for hours, attempt in enumerate([take(client), take(client)], 1):
        assert an_hour_passes() == hours
        attempt.end("failed", "No disk")
    assert an_hour_passes() == 2
    job.retry()
    take(client)
    assert an_hour_passes() == 3


def test_stored_counts_follow_every_way_in_which_tasks_come_change_and_go(stack, client):
    job = night(client)
    kinds = "board_id, status, checked, proven"
    stored = f"SELECT {kinds}, doubted, tasks FROM subtask_counts WHERE tasks <> 0"
    counted = f"SELECT {kinds}, doubts IS NOT NULL, count(*) FROM subtasks GROUP BY 1, 2, 3, 4, 5"

    for change in (
        job.retry,
        lambda: job.accept(client.find_task("orders").task.task_id),
        lambda: job.end("cancelled"),
        lambda: sql(stack, "DELETE FROM subtasks WHERE board_id = :id AND checked", id=job.id),
        lambda: sql(stack, "DELETE FROM boards WHERE id = :id", id=job.id),
    ):
        change()
        assert sql(stack, f"({stored} EXCEPT {counted}) UNION ({counted} EXCEPT {stored})") == []


def test_retry_from_the_page_does_not_pass_over_a_question(client, http):
    root = client.create_session()
    task = {"task_id": str(root.spawn_task("Migrate").task_id)}
    take(client).worker_block("Which database?")
    path = f"/v1/sessions/{root.id}/page/task"

    version = http.get(path, params=task).json()["version"]
    retried = http.post(path, json={**task, "version": version, "action": "retry"})

    assert (retried.status_code, "asks a question" in retried.text) == (409, True)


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
