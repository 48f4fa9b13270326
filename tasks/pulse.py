"""An API's pulse, which shows that a renewal would get through now. `store.db.downtime` says what for."""

from contextlib import suppress
from datetime import datetime, timedelta

from fanboard_domain.errors import Unavailable
from fanboard_domain.messages import PULSE_SECONDS
from store.db import downtime
from tasks.runtime.process import current

# A service that is slower than this is overloaded, which is no more a worker's fault than an outage is.
_PATIENCE = timedelta(seconds=PULSE_SECONDS)
# A late renewal may only be waiting for one tenant's lock. If so, a pulse is as quick as ever.
_PATIENCE_WHILE_BEHIND = timedelta(milliseconds=50)


def pulse(sent_at: str) -> None:
    runtime = current()
    patience = _PATIENCE_WHILE_BEHIND if runtime.turns.is_behind else _PATIENCE
    with suppress(Unavailable):  # Then this is downtime, which is counted by the absence of pulses.
        runtime.autocommit(lambda db: downtime.record_pulse(db, datetime.fromisoformat(sent_at) + patience))
