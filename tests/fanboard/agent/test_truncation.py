import json
import re

from fanboard.agent.truncation import truncate_to_fit
from tests.scripted_model import call


def test_ids_and_statuses_stay_when_nothing_else_fits():
    kept = [{"task_id": f"{number:036}", "status": "done"} for number in range(2000)]
    assert (
        truncate_to_fit([row | {"result": "x" * 500, "metadata": {"a": 1}} for row in kept], 40_000) == kept
    )


def test_wide_round_tells_every_task_and_why_one_failed(fanboard, model, client, monkeypatch):
    lead = client.create_session().delegate_task("Lead", role="orchestrator", wait_seconds=0)
    parent = client.session(lead.worker_id)
    monkeypatch.setenv("FANBOARD_TOKEN", parent.create_token())
    ids = [str(parent.spawn_task(f"Part {number}", max_attempts=1).task_id) for number in range(20)]
    for number in range(20):
        worker = client.session(client.take_work().session_id)
        if number == 10:
            worker.end("failed", "No compiler. " * 200)
        else:
            worker.worker_complete("x" * 3900, metadata={"samples": list(range(1000))})
    model.scripts["Lead"] = [
        [call("wait_tasks"), call("list_tasks"), call("wait_tasks", task_ids=ids[:1])],
        call("worker_complete", summary="Led."),
    ]

    fanboard("agent", "--yes")

    waited, listed, narrow = model.chats[-1].results
    assert max(len(waited), len(listed)) < 16_000
    tasks, page = json.loads(waited)["tasks"], json.loads(listed)
    assert [task["task_id"] for task in tasks] == ids
    assert [task["status"] for task in tasks] == ["done"] * 10 + ["failed"] + ["done"] * 9
    assert tasks[10]["reason"].count("No compiler.") == 200
    assert page["counts"] == {"done": 19, "failed": 1}
    assert [task["task_id"] for task in page["tasks"]] == ids[: 20 - page["more"]]
    assert json.loads(narrow)["tasks"][0]["result"] == "x" * 3900


def test_worker_hears_of_each_of_many_parents(fanboard, model, client, monkeypatch):
    root = client.create_session()
    ids = [root.spawn_task(f"Part {number}").task_id for number in range(15)]
    for _ in ids:
        client.session(client.take_work().session_id).worker_complete("x" * 3900)
    root.spawn_task("Sum up", parents=ids)
    monkeypatch.setenv("FANBOARD_TOKEN", client.take_work().token)
    model.scripts["Sum up"] = [call("worker_complete", summary="Summed.")]

    fanboard("agent", "--yes")

    assignment = model.chats[0].assignment
    assert len(assignment.partition("# Using the board")[0]) < 19_000
    assert all(
        re.search(rf"{each} .*\n> Goal: Part {number}\n", assignment) for number, each in enumerate(ids)
    )
