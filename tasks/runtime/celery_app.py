"""The Celery app, and the messages that put work on its queues. This much is all that the API imports."""

import json
import os
import ssl
import time
from base64 import b64encode
from enum import StrEnum
from typing import Any
from uuid import uuid4

from celery import Celery, signals
from kombu.transport import TRANSPORT_ALIASES
from pydantic import FiniteFloat, TypeAdapter
from pydantic_core import to_json

from beat_schedule import beat_schedule
from fanboard_domain.messages import Queue
from fanboard_domain.redis_url import RedisUrl
from fanboard_domain.settings import Settings
from fanboard_domain.version import VERSION
from tasks.runtime import beat_health, logs, reconnecting, redis_clients
from tasks.runtime.redis_clients import REDIS_SECONDS

# Threads start only when needed, and nearly all of them just wait for the model.
THREADS = 512

_SENT_AT = TypeAdapter(FiniteFloat)


class Task(StrEnum):
    ADMIT = "tasks.admit"
    VERIFY = "tasks.verify"
    MUTATE = "tasks.mutate"
    EVALUATE = "tasks.evaluate"
    RECONCILE = "tasks.reconcile"
    START_SCHEDULES = "tasks.start_schedules"
    SEND_WEBHOOK = "tasks.send_webhook"
    SWEEP = "tasks.sweep"
    PROBE = "tasks.probe"
    PULSE = "tasks.pulse"
    RECHECK_MODEL = "tasks.recheck_model"

    @property
    def queue(self) -> Queue:
        waits_for_others = (Task.VERIFY, Task.EVALUATE, Task.PROBE, Task.RECHECK_MODEL, Task.SEND_WEBHOOK)
        return Queue.VERIFICATION if self in waits_for_others else Queue.MUTATIONS


def _use_broker(url: str) -> None:
    """Both directions are named, or a CELERY_BROKER_URL meant for another program would win."""
    redis = RedisUrl.read(url)
    # Left alone, kombu does not check the server's certificate.
    tls = {"ssl_cert_reqs": ssl.CERT_REQUIRED} if redis.has_tls else None
    # Nothing relies on the broker to redeliver: the API repeats what goes unanswered, and the reconciler
    # derives the rest from Postgres. So messages are not tracked, and no result backend is used.
    options = {"ack_emulation": False, "priority_steps": [0], **reconnecting.TRANSPORT_OPTIONS}
    transport = "tasks.runtime.transport:Transport"
    if redis.sentinels:
        url, transport = ";".join(redis.each_sentinel()), TRANSPORT_ALIASES["sentinel"]
        tls = tls and tls | redis_clients.tls_options(redis)
        options |= {"master_name": redis.service, "sentinel_kwargs": redis_clients.sentinel_options(redis)}
    app.conf.update(
        broker_url=url,
        broker_read_url=url,
        broker_write_url=url,
        broker_use_ssl=tls,
        broker_transport=transport,
        broker_transport_options=options,
    )


# When kombu turns to the next Sentinel's URL, it chooses a transport by the scheme.
TRANSPORT_ALIASES["sentinel"] = "tasks.runtime.transport:SentinelTransport"

app = Celery("fanboard", amqp=reconnecting.Messaging)
_SETTINGS = Settings.read(os.environ)
_use_broker(
    _SETTINGS.require_redis_url() if _SETTINGS.redis_url else "redis://FANBOARD_REDIS_URL-is-unset.invalid"
)
app.conf.update(
    broker_connection_max_retries=None,
    broker_connection_retry_on_startup=True,
    broker_channel_error_retry=True,
    broker_pool_acquire_timeout=REDIS_SECONDS,
    task_publish_retry_policy={"max_retries": 1, "interval_start": 0},
    task_ignore_result=True,
    task_default_queue=Queue.MUTATIONS.value,
    task_queues={queue.value: {"routing_key": queue.value} for queue in Queue},
    task_routes={task.value: {"queue": task.queue.value} for task in Task},
    include=["tasks.runtime.worker"],
    worker_pool="threads",
    worker_concurrency=THREADS,
    worker_prefetch_multiplier=1,
    # No task is acknowledged late, so this cancels none. Unset, Celery warns at each lost connection.
    worker_cancel_long_running_tasks_on_connection_loss=True,
    worker_redirect_stdouts=False,
    beat_schedule=beat_schedule,
    beat_scheduler="tasks.runtime.beat_scheduler:Scheduler",
)


def message_for(task: Task, *arguments: str) -> bytes:
    """As Celery's protocol 2 lies in Redis. Push it onto the left of the list `task.queue`.

    `send_task` would block, and cost more than the rest of a request. The arguments may hold rejected text,
    so they are kept out of the headers, which are logged.
    """
    task_id = str(uuid4())
    headers = {"lang": "py", "task": task, "id": task_id, "argsrepr": "(...)", "ignore_result": True}
    body = arguments, dict[str, str](), dict[str, str]()
    _stamp(headers, body)
    return to_json(
        {
            "body": b64encode(to_json(body)),
            "content-type": "application/json",
            "content-encoding": "utf-8",
            "headers": headers,
            "properties": {
                "body_encoding": "base64",
                "correlation_id": task_id,
                "delivery_tag": task_id,
                "delivery_info": {"exchange": "", "routing_key": task.queue},
            },
        }
    )


def age_of(message: bytes | str | None) -> float:
    """Seconds since a message, as it lies in Redis, was enqueued. One that is not ours has no age."""
    try:
        sent_at = _SENT_AT.validate_python(json.loads(message or b"")["headers"]["sent_at"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return 0
    return max(0, time.time() - sent_at)


def _stamp(headers: dict[str, Any], body: tuple[Any, dict[str, Any], Any], **_: object) -> None:
    """The version is an argument, not a header, so that a worker that knows of none cannot run the task."""
    headers["sent_at"] = time.time()
    body[1]["version"] = VERSION


def _set_up_logging(**_: object) -> None:
    logs.configure(Settings.read(os.environ).log_level)


signals.before_task_publish.connect(_stamp)
signals.beat_init.connect(beat_health.show_health)
signals.setup_logging.connect(_set_up_logging)
signals.celeryd_init.connect(_set_up_logging)  # Earlier still, for Celery's warning to root.
