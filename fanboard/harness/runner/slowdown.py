"""Slowing a whole runner while its program says to come back later, as at a rate limit."""

import time

from fanboard_domain.work.attempts import backoff

# EX_TEMPFAIL, in sysexits.h.
TRY_LATER_STATUS = 75


class Slowdown:
    """The wait doubles each time that an attempt is postponed after one. Each start then halves it."""

    def __init__(self, first_seconds: float) -> None:
        self._first_seconds = first_seconds
        self._waits, self._gap, self._since, self._until = 0, 0.0, 0.0, 0.0
        self.cause = ""

    @property
    def pause(self) -> float:
        """The seconds from now for which no work should be taken."""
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
            self._gap, self._since, self.cause = (
                backoff(self._first_seconds, self._waits),
                time.monotonic(),
                cause,
            )
            self._waits, self._until = self._waits + 1, self._since + self._gap
