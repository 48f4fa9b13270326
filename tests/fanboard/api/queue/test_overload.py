"""Each bound on load, on a stack whose bounds are a few requests away and whose timeouts are not."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from redis import Redis

from fanboard.api.queue.batching import BATCH_SIZE
from fanboard.api.queue.broker import MAX_QUEUE_DEPTH
from fanboard.client import Client
from fanboard_domain.board.verdicts import SummaryModel
from fanboard_domain.messages import WRITABLE_KEY, Notification, Queue
from tests.faults import await_lock_waiters, holding
from tests.groups import admitted, contents, form_group, hang_on_a_note
from tests.servers import own_redis
from tests.stack import Stub, answers, bearer, eventually, running
from tests.work import take

RATE = 20
# Two requests with this many notes do not fit in one batch.
LARGE = BATCH_SIZE // 2 + 1


@pytest.fixture(scope="module")
def tight_stack(postgres):
    settings = {
        "model_slots": 1,
        "max_pending_requests": 2,
        "max_requests_per_second": RATE,
        "mutation_timeout_seconds": 120,
        "verify_timeout_seconds": 120,
    }
    with own_redis() as redis, running(postgres.new_database(), redis.url, **settings) as stack:
        yield stack


@pytest.fixture
def stack(tight_stack):
    yield tight_stack
    tight_stack.model.reset()


@pytest.fixture
def redis(stack):
    with Redis.from_url(stack.redis_url) as redis:
        yield redis


@pytest.fixture
def pool():
    pool = ThreadPoolExecutor(8)
    yield pool
    pool.shutdown(wait=False)


def writers(client, boards):
    return [form_group(client, 1)[1] for _ in range(boards)]


def post(http, writer, content="a.py is slow", copies=1):
    body = {"notes": [{"type": "FACT", "content": content}] * copies}
    return http.post(f"/v1/sessions/{writer.id}/tools/share_note", json=body)


def give_own_model(stack, tenant, stub):
    model = SummaryModel(name="openai/stub", api_base=f"{stub.url}/v1", api_key=tenant.name)
    stack.set_model(tenant, model)


def assert_another_tenant_is_served(stack):
    with Client(stack.url, stack.new_tenant().api_key, retry_seconds=0) as other:
        admitted(form_group(other, 1)[1].share("FACT", "a.py is slow"))


def test_a_credential_past_its_rate_is_told_to_wait_and_its_tenants_other_keys_are_not(stack, tenant, http):
    replies = [http.get("/v1/agents") for _ in range(10 * RATE)]

    assert {reply.status_code for reply in replies[: 2 * RATE]} == {200}
    refused = [reply for reply in replies if reply.status_code != 200]
    assert {(r.status_code, r.json()["code"], r.headers["Retry-After"]) for r in refused} == {
        (429, "busy", "1")
    }
    with bearer(stack.url, stack.new_key(tenant, "other")) as other:
        assert {other.get("/v1/agents").status_code for _ in range(RATE)} == {200}
    eventually(lambda: http.get("/v1/agents").is_success)


def test_past_the_limit_a_note_that_would_start_a_batch_is_refused(stack, client, http, pool):
    first, *others = writers(client, 5)
    stuck = hang_on_a_note(stack.model, pool, first)

    posts = [pool.submit(post, http, writer, f"f{n}.py is slow", LARGE) for n, writer in enumerate(others)]
    eventually(lambda: sum(sent.done() for sent in posts) >= 3)
    stack.model.reset()

    admitted(stuck.result())
    assert sorted(sent.result().status_code for sent in posts) == [200, 429, 429, 429]


def test_one_request_of_much_work_fills_its_lane_and_no_renewal_or_claim_waits_for_it(
    stack, client, http, pool
):
    held, free = client.create_session(), client.create_session()
    free.spawn_task("Stay")
    worker = take(client)

    with holding(stack, "boards", held.id):
        stuck = pool.submit(held.spawn_task, "Work")
        await_lock_waiters(stack, 1)
        refused = http.post(f"/v1/sessions/{free.id}/tools/spawn_task", json={"goal": "Work"})
        worker.renew_lease()
        admitted(worker.share("CLAIM", "taking a.py"))
        assert not stuck.done()

    assert (refused.status_code, stuck.result().status) == (429, "ready")


def test_a_full_queue_refuses_notes_and_drops_its_oldest_messages(stack, client, http, redis):
    (writer,), (worker,) = writers(client, 1), stack.workers
    messages = [json.dumps({"headers": {"id": n}}).encode() for n in range(MAX_QUEUE_DEPTH + 5)]
    worker.kill()
    try:
        eventually(lambda: not redis.info("clients")["blocked_clients"])
        redis.lpush(Queue.VERIFICATION, *messages)
        eventually(lambda: redis.llen(Queue.VERIFICATION) == MAX_QUEUE_DEPTH)
        assert redis.lindex(Queue.VERIFICATION, -1) == messages[5]
        # The API notes the depth after it trims, and sets this key when it next looks.
        redis.delete(WRITABLE_KEY)
        eventually(lambda: redis.exists(WRITABLE_KEY))

        refused = post(http, writer)
    finally:
        redis.delete(Queue.VERIFICATION)
        worker.spawn()
        # A note that waited for it would be sent twice, and the copy could reach the model in the next test.
        eventually(lambda: '"event": "ready"' in worker.output(), 150)

    assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
    assert eventually(lambda: post(http, writer).json().get("admitted"))


def test_a_note_whose_writer_has_hung_up_is_not_put_to_the_model(stack, tenant, client, redis, pool):
    first, impatient = writers(client, 2)
    stuck = hang_on_a_note(stack.model, pool, first)
    asked = stack.model.stats()["notes"]

    def worker_has_both_notes():
        heard = replies.get_message(ignore_subscribe_messages=True, timeout=1)
        return heard and len(set(Notification.model_validate_json(heard["data"]).working)) == 2

    body = json.dumps({"notes": [{"type": "FACT", "content": "a.py is slow"}]})
    with redis.pubsub() as replies, closing(HTTPConnection(urlsplit(stack.url).netloc)) as caller:
        replies.psubscribe("fanboard:replies:*")
        headers = {"Authorization": f"Bearer {tenant.api_key}"}
        caller.request("POST", f"/v1/sessions/{impatient.id}/tools/share_note", body, headers)
        eventually(worker_has_both_notes)
    eventually(lambda: redis.keys("fanboard:gone:*"))
    stack.model.reset()
    admitted(stuck.result())
    admitted(impatient.share("FACT", "last.py is slow"))

    assert stack.model.stats()["notes"] == asked + 1
    assert contents(impatient) == ["last.py is slow"]


def test_a_providers_retry_after_stops_later_calls_with_that_key_alone(stack, tenant, client, http):
    give_own_model(stack, tenant, stack.model)
    (writer,) = writers(client, 1)
    stack.model.control(mode="429", retry_after=600)
    post(http, writer)
    stack.model.reset()
    calls = stack.model.stats()["calls"]

    later = post(http, writer, "b.py is slow")

    assert [note["code"] for note in later.json()["rejected"]] == ["verifier_unavailable"]
    assert 500 < int(later.headers["Retry-After"]) <= 600
    assert stack.model.stats()["calls"] == calls
    assert_another_tenant_is_served(stack)


def test_a_note_that_meets_the_providers_limit_waits_for_its_turn(stack, tenant, client):
    give_own_model(stack, tenant, stack.model)
    (writer,) = writers(client, 1)
    stack.model.control(calls_a_second=1)
    limited = stack.model.stats()["limited"]

    for n in range(20):
        admitted(writer.share("FACT", f"f{n}.py is slow"))
        if stack.model.stats()["limited"] > limited:
            return
    raise AssertionError("the limit was never met")


def test_a_tenant_that_floods_a_dead_model_holds_up_no_other(stack, tenant, client, http, pool, tmp_path):
    first, *others = writers(client, 3)
    dead = Stub(tmp_path)
    dead.process.spawn()
    try:
        eventually(lambda: answers(f"{dead.url}/stats"))
        give_own_model(stack, tenant, dead)
        stuck = hang_on_a_note(dead, pool, first)
        posts = [pool.submit(post, http, writer, copies=LARGE) for writer in others]
        eventually(lambda: any(sent.done() for sent in posts))

        assert_another_tenant_is_served(stack)

        assert (stuck.done(), dead.stats()["calls"]) == (False, 1)
        dead.reset()
        admitted(stuck.result())
        assert sorted(sent.result().status_code for sent in posts) == [200, 429]
    finally:
        dead.process.kill()


def test_key_that_is_past_its_rate_still_renews_its_leases_and_claims(client, http):
    root = client.create_session()
    root.spawn_task("Work")
    worker = take(client, group_id=root.id)
    path, claim = f"/v1/sessions/{worker.id}", {"notes": [{"type": "CLAIM", "content": "taking a.py"}]}
    renewals = [
        (f"{path}/lease", {}),
        ("/v1/leases/renew", {"session_ids": [str(worker.id)]}),
        (f"{path}/tools/share_note", claim),
    ]

    for renewal, body in renewals * 2:
        eventually(lambda: any(http.get("/v1/whoami").status_code == 429 for _ in range(3 * RATE)))
        assert http.post(renewal, json=body).status_code == 200
