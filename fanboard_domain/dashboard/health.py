"""How the service is getting on, and the tenant's bill."""

from dataclasses import dataclass
from datetime import datetime

from pydantic import Field

from fanboard_domain.board.verdicts import Usage
from fanboard_domain.messages import Queue
from fanboard_domain.models import BaseModel


class Spending(BaseModel):
    """The tenant's own."""

    model: str | None
    over_cap: bool
    today: Usage
    ever: Usage


@dataclass(frozen=True, slots=True)
class QueueVitals:
    depth: int
    age_seconds: float
    has_worker: bool


class Health(BaseModel):
    """The queues and the sweep are those of the whole service, as at /metrics."""

    now: datetime
    queues: dict[Queue, QueueVitals]
    seconds_since_sweep: float | None
    sweep_interval_seconds: float
    model_failure: str | None = Field(description="Why the latest call to the model gave no verdict.")
    seconds_failing: float | None = Field(description="Since the first of the calls that gave none.")
    spending: Spending
