"""What something else leaves in Redis stops neither an API nor a worker."""

import pytest
from redis import Redis

from fanboard_domain.messages import WAKE_CHANNEL, Queue
from tasks.runtime.celery_app import age_of
from tests.groups import admitted, form_group
from tests.stack import answers, eventually

FOREIGN = [b"not json", b"\xff\xfe", b"[]", b"{}", b'{"headers": 7}', b'{"headers": {"sent_at": "noon"}}']


@pytest.fixture
def redis(stack):
    with Redis.from_url(stack.redis_url) as redis:
        yield redis


def assert_serves(stack, client):
    admitted(form_group(client, 1)[1].share("FACT", "a.py is slow"))
    assert answers(f"{stack.url}/readyz")


@pytest.mark.parametrize("message", [*FOREIGN, b'{"headers": {"sent_at": NaN}}'])
def test_a_foreign_message_on_a_queue_has_no_age(message):
    assert age_of(message) == 0


def test_a_worker_drops_foreign_messages(stack, client, redis):
    redis.lpush(Queue.MUTATIONS, *FOREIGN)

    assert_serves(stack, client)


def test_an_api_drops_replies_and_wake_ups_that_it_cannot_read_and_does_not_quote_them(stack, client, redis):
    for channel in (*redis.pubsub_channels("fanboard:replies:*"), WAKE_CHANNEL):
        for message in (*FOREIGN, b'{"replies": ["private words"]}'):
            redis.publish(channel, message)

    assert_serves(stack, client)
    eventually(lambda: "A message from Redis was dropped" in stack.logs())
    assert "private words" not in stack.logs()
