"""HTTP's `Retry-After`, which holds either seconds or a date."""

import math
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

_LONGEST_SECONDS = 3600


def seconds_asked(header: str | None) -> int | None:
    """From 0 to an hour. None if it cannot be read."""
    for seconds in (float, _seconds_until):
        with suppress(ValueError, OverflowError):
            return min(max(math.ceil(seconds(header or "")), 0), _LONGEST_SECONDS)
    return None


def _seconds_until(date: str) -> float:
    """One of HTTP's three forms of a date names no zone, and all are in UTC."""
    moment = parsedate_to_datetime(date)
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
