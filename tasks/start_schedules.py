"""Starting the schedules that are due. Each has its own transaction, so one that fails stops no other."""

import time
from functools import partial
from uuid import UUID

from store.db.engine import LockHeld
from store.db.transaction import Effects, Transaction
from store.schedules import runs
from tasks.runtime.logs import log
from tasks.runtime.process import current

# What is left by then is still due at the next pass.
_SECONDS_A_PASS = 10


def start_schedules() -> None:
    runtime, stop_at = current(), time.monotonic() + _SECONDS_A_PASS
    for tenant_id, name in runtime.unlocked(runs.due):
        if time.monotonic() > stop_at:
            return
        try:
            runtime.notifier.send(effects=runtime.unlocked(partial(_start, tenant_id, name)))
        except LockHeld:
            continue
        except Exception:
            runtime.require_database()
            log.exception("A schedule could not be started", tenant_id=tenant_id, schedule=name)


def _start(tenant_id: UUID, name: str, txn: Transaction) -> Effects:
    runs.start_if_due(txn, tenant_id, name)
    return txn.effects
