"""How a tenant's requests of one kind are paced: who is let in, and how long a batch waits to fill.

A batch costs the workers as much as six or seven requests do. Left alone, overload would grind batches down
to a few requests each, and the more the workers were asked the less they would get done.
"""

import math
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from fanboard.api.queue.batching import Linger
from fanboard_domain.messages import Queue
from fanboard_domain.settings import Settings

# A busy lane lingers for this share of its round trip, so batching costs little whatever the model's speed.
_LINGER_SHARE = 0.25
_LINGER_SECONDS = (0.005, 0.25)
# Notes linger at least this long for each of the tenant's others, and so not at all on an idle system.
_LINGER_SECONDS_A_REQUEST = 0.001
_LONGEST_RETRY_AFTER = 5


class Kind(Enum):
    """Claims travel apart from other notes, so that a flood of those cannot crowd out a renewal."""

    NOTES = auto()
    CLAIMS = auto()
    OTHER = auto()

    @property
    def queues(self) -> list[Queue]:
        """Those whose backlog holds it up. A renewal never reaches verification."""
        return list(Queue) if self is Kind.NOTES else [Queue.MUTATIONS]


@dataclass
class Pace:
    kind: Kind
    settings: Settings
    in_flight: int = 0
    round_trip: float = 0

    def record(self, seconds: float) -> None:
        self.round_trip += (seconds - self.round_trip) / 8

    def has_room(self, *, joins_a_batch: bool) -> bool:
        """Past the limit no batch is started, but those that are waiting may still fill."""
        return self.in_flight < self.settings.max_pending_requests * (2 if joins_a_batch else 1)

    @property
    def retry_after(self) -> int:
        """Those who are let in need about a round trip, and a refusal costs the API as much as they do."""
        return min(max(math.ceil(self.round_trip), 1), _LONGEST_RETRY_AFTER)

    def linger(self) -> Linger:
        least, most = _LINGER_SECONDS
        if self.kind is Kind.OTHER:
            # With no model to wait for, a batch sent early would only queue for the lock of the one before.
            return Linger(busy=most, free=0)
        free = min((self.in_flight - 1) * _LINGER_SECONDS_A_REQUEST, most)
        if self.kind is Kind.NOTES and self.in_flight > self.settings.max_pending_requests / 2:
            # In a crowd, a board has one partial batch out at a time, and its other notes gather meanwhile.
            return Linger(busy=self._patience / 4, free=free)
        return Linger(busy=min(max(self.round_trip * _LINGER_SHARE, free, least), most), free=free)

    @cached_property
    def _patience(self) -> float:
        return min(self.settings.mutation_timeout_seconds, self.settings.verify_seconds)
