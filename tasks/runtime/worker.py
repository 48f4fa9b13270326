"""Registers the tasks, and makes a worker fit to serve before it takes any."""

import gc
import os
import sys
from collections.abc import Callable
from typing import Any

from celery import signals

import fanboard_tracing as tracing
from fanboard_domain.errors import FanboardError
from fanboard_domain.messages import Queue
from fanboard_domain.settings import Settings
from store.db import schema
from tasks import (
    admit,
    evaluate,
    mutate,
    probe,
    pulse,
    recheck_model,
    reconcile,
    send_webhook,
    start_schedules,
    sweep,
    verify,
)
from tasks.runtime import database_watch, one_version, process
from tasks.runtime.celery_app import Task, app
from tasks.runtime.logs import log
from verifier import judge, scans

_TASKS: dict[Task, Callable[..., None]] = {
    Task.ADMIT: admit.admit,
    Task.VERIFY: verify.verify,
    Task.MUTATE: mutate.mutate,
    Task.EVALUATE: evaluate.evaluate,
    Task.RECONCILE: reconcile.reconcile,
    Task.START_SCHEDULES: start_schedules.start_schedules,
    Task.SEND_WEBHOOK: send_webhook.send_webhook,
    Task.SWEEP: sweep.sweep,
    Task.PROBE: probe.probe,
    Task.PULSE: pulse.pulse,
    Task.RECHECK_MODEL: recheck_model.recheck_model,
}
for _name, _function in _TASKS.items():
    app.task(name=_name.value)(one_version.guarded(_function))


def _queues() -> list[Queue]:
    return [queue for queue in Queue if queue in app.amqp.queues.consume_from]


def _warm_up(**_: object) -> None:
    try:
        settings = Settings.read(os.environ)
        model = settings.require_model()
        settings.require_redis_url()
        schema.await_current(settings.require_database_url(), log.warning)
        if Queue.MUTATIONS in _queues():
            scans.warm_up()
        if Queue.VERIFICATION in _queues():
            judge.warm_up(model)
    except FanboardError as error:
        sys.exit(f"Error: {error.detail}")  # Celery would log any other exception and carry on.
    tracing.start("fanboard-worker", os.environ)
    # What is loaded by now lives as long as the process, and scanning it would stall every full collection.
    gc.freeze()
    gc.set_threshold(20_000)  # A batch makes thousands of objects, which reference counts free unaided.
    # A thread holds many boards' locks across several round trips, and waits for the GIL after each.
    sys.setswitchinterval(0.002)


def _say_ready(**_: object) -> None:
    process.current().notifier.queues = _queues()
    database_watch.start(process.current().require_database)
    log.info("ready", queues=_queues())


def _stop_saying_ready(**_: Any) -> None:
    process.current().notifier.queues = []


def _send_last_spans(**_: object) -> None:
    tracing.stop()


signals.celeryd_after_setup.connect(_warm_up)
signals.worker_ready.connect(_say_ready)
signals.worker_shutting_down.connect(_stop_saying_ready)
signals.worker_shutdown.connect(_send_last_spans)
