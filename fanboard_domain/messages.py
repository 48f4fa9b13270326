"""What travels through Redis, and every name that is used there.

`mutations`, `verification`   Celery's queues. A message is one of the models below, as one JSON string.
`fanboard:replies:<api>`      The channel on which workers answer one API process.
`fanboard:wake`               The channel that names what changed, for every API's waiting readers.
`fanboard:alive:<queue>`      A key that lasts a few seconds, refreshed by each ready worker of that queue.
`fanboard:gone:<mutation>`    A key that says the caller hung up, so its notes are not worth a model call.
`fanboard:paused:<model>`     A key that lasts as long as that model's provider asked to be left alone.
`fanboard:pace:<model>`       How fast that provider may be called, as its 429s have shown, and the next turn.
`fanboard:failing:<tenant>`   Why the latest call to the tenant's model gave no verdict. A verdict removes it.
`fanboard:swept`              When the sweeper last finished, in seconds since the epoch.
`fanboard:reconciled`         A key that lasts a few seconds after each run of the reconciler: beat is alive.
`fanboard:writable`           A key that lasts a second. Setting it shows that Redis takes writes.
`fanboard:counts`             A hash of counters that workers add to, for `/metrics`.

None of it is needed for correctness: Redis may vanish at any moment.
"""

import math
from datetime import datetime
from enum import StrEnum
from typing import Self
from uuid import UUID

from pydantic import ConfigDict

from fanboard_domain.board.verdicts import SummaryModel
from fanboard_domain.credentials import Caller, digest_of
from fanboard_domain.errors import FanboardError
from fanboard_domain.models import BaseModel
from fanboard_domain.problems import Problem

WAKE_CHANNEL = "fanboard:wake"
SWEPT_KEY = "fanboard:swept"
RECONCILED_KEY = "fanboard:reconciled"
WRITABLE_KEY = "fanboard:writable"
COUNTS_KEY = "fanboard:counts"

# What a share's deadline allows for the commit, beyond the time that its notes may wait for a verdict.
COMMIT_SECONDS = 3
# How often each API sends a pulse, by whose absence an outage is measured.
PULSE_SECONDS = 0.5
MODEL_MS_COUNT = "model:ms"
MODEL_SECONDS_BUCKETS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 25, 60, math.inf)


class Queue(StrEnum):
    MUTATIONS = "mutations"
    VERIFICATION = "verification"


def reply_channel(api_id: UUID) -> str:
    return f"fanboard:replies:{api_id}"


def alive_key(queue: Queue) -> str:
    return f"fanboard:alive:{queue}"


def gone_key(mutation_id: UUID) -> str:
    return f"fanboard:gone:{mutation_id}"


def paused_key(model: SummaryModel) -> str:
    return f"fanboard:paused:{_provider_key(model)}"


def pace_key(model: SummaryModel) -> str:
    return f"fanboard:pace:{_provider_key(model)}"


def _provider_key(model: SummaryModel) -> str:
    """A provider limits a key, so tenants with keys of their own do not wait for each other."""
    secret = model.api_key.get_secret_value() if model.api_key else ""
    return digest_of(f"{model.name} {model.api_base} {secret} {model.options}").hex()


def failing_key(tenant_id: UUID) -> str:
    return f"fanboard:failing:{tenant_id}"


def failing_since_key(tenant_id: UUID) -> str:
    return f"fanboard:failing-since:{tenant_id}"


def rechecked_key(tenant_id: UUID) -> str:
    """While it lasts, the tenant's failing model is not asked again for the dashboard."""
    return f"fanboard:rechecked:{tenant_id}"


def outcome_count(outcome: str) -> str:
    """Notes by what became of them: admitted, renewed, or a reason's code."""
    return f"notes:{outcome}"


def model_bucket_count(bound: float) -> str:
    return f"model:{bound}"


def model_time_counts(seconds: float) -> dict[str, int]:
    bucket = next(bound for bound in MODEL_SECONDS_BUCKETS if seconds <= bound)
    return {model_bucket_count(bucket): 1, MODEL_MS_COUNT: round(seconds * 1000)}


def board_wakeup(board_id: UUID) -> str:
    """The board has a change other than a renewal."""
    return f"board:{board_id}"


def work_wakeup(board_id: UUID) -> str:
    """A subtask or the mission of this tree changed status."""
    return f"work:{board_id}"


def attempt_wakeup(session_id: UUID) -> str:
    """The attempt has a new candidate to land, has left the queue, or has ended."""
    return f"attempt:{session_id}"


def ready_wakeup(tenant_id: UUID) -> str:
    """The tenant may have work for a runner."""
    return f"ready:{tenant_id}"


class Message(BaseModel):
    model_config = ConfigDict(frozen=True)


class Mutation(Message):
    """One HTTP request to change something. A caller's retry is another, with the same `request_id`.

    Its times are on the database's clock.
    """

    id: UUID
    caller: Caller
    operation: str
    session_id: UUID | None
    # As JSON text, which no library on the way can reinterpret.
    arguments: str
    request_id: str | None
    fingerprint: str
    received_at: datetime
    # The API gives up at `start_by` if no worker has answered or said that it is working, else at `deadline`.
    start_by: datetime
    deadline: datetime
    traceparent: str | None = None

    def extended(self) -> Self:
        return self.model_copy(update={"start_by": self.deadline})


class Batch(Message):
    """Mutations that take one lock: their board's, or with no board one of their tenant's."""

    tenant_id: UUID
    board_id: UUID | None
    reply_to: str
    mutations: list[Mutation]

    def halves(self) -> list[Self]:
        middle = len(self.mutations) // 2
        parts = self.mutations[:middle], self.mutations[middle:]
        return [self.model_copy(update={"mutations": part}) for part in parts]


class Reply(Message):
    """A mutation's result as JSON text, or its refusal."""

    mutation_id: UUID
    result: str | None = None
    problem: Problem | None = None
    retry_after: int | None = None

    @classmethod
    def refusing(cls, mutation: Mutation, error: FanboardError) -> Self:
        return cls(mutation_id=mutation.id, problem=Problem.of(error))


class Notification(Message):
    """A worker's word to an API: replies, and the mutations that it is still working on."""

    replies: list[Reply] = []
    working: list[UUID] = []
