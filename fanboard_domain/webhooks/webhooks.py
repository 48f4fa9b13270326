"""A webhook is an address of a tenant's, and a message is one event on its way there."""

import base64
import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from uuid import UUID

from pydantic import HttpUrl, ValidationError

from fanboard_domain.errors import Invalid
from fanboard_domain.models import BaseModel
from fanboard_domain.retry_after import seconds_asked

ANSWER_SECONDS = 10
GIVE_UP_AFTER = timedelta(days=3)
REASON_CHARS = 1000
# Sent only by `fanboard webhook test`, whatever events the webhook asked for.
TEST_EVENT = "webhook.test"

_FIRST_WAIT_SECONDS = 5
_LONGEST_WAIT_SECONDS = 3600


class WebhookEvent(StrEnum):
    TASK_BLOCKED = "task.blocked"
    TASK_FAILED = "task.failed"
    TASK_DONE = "task.done"
    JOB_PAUSED = "job.paused"
    JOB_FINISHED = "job.finished"
    MISSION_FINISHED = "mission.finished"


class Webhook(BaseModel):
    """`waiting` messages have yet to be delivered, and `given_up` ones never will be."""

    id: UUID
    url: str
    events: list[WebhookEvent]
    disabled: bool
    waiting: int
    given_up: int
    delivered_at: datetime | None
    error: str | None


@dataclass(frozen=True, slots=True)
class Failure:
    """Why a message was not delivered. `is_gone` is the receiver's way to ask for no more."""

    error: str
    pause_seconds: int = 0
    is_gone: bool = False


def read_url(typed: str) -> str:
    try:
        url = HttpUrl(typed)
    except ValidationError as error:
        raise Invalid(
            f"A webhook's address is an http:// or https:// URL. {error.errors()[0]['msg']}."
        ) from None
    if url.username or url.password:
        raise Invalid(
            "A webhook's address holds no user or password. The receiver checks the signature instead."
        )
    return str(url)


def new_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()


def failure_of(status: int, retry_after: str | None) -> Failure | None:
    """Only a 2xx is a delivery."""
    if 200 <= status < 300:
        return None
    return Failure(f"It answered {status}.", seconds_asked(retry_after) or 0, is_gone=status == 410)


def wait_after(tries: int) -> timedelta:
    """5 s after the first try, four times as long after each other, and an hour at most."""
    return timedelta(seconds=min(_FIRST_WAIT_SECONDS * 4 ** min(tries - 1, 10), _LONGEST_WAIT_SECONDS))
