"""Telling a broken program from hard work, before it has used up every task's attempts."""

import time

QUICK_SECONDS = 10
DEFAULT_LIMIT = 5
_FIRST_PAUSE_SECONDS = 0.5
_MOST_DOUBLINGS = 5


class Streak:
    """The attempts in a row that failed for a fault of the setup. A `limit` of 0 counts none."""

    def __init__(self, limit: int) -> None:
        self._limit, self._count, self._last_at, self._last_failure = limit, 0, 0.0, ""

    def note(self, failure: str | None) -> None:
        if self._limit and failure is not None:
            self._count, self._last_at, self._last_failure = self._count + 1, time.monotonic(), failure
        else:
            self._count = 0

    @property
    def pause(self) -> float:
        """The seconds from now for which no work should be taken."""
        if not self._count:
            return 0
        whole = _FIRST_PAUSE_SECONDS * 2.0 ** min(self._count - 1, _MOST_DOUBLINGS)
        return max(self._last_at + whole - time.monotonic(), 0)

    @property
    def is_too_long(self) -> bool:
        return 0 < self._limit <= self._count

    def __str__(self) -> str:
        return (
            f"The program failed within {QUICK_SECONDS} seconds, or the check or git could not run, "
            f"{self._count} times in a row, so no more work is taken. Check the commands and their settings, "
            f"or give --max-quick-failures 0 if this is expected. The last time: {self._last_failure}"
        )
