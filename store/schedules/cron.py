"""When a cron line fires in a time zone. Changes of the clocks are handled as Debian's cron handles them."""

from collections.abc import Iterator
from datetime import UTC, datetime, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from fanboard_domain.errors import Invalid

_FIELDS = 5


def times_after(cron: str, zone: str, after: datetime) -> Iterator[datetime]:
    """In UTC, each later than the one before."""
    if len(cron.split()) != _FIELDS:
        raise Invalid(
            f"cron: {cron!r} does not have five fields: minute, hour, day of month, month and day of week. "
            "'30 2 * * *' is each day at 02:30."
        )
    try:
        times = CronSim(cron, after.astimezone(zone_named(zone)))
    except (CronSimError, ValueError) as error:
        raise Invalid(f"cron: {cron!r} cannot be used: {str(error).lower()}.") from None
    for time in times:
        # Asked in the second pass of a repeated hour, cronsim answers with a time of the first pass.
        if (in_utc := time.astimezone(UTC)) > after:
            yield (after := in_utc)


def next_time(cron: str, zone: str, after: datetime) -> datetime:
    if time := next(times_after(cron, zone, after), None):
        return time
    raise Invalid(f"cron: {cron!r} never fires, since no date matches it.")


def zone_named(name: str) -> tzinfo:
    if name == "UTC":
        return UTC
    if name in _zone_names():
        return ZoneInfo(name)
    if not _zone_names():
        raise Invalid("zone: the service's machine has no time zone data. Install tzdata there, or use UTC.")
    raise Invalid(f"zone: no time zone is named {name!r}. Give an IANA name, such as Europe/Berlin.")


@cache
def _zone_names() -> set[str]:
    """`localtime` would mean another zone on each machine."""
    return available_timezones() - {"localtime"}
