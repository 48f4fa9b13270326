"""Deleting a session. The whole database is searched, so a table that is added later is searched too."""

import pytest

from fanboard_domain.errors import Conflict
from tests.groups import form_group
from tests.storage import hold_webhook_messages, places_of, work_with
from tests.work import orchestrator, take, tasks


@pytest.mark.parametrize("order", [1, -1], ids=["roots last", "roots first"])
def test_text_of_deleted_sessions_is_in_no_table(stack, tenant, client, judge, text, order):
    hold_webhook_messages(stack, tenant)
    sessions = work_with(client, text)
    before = {place.partition(".")[0] for place in places_of(stack, text)}
    assert before >= {
        "requests",
        "mutation_replies",
        "topic_notes",
        "subtasks",
        "missions",
        "ledger_sessions",
    }

    for session in sessions[::order]:
        session.delete()

    assert places_of(stack, text) == set()


def test_worker_takes_its_own_text_and_leaves_its_spawners_and_its_siblings(stack, client, text):
    root, worker, sibling = form_group(client, 2)
    for session, said in ((worker, text), (sibling, "Fine")):
        session.record(said)
        session.worker_block(said)
        root.unblock_task(session.id, "Go on")
        session.worker_complete(said, {"said": said})

    worker.delete()

    assert places_of(stack, text) == set()
    own, other = tasks(root)[worker.id], tasks(root)[sibling.id]
    assert (own.status, own.goal, own.result, other.result) == ("done", "Look into it", "[deleted]", "Fine")
    assert [event.data["summary"] for event in root.events(type="worker.complete")] == ["[deleted]", "Fine"]


def test_stored_answer_loses_its_text_and_a_repeat_still_does_nothing(stack, http, text):
    def create():
        return http.post("/v1/sessions", json={"title": text}, headers={"Idempotency-Key": "root"}).json()

    root = create()
    event = {"json": {"type": "log", "data": {"content": text}}, "headers": {"Idempotency-Key": "event"}}
    http.post(f"/v1/sessions/{root['id']}/events", **event).raise_for_status()

    http.delete(f"/v1/sessions/{root['id']}").raise_for_status()

    assert places_of(stack, text) == set()
    assert create() == root | {"title": "[deleted]"}


def test_work_whose_goal_was_deleted_is_not_run_again(client):
    root = client.create_session()
    lead = orchestrator(client, root)
    task_id = lead.spawn_task("Go", max_attempts=1).task_id
    take(client, group_id=root.id).end("failed")

    lead.delete()

    with pytest.raises(Conflict, match="was deleted"):
        root.retry(task_id)
