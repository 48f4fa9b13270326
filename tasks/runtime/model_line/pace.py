"""Learning a provider's limit from its 429s, much as TCP's CUBIC learns a network's.

After a refusal calls start a little under the supposed limit, stay near it for a while, and then speed up
until the next refusal. So one stray 429 is forgotten in seconds, and a real limit is met only now and then.
"""

import math
from typing import Self

from fanboard_domain.models import BaseModel

# Some providers refuse calls at random, which would wear the limit down to nothing.
_SLOWEST, _UNLIMITED = 1, 1000
_SHORTEST_LIFE_SECONDS = 30
_DIP = 0.15
_STEEPEST_FALL = 0.7
_SHORTEST_PLATEAU, _PLATEAU_SECONDS = 8, 15


class Pace(BaseModel, frozen=True):
    """Rates are in calls a second. An episode lasts from one refusal to the next."""

    since: float
    next_turn: float = 0
    episode: int = 1
    limit: float = 4
    # How many answers it takes to be back at the limit, and how many this episode has had.
    plateau: int = _SHORTEST_PLATEAU
    answers: int = 0

    @property
    def rate(self) -> float:
        return self.limit * (1 + _DIP * (self.answers / self.plateau - 1) ** 3)

    def after_turn(self, now: float) -> Self:
        """The turn that is taken is at `next_turn`, or now if that has passed."""
        return self.model_copy(update={"next_turn": max(self.next_turn, now) + 1 / self.rate})

    def after_answer(self, now: float) -> Self | None:
        """None once there seems to be no limit."""
        if self.rate > _UNLIMITED and now - self.since > _SHORTEST_LIFE_SECONDS:
            return None
        return self.model_copy(update={"answers": self.answers + 1})

    def after_refusal(self, now: float, episode: int) -> Self:
        """`episode` is that of the call's turn, so that calls which are refused together count once."""
        if episode != self.episode:
            return self
        restart = {"since": now, "episode": episode + 1, "answers": 0}
        if not self.answers:  # A provider that takes nothing is down, and that says nothing of its limit.
            return self.model_copy(update=restart)
        # The limit lies between the rate that was served and the one that was refused.
        served = self.answers / max(now - self.since, 1)
        limit = max(math.sqrt(served * min(self.rate, 2 * served)), _STEEPEST_FALL * self.limit, _SLOWEST)
        plateau = max(min(self.answers, round(limit * _PLATEAU_SECONDS)), _SHORTEST_PLATEAU)
        return self.model_copy(update=restart | {"limit": limit, "plateau": plateau})
