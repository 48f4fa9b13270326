from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest
from sqlalchemy.exc import IntegrityError

from fanboard.client import Conflict
from fanboard_domain.credentials import digest_of
from fanboard_domain.errors import Busy
from fanboard_domain.json_text import write_json
from fanboard_domain.messages import Batch, Mutation, Reply
from fanboard_domain.settings import Settings
from fanboard_domain.work.subtasks import LeasedWork
from store import dispatch
from store.db import locks
from store.idempotency import Replies
from store.tenants import credentials
from store.work import handover
from tests.groups import admitted, at_once, contents, form_group, result, sql
from tests.work import statuses

FACT = {"notes": [{"type": "FACT", "content": "a.py is slow"}]}


def test_repeated_request_gets_the_same_answer_and_makes_one_note_and_one_event(client):
    root, worker = form_group(client, 1)

    answers = at_once(lambda _: worker.call_tool("share_note", FACT, request_id="once"), range(16))
    worker.end()
    answers.append(worker.call_tool("share_note", FACT, request_id="once"))

    assert all(answer == answers[0] and answer["admitted"] for answer in answers)
    assert len(contents(root)) == len(worker.events(type="board.note")) == 1


def test_repeated_spawn_makes_one_worker(client):
    root = client.create_session()

    spawned = at_once(lambda _: root.call_tool("spawn_worker", {"goal": "g"}, request_id="once"), range(16))

    assert len({answer["worker_id"] for answer in spawned}) == len(root.list_tasks().tasks) == 1


def test_one_id_for_other_arguments_or_another_session_is_a_conflict(client):
    root, worker = form_group(client, 1)
    worker.call_tool("share_note", FACT, request_id="once")

    with pytest.raises(Conflict):
        worker.call_tool("share_note", FACT | {"ttl_seconds": 5}, request_id="once")
    with pytest.raises(Conflict):
        root.call_tool("share_note", FACT, request_id="once")


def test_one_id_on_many_boards_at_once_takes_effect_on_one(client, http):
    roots = [client.create_session() for _ in range(8)]

    def append(root):
        return http.post(
            f"/v1/sessions/{root.id}/events", json={"type": "x"}, headers={"Idempotency-Key": "once"}
        )

    assert sorted(reply.status_code for reply in at_once(append, roots)) == [200] + [409] * 7


def test_while_the_model_says_429_nothing_is_admitted_and_the_same_request_succeeds_later(
    stack, client, http
):
    root, worker = form_group(client, 1)
    claim = admitted(worker.share("CLAIM", "taking a.py"))
    notes = [{"type": "CLAIM", "content": "taking a.py"}, {"type": "FACT", "content": ""}, *FACT["notes"]]

    def share():
        path = f"/v1/sessions/{worker.id}/tools/share_note"
        return http.post(path, json={"notes": notes}, headers={"Idempotency-Key": "again"})

    stack.model.control(mode="429", retry_after=1)
    refused = share()
    assert refused.headers["Retry-After"] == "1"
    assert [(n["code"], n["retryable"]) for n in refused.json()["rejected"]] == [
        ("empty", False),
        ("verifier_unavailable", True),
    ]
    assert contents(root) == ["taking a.py"]

    stack.model.reset()
    worker.retract_note(claim)
    later = share().json()

    assert ([note["index"] for note in later["admitted"]], later["renewed_claims"]) == ([2], [claim])
    assert contents(root) == ["a.py is slow"], "the retry redid more than what was retryable"
    assert share().json() == later


def test_retried_result_keeps_its_place_behind_a_later_one(stack, client):
    root, worker = form_group(client, 1)
    earlier = {"notes": [{"type": "RESULT", "content": result("earlier")}]}
    stack.model.control(mode="500")
    worker.call_tool("share_note", earlier, request_id="retried")
    stack.model.reset()
    admitted(worker.share("RESULT", result("later")))

    assert worker.call_tool("share_note", earlier, request_id="retried")["admitted"]

    assert contents(root) == [result("later")]


@pytest.fixture
def batch_for(stack, tenant):
    """A message such as the API enqueues, to hand to the store as a worker would."""

    def make(session, seconds=30):
        now = datetime.now(UTC)
        with stack.engine.connect() as connection:
            caller = credentials.authenticate(connection, digest_of(tenant.api_key))
        times = {"received_at": now} | dict.fromkeys(
            ("start_by", "deadline"), now + timedelta(seconds=seconds)
        )
        what = {"operation": "append_event", "arguments": write_json({"type": "x"}), "fingerprint": ""}
        mutation = Mutation(
            id=uuid4(), caller=caller, session_id=session.id, request_id=None, **what, **times
        )
        return Batch(tenant_id=tenant.id, board_id=session.id, reply_to="", mutations=[mutation])

    return make


def deliver(stack, batch, **variables):
    with stack.engine.begin() as connection:
        return dispatch.mutate(dispatch.lock_for(connection, Settings.read(variables), batch), [batch])[0]


def two_with_request_ids(batch, **what):
    mutations = [batch.mutations[0].model_copy(update={"id": uuid4(), "request_id": n, **what}) for n in "12"]
    return batch.model_copy(update={"mutations": mutations})


def test_message_delivered_twice_changes_nothing(stack, client, batch_for):
    session = client.create_session()
    batch = batch_for(session)

    assert deliver(stack, batch) == deliver(stack, batch)
    assert len(session.events()) == 1


def test_copy_changes_nothing_though_the_sweeper_keeps_no_records(stack, tenant, client, batch_for):
    session = client.create_session()
    batch = two_with_request_ids(batch_for(session))
    deliver(stack, batch, FANBOARD_BOARD_PURGE_AFTER_DAYS="0")
    sql(stack, "DELETE FROM requests WHERE tenant_id = :id", id=tenant.id)

    deliver(stack, batch, FANBOARD_BOARD_PURGE_AFTER_DAYS="0")

    assert len(session.events()) == 2


def test_copy_does_not_lease_again_what_was_handed_back(stack, client, batch_for):
    job = client.create_job([{"name": name, "goal": "Go"} for name in "ab"])
    leasing = {"operation": "take_work", "session_id": None, "arguments": "{}"}
    batch = two_with_request_ids(batch_for(job), **leasing).model_copy(update={"board_id": None})
    for mutation, reply in zip(batch.mutations, deliver(stack, batch), strict=True):
        work = LeasedWork.model_validate_json(reply.result)
        with stack.engine.begin() as connection:
            _, holder = handover.hand_over(connection, mutation.caller, mutation.request_id, work)
            call = dispatch.open_call(connection, Settings(), mutation.caller, None)
            handover.hand_back(call, mutation.request_id, work, undelivered=holder)

    deliver(stack, batch)

    assert statuses(job) == ["ready", "ready"]


def test_stray_copy_takes_no_effect_after_a_refusal_or_its_deadline(stack, client, batch_for):
    session = client.create_session()
    refused, late = batch_for(session), batch_for(session, seconds=-1)
    with stack.engine.begin() as connection:
        dispatch.refuse(dispatch.lock_for(connection, Settings(), refused), refused.mutations, Busy("Later."))

    assert [deliver(stack, batch)[0].problem.code for batch in (refused, late)] == ["busy", "unavailable"]
    assert session.events() == []


def test_database_refuses_to_store_a_reply_past_its_deadline(stack, client, batch_for):
    (mutation,) = batch_for(client.create_session(), seconds=-1).mutations

    with stack.engine.connect() as connection:
        replies = Replies(locks.unlocked(connection, Settings()), [mutation])
        replies.close(mutation, Reply(mutation_id=mutation.id))
        with pytest.raises(IntegrityError, match="mutation_replies_in_time"):
            replies.flush()
