"""What a worker process holds for all its tasks."""

import os
import threading
from collections.abc import Callable, Hashable
from functools import cache
from typing import TypeVar
from uuid import UUID

from fanboard_domain.board.verdicts import SummaryModel
from fanboard_domain.messages import pace_key
from fanboard_domain.settings import Settings
from store.db import engine, locks
from store.db.engine import Connection, LockHeld
from store.db.transaction import Transaction
from tasks.runtime.logs import log
from tasks.runtime.model_line.line import ModelLine
from tasks.runtime.model_slots import ModelSlots
from tasks.runtime.notifier import Notifier
from tasks.runtime.turns import Turns

T = TypeVar("T")

_starting = threading.Lock()


class Runtime:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.engine = engine.connect(settings.require_database_url(), pool_size=settings.database_pool_size)
        self.notifier = Notifier(settings.require_redis_url())
        self.model_slots = ModelSlots(settings.model_slots)
        self._model_lines: dict[str, ModelLine] = {}
        self.turns = Turns(settings.database_pool_size)

    def line_for(self, model: SummaryModel) -> ModelLine:
        """Tenants that use the same key wait in the same line."""
        if (line := self._model_lines.get(key := pace_key(model))) is None:
            line = self._model_lines.setdefault(
                key, ModelLine(model, self.notifier, self.settings.model_slots)
            )
        return line

    def autocommit(self, look: Callable[[Connection], T]) -> T:
        return engine.autocommit(self.engine, look)

    def read(self, look: Callable[[Connection], T]) -> T:
        return engine.read(self.engine, look)

    def in_turn(
        self, tenant_id: UUID, lock: Hashable, work: Callable[[Connection], T], *, is_urgent: bool = False
    ) -> T:
        """Commit `work`, which takes the lock that `lock` stands for: a board's id, or a `TenantLock`."""
        return self.turns.run(tenant_id, lock, lambda: engine.write(self.engine, work), is_urgent=is_urgent)

    def unlocked(self, work: Callable[[Transaction], T]) -> T:
        """Raises `LockHeld` if a row that it changes is held."""
        return engine.write(self.engine, lambda connection: work(locks.unlocked(connection, self.settings)))

    def require_database(self) -> None:
        """Tells an outage, which should end a pass, from one item's failure, such as running out of time."""
        self.autocommit(lambda connection: locks.unlocked(connection, self.settings))

    def tidy_board(self, board_id: UUID, work: Callable[[Transaction], T]) -> T | None:
        """For a pass over many boards: commit under this one's lock, then announce what changed.

        A board that is held, or that fails, gives None and is left for the next pass.
        """

        def locked(connection: Connection) -> tuple[T, Transaction]:
            txn = locks.with_board(connection, self.settings, board_id)
            return work(txn), txn

        try:
            result, txn = engine.write(self.engine, locked)
        except LockHeld:
            return None
        except Exception:
            self.require_database()
            log.exception("A board could not be tidied", board_id=board_id)
            return None
        self.notifier.send(effects=txn.effects)
        return result


def current() -> Runtime:
    with _starting:
        return _of_process(os.getpid())


@cache
def _of_process(pid: int) -> Runtime:
    """By process id, so that the children of a prefork pool share no connection with their parent."""
    return Runtime(Settings.read(os.environ))
