"""One request's unexpected error fails that request alone, whichever task meets it."""

from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest
from celery import Celery
from redis import Redis

from fanboard_domain.bundles import Bundle
from fanboard_domain.credentials import digest_of
from fanboard_domain.json_text import write_json
from fanboard_domain.messages import Batch, Mutation, Notification, Queue, reply_channel
from store.tenants import credentials
from tasks.runtime.celery_app import Task
from tests.faults import failing_writes
from tests.groups import contents, form_group, sql


@pytest.fixture
def serve(stack, tenant):
    """Put one batch on the queue, as an API does, and give the status of each reply."""
    with stack.engine.connect() as connection:
        caller = credentials.authenticate(connection, digest_of(tenant.api_key))

    def serve(task, root, operation, bodies):
        now = datetime.now(UTC)
        shared = {"caller": caller, "session_id": root.id, "operation": operation, "received_at": now}
        shared |= dict.fromkeys(("start_by", "deadline"), now + timedelta(seconds=60))
        mutations = [
            Mutation(id=uuid4(), arguments=write_json(body), request_id=None, fingerprint="", **shared)
            for body in bodies
        ]
        channel, replies = reply_channel(uuid4()), {}
        batch = Batch(tenant_id=tenant.id, board_id=root.id, reply_to=channel, mutations=mutations)
        with Redis.from_url(stack.redis_url) as redis, redis.pubsub() as heard:
            heard.subscribe(channel)
            assert heard.get_message(timeout=30)["type"] == "subscribe"
            with Celery(broker=stack.redis_url, set_as_current=False) as sender:
                sender.send_task(
                    task.value,
                    [Bundle[Batch](batches=[batch]).model_dump_json()],
                    queue=Queue.MUTATIONS.value,
                )
            while len(replies) < len(mutations):
                news = Notification.model_validate_json(heard.get_message(timeout=30)["data"])
                replies |= {r.mutation_id: r.problem.status if r.problem else 200 for r in news.replies}
        return [replies[mutation.id] for mutation in mutations]

    return serve


def facts(*texts):
    return [{"notes": [{"type": "FACT", "content": text}]} for text in texts]


def test_a_mutation_that_fails_leaves_the_others_done_once_and_in_order(stack, client, serve):
    root = client.create_session()
    events = [{"type": name} for name in ("first", "poison", "third", "fourth")]

    with failing_writes(stack, "events", f"session_id = '{root.id}' AND type = 'poison'"):
        assert serve(Task.MUTATE, root, "append_event", events) == [200, 500, 200, 200]

    assert [event.type for event in root.events()] == ["first", "third", "fourth"]


def test_a_share_that_cannot_be_screened_fails_alone(client, serve):
    root, _ = form_group(client, 1)

    assert serve(Task.ADMIT, root, "share_note", [{"notes": 7}, *facts("a.py is slow")]) == [500, 200]
    assert contents(root) == ["a.py is slow"]


def test_a_note_that_cannot_be_stored_fails_alone_and_the_model_is_paid_once(stack, client, serve):
    root, _ = form_group(client, 1)
    notes, calls = facts("a.py is slow", "b.py is slow", "c.py is slow"), stack.model.stats()["calls"]

    with failing_writes(stack, "notes", f"board_id = '{root.id}' AND content = 'b.py is slow'"):
        assert serve(Task.ADMIT, root, "share_note", notes) == [200, 500, 200]

    assert sorted(contents(root)) == ["a.py is slow", "c.py is slow"]
    assert stack.model.stats()["calls"] == calls + 1
    assert sql(stack, "SELECT calls FROM model_usage WHERE board_id = :id", id=root.id) == [(1,)]
