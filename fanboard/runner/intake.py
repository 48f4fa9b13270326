"""Whether a runner may take more work."""

import math
import time

from fanboard.runner.attempt import Result
from fanboard.runner.options import QUICK_SECONDS, RunnerOptions
from fanboard_domain.work.attempts import Ending, backoff

_FIRST_PAUSE_SECONDS = 0.5
_MOST_DOUBLINGS = 5


class Intake:
    def __init__(self, options: RunnerOptions) -> None:
        self._streak, self._slowdown = _Streak(options.max_quick_failures), _Slowdown(options.backoff)
        self.halted: str | None = None
        # When the last of the retries that it has caused is due, on the monotonic clock.
        self._last_retry_at = 0.0

    @property
    def refusal(self) -> str | None:
        """Why it takes no more at all."""
        return self.halted or self._streak.complaint

    @property
    def pause(self) -> float:
        """The seconds from now for which it takes none."""
        return max(self._streak.pause, self._slowdown.pause)

    @property
    def slowdown(self) -> str | None:
        """What to tell the user, while a provider's limit holds it back."""
        if pause := self._slowdown.pause:
            return f"Slowed down: no new attempt for {math.ceil(pause)} s."
        return None

    @property
    def cause_of_slowdown(self) -> str:
        return self._slowdown.cause

    @property
    def awaits_a_retry(self) -> bool:
        return time.monotonic() <= self._last_retry_at

    def halt(self, why: str | None) -> None:
        self.halted = self.halted or why

    def note_start(self) -> None:
        self._slowdown.note_start()

    def note_result(self, began_at: float, result: Result) -> None:
        if result.retry_in_seconds is not None:
            self._last_retry_at = max(self._last_retry_at, time.monotonic() + result.retry_in_seconds)
        self.halt(result.halt)
        is_postponed = result.ending is Ending.POSTPONED
        self._slowdown.note_ending(began_at, " ".join(result.said.split()) if is_postponed else None)
        if not is_postponed:
            self._streak.note(result.shared_fault)


class _Streak:
    """Tells a broken program from hard work, before it has used up every task's attempts."""

    def __init__(self, limit: int) -> None:
        self._limit, self._count, self._last_at, self._last_fault = limit, 0, 0.0, ""

    def note(self, fault: str | None) -> None:
        if self._limit and fault is not None:
            self._count, self._last_at, self._last_fault = self._count + 1, time.monotonic(), fault
        else:
            self._count = 0

    @property
    def pause(self) -> float:
        if not self._count:
            return 0
        whole = _FIRST_PAUSE_SECONDS * 2.0 ** min(self._count - 1, _MOST_DOUBLINGS)
        return max(self._last_at + whole - time.monotonic(), 0)

    @property
    def complaint(self) -> str | None:
        if not 0 < self._limit <= self._count:
            return None
        return (
            f"The program failed within {QUICK_SECONDS} seconds, or the check or git could not run, "
            f"{self._count} times in a row, so no more work is taken. Check the commands and their settings, "
            f"or give --max-quick-failures 0 if this is expected. The last time: {self._last_fault}"
        )


class _Slowdown:
    """The wait doubles each time that an attempt is postponed after one. Each start then halves it."""

    def __init__(self, first_seconds: float) -> None:
        self._first_seconds = first_seconds
        self._waits, self._gap, self._since, self._until = 0, 0.0, 0.0, 0.0
        self.cause = ""

    @property
    def pause(self) -> float:
        return max(self._until - time.monotonic(), 0)

    def note_start(self) -> None:
        if not self.pause:
            self._gap /= 2
            self._until = time.monotonic() + self._gap

    def note_ending(self, began_at: float, cause: str | None) -> None:
        """`cause` is why it was postponed, if it was. One that began before the last wait is old news."""
        if began_at < self._since:
            return
        if cause is None:
            self._waits, self._gap, self._until = 0, 0, 0
        else:
            self._gap, self._since = backoff(self._first_seconds, self._waits), time.monotonic()
            self._waits, self._until, self.cause = self._waits + 1, self._since + self._gap, cause
