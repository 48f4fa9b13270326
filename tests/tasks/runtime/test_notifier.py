from uuid import uuid4

from redis import Redis
from structlog.testing import capture_logs

from fanboard.local.ports import free_port
from fanboard_domain.messages import reply_channel
from tasks.runtime.celery_app import Task
from tasks.runtime.notifier import Notifier
from tests.stack import eventually


def test_a_batch_that_cannot_be_enqueued_is_logged_without_its_text():
    with capture_logs() as logged:
        Notifier(f"redis://127.0.0.1:{free_port()}").enqueue(Task.VERIFY, "private words")

    assert "Redis is not answering" in str(logged)
    assert "private words" not in str(logged)


def test_the_heartbeat_goes_on_after_a_beat_that_fails(redis_server):
    notifier, channel = Notifier(redis_server.url), reply_channel(uuid4())
    with capture_logs() as logged, notifier.working_on("\ud800 cannot be encoded", []):
        eventually(lambda: "A heartbeat failed" in [entry["event"] for entry in logged])

    with Redis.from_url(redis_server.url) as redis, redis.pubsub(ignore_subscribe_messages=True) as heard:
        heard.subscribe(channel)
        with notifier.working_on(channel, []):
            assert eventually(heard.get_message)["channel"] == channel.encode()
