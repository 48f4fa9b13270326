"""The ledger's times: UTC text to the millisecond, which sorts as the instants do."""

import re
from datetime import UTC, datetime, timedelta

_TIME = re.compile(
    r"(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)"
    r"T(?P<hour>[01]\d|2[0-4]):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d)(?:\.(?P<fraction>\d+))?)?"
    r"(?:Z|(?P<sign>[+-])(?P<zone_hour>[01]\d|2[0-3]):(?P<zone_minute>[0-5]\d))",
    re.ASCII,
)
_CALENDAR_CYCLE_YEARS = 400


def timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def in_utc(text: str) -> str:
    """Respell a time that has a zone as `YYYY-MM-DDTHH:MM:SS.mmmZ`, cut and not rounded."""
    found = _TIME.fullmatch(text)
    if not found:
        raise ValueError("must be a time with a zone, as 2031-03-01T09:30:00Z or 2031-03-01T11:30+02:00")
    part = found.groupdict(default="0")
    if part["hour"] == "24" and (part["minute"] + part["second"] + part["fraction"]).strip("0"):
        raise ValueError("is later than 24:00:00")

    # datetime has no year 0, so the sum is done in a year with the same calendar.
    year = int(part["year"])
    twin_year = 2000 + year % _CALENDAR_CYCLE_YEARS
    try:
        midnight = datetime(twin_year, int(part["month"]), int(part["day"]), tzinfo=UTC)
    except ValueError:
        raise ValueError(f"names a day that does not exist, {text[:10]}") from None
    zone = timedelta(hours=int(part["zone_hour"]), minutes=int(part["zone_minute"]))
    moment = midnight + (zone if part["sign"] == "-" else -zone)
    moment += timedelta(
        hours=int(part["hour"]),
        minutes=int(part["minute"]),
        seconds=int(part["second"]),
        milliseconds=int(part["fraction"][:3].ljust(3, "0")),
    )

    year += moment.year - twin_year
    if not 0 <= year <= 9999:
        raise ValueError("falls outside the years 0000 to 9999 in UTC")
    return f"{year:04}{timestamp(moment)[4:]}"
