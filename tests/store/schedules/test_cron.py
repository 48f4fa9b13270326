from datetime import datetime
from itertools import islice

import pytest

from store.schedules.cron import times_after


# Berlin skips 02:00 to 03:00 on 28 March 2027, and repeats that hour on 31 October. The times are UTC.
@pytest.mark.parametrize(
    ("cron", "after", "expected"),
    [
        pytest.param("30 2 * * *", "03-27 12:00", ["03-28 01:00", "03-29 00:30"], id="skipped"),
        pytest.param("0,30 2 * * *", "03-27 12:00", ["03-28 01:00", "03-29 00:00"], id="two skipped"),
        pytest.param("30 2 * * *", "10-30 12:00", ["10-31 00:30", "11-01 01:30"], id="repeated"),
        pytest.param("30 2 * * *", "10-31 01:10", ["11-01 01:30", "11-02 01:30"], id="asked in the repeat"),
        pytest.param("30 * * * *", "10-31 00:00", ["10-31 00:30", "10-31 01:30"], id="hourly in autumn"),
        pytest.param("30 * * * *", "03-28 00:00", ["03-28 00:30", "03-28 01:30"], id="hourly in spring"),
    ],
)
def test_a_change_of_the_clocks_neither_loses_nor_doubles_a_run(cron, after, expected):
    times = times_after(cron, "Europe/Berlin", datetime.fromisoformat(f"2027-{after}Z"))

    assert [f"{time:%m-%d %H:%M}" for time in islice(times, 2)] == expected
