"""One provider key's pace, which all workers share through Redis. Without Redis, calls are not paced."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from redis import Redis, RedisError, WatchError

from fanboard_domain import messages
from fanboard_domain.board.verdicts import SummaryModel
from tasks.runtime.model_line.pace import Pace

_KEPT_SECONDS = 300
_TRIES = 20


@dataclass(frozen=True, slots=True)
class Turn:
    """`wait` is in seconds. `episode` is the pace's, and 0 where none is in force."""

    wait: float = 0
    episode: int = 0


class Pacer:
    def __init__(self, redis: Redis, model: SummaryModel) -> None:
        self._redis = redis
        self._pace_key, self._paused_key = messages.pace_key(model), messages.paused_key(model)

    def look(self) -> tuple[float, bool]:
        """The seconds left of the provider's Retry-After, and whether a pace is in force."""
        with suppress(RedisError), self._redis.pipeline(transaction=False) as pipe:
            pipe.pttl(self._paused_key)
            pipe.exists(self._pace_key)
            pause, is_paced = pipe.execute()
            return max(pause, 0) / 1000, bool(is_paced)
        return 0, False

    def take_turn(self, after: float = 0) -> Turn:
        """The first that is free `after` seconds from now."""
        pace, now = self._change(lambda pace, now: pace and pace.after_turn(now + after))
        return Turn(max(pace.next_turn - now, after), pace.episode) if pace else Turn(after)

    def seconds_to_turn(self) -> float:
        """Take a turn for a call that does not wait in the line."""
        pause, is_paced = self.look()
        return self.take_turn(after=pause).wait if is_paced else pause

    def answered(self) -> None:
        self._change(lambda pace, now: pace and pace.after_answer(now))

    def refused(self, turn: Turn) -> None:
        self._change(lambda pace, now: pace.after_refusal(now, turn.episode) if pace else Pace(since=now))

    def pause(self, seconds: float) -> None:
        """Keep every worker from a provider that asked for that."""
        with suppress(RedisError):
            self._redis.set(self._paused_key, 1, px=max(int(seconds * 1000), 1))

    def _change(self, change: Callable[[Pace | None, float], Pace | None]) -> tuple[Pace | None, float]:
        """Gives the pace as it was, and the time on Redis's clock."""
        with suppress(RedisError), self._redis.pipeline() as pipe:
            for _ in range(_TRIES):
                with suppress(WatchError):
                    pipe.watch(self._pace_key)  # type: ignore[no-untyped-call]
                    stored, (seconds, micros) = pipe.get(self._pace_key), pipe.time()
                    pace, now = Pace.model_validate_json(stored) if stored else None, seconds + micros / 1e6
                    pipe.multi()
                    if changed := change(pace, now):
                        pipe.set(self._pace_key, changed.model_dump_json(), ex=_KEPT_SECONDS)
                    else:
                        pipe.delete(self._pace_key)
                    pipe.execute()
                    return pace, now
        return None, 0
