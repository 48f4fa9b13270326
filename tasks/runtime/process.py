"""What a worker process holds for all its tasks."""

import os
import threading
from collections.abc import Callable
from functools import cache
from typing import TypeVar
from uuid import UUID

from fanboard_domain.settings import Settings
from store.db import engine, locks
from store.db.engine import Connection
from store.db.transaction import Transaction
from tasks.runtime.model_slots import ModelSlots
from tasks.runtime.notifier import Notifier

T = TypeVar("T")

_starting = threading.Lock()


class Runtime:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.engine = engine.connect(settings.require_database_url(), pool_size=settings.database_pool_size)
        self.notifier = Notifier(settings.require_redis_url())
        self.model_slots = ModelSlots(settings.model_slots)

    def autocommit(self, look: Callable[[Connection], T]) -> T:
        return engine.autocommit(self.engine, look)

    def transact(self, work: Callable[[Connection], T]) -> T:
        return engine.transact(self.engine, work)

    def unlocked(self, work: Callable[[Transaction], T]) -> T:
        return self.transact(lambda connection: work(locks.unlocked(connection, self.settings)))

    def with_board(self, board_id: UUID, work: Callable[[Transaction], T]) -> T:
        """For background work: commit under the board's lock, then announce what changed."""

        def locked(connection: Connection) -> tuple[T, Transaction]:
            txn = locks.with_board(connection, self.settings, board_id)
            return work(txn), txn

        result, txn = self.transact(locked)
        self.notifier.send(effects=txn.effects)
        return result


def current() -> Runtime:
    with _starting:
        return _of_process(os.getpid())


@cache
def _of_process(pid: int) -> Runtime:
    """By process id, so that the children of a prefork pool share no connection with their parent."""
    return Runtime(Settings.read(os.environ))
