"""Sending one webhook's due messages, signed as Standard Webhooks asks.

A webhook has one sender in the whole service, so a slow receiver holds one thread and delays only itself.
"""

import asyncio
import ssl
import time
from datetime import UTC, datetime
from functools import cache, partial
from uuid import UUID

import httpx
from standardwebhooks import Webhook

from fanboard_domain.errors import Unavailable
from fanboard_domain.webhooks.webhooks import ANSWER_SECONDS, Failure, failure_of
from store.db.engine import LockHeld
from store.tenants.encryption import decrypt
from store.webhooks import deliveries
from store.webhooks.deliveries import Delivery
from tasks.runtime.celery_app import Task
from tasks.runtime.logs import log
from tasks.runtime.process import Runtime, current

# A long backlog goes on in a new task, so that it never keeps a worker from shutting down.
_SECONDS_A_TASK = 5


def send_webhook(webhook_id: str) -> None:
    runtime, stop_at = current(), time.monotonic() + _SECONDS_A_TASK
    try:
        while delivery := runtime.unlocked(partial(deliveries.take_next, webhook_id=UUID(webhook_id))):
            if failure := _deliver(runtime, delivery):
                log.warning(
                    "A webhook failed", webhook_id=webhook_id, tries=delivery.tries, why=failure.error
                )
            runtime.unlocked(partial(deliveries.settle, delivery=delivery, failure=failure))
            if time.monotonic() > stop_at:
                runtime.notifier.enqueue(Task.SEND_WEBHOOK, webhook_id)
                return
    except LockHeld:
        return  # The reconciler offers it again.


def _deliver(runtime: Runtime, delivery: Delivery) -> Failure | None:
    try:
        signer = Webhook(decrypt(delivery.secret, runtime.settings.encryption_key))
    except Unavailable as no_key:
        return Failure(no_key.detail)
    message_id, now = f"msg_{delivery.message_id.hex}", datetime.now(UTC)
    headers = {
        "content-type": "application/json",
        "user-agent": "fanboard",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": signer.sign(message_id, now, delivery.body),
    }
    return asyncio.run(post(delivery.url, headers, delivery.body, ANSWER_SECONDS))


async def post(url: str, headers: dict[str, str], body: str, seconds: float) -> Failure | None:
    """Async, so that one time limit covers it all. It follows no redirect, and reads no answer's body."""
    try:
        async with (
            asyncio.timeout(seconds),
            httpx.AsyncClient(verify=_authorities(), timeout=None) as http,
            http.stream("POST", url, headers=headers, content=body) as answer,
        ):
            return failure_of(answer.status_code, answer.headers.get("retry-after"))
    except TimeoutError:
        return Failure(f"It did not answer within {seconds:g} s.")
    except httpx.ConnectError as error:
        return Failure(f"It could not be reached: {error}")
    except (httpx.HTTPError, httpx.InvalidURL) as error:  # Their messages may quote what it sent.
        return Failure(f"It gave no answer in HTTP ({type(error).__name__}).")


@cache
def _authorities() -> ssl.SSLContext:
    return httpx.create_ssl_context()
