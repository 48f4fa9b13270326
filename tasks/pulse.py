"""An API's pulse, which shows that a renewal would get through now. `store.db.downtime` says what for."""

from contextlib import suppress
from datetime import datetime

from fanboard_domain.errors import Unavailable
from store.db import downtime
from tasks.runtime.process import current


def pulse(deadline: str) -> None:
    with suppress(Unavailable):  # Then this is downtime, which is counted by the absence of pulses.
        current().autocommit(lambda db: downtime.record_pulse(db, datetime.fromisoformat(deadline)))
