"""The locks. A write holds its board's, or else one of its tenant's three, which come before any board's.

Only leasing waits for several boards, and it does so under its own lock, so no two writes wait for each
other.
"""

from collections.abc import Collection
from datetime import datetime, timedelta
from hashlib import blake2b
from uuid import UUID

from sqlalchemy import BigInteger, ColumnElement, Connection, Select, any_, bindparam, func, select

from fanboard_domain.settings import Settings
from fanboard_domain.tenant_locks import TenantLock
from store.db import downtime
from store.db.tables import Board
from store.db.transaction import Transaction
from store.tenants.tenants import lock_tenant

_NOW = select(func.clock_timestamp())
_LOCK_KEY = _NOW.select_from(
    select(func.pg_advisory_xact_lock(bindparam("key", type_=BigInteger))).subquery()
)


def locking_board(
    which: ColumnElement[bool], *, skip_held: bool = False
) -> Select[UUID, datetime, timedelta]:
    """Gives its `id`, the time `now`, and what it is `owed`, which the caller must pass to `make_up`."""
    board = select(Board.id, Board.downtime).where(which)
    locked = board.with_for_update(key_share=True, skip_locked=skip_held)
    # The clock is read outside that subquery, and so after any wait for the lock.
    timed = select(locked.subquery(), func.clock_timestamp().label("now")).subquery()
    return select(timed.c.id, timed.c.now, downtime.owed(timed.c.downtime, timed.c.now).label("owed"))


_LOCK_BOARD = locking_board(Board.id == bindparam("id"))
_LOCK_FREE_BOARDS = locking_board(Board.id == any_(bindparam("ids")), skip_held=True)

# Seconds before each new try for several boards that were held. After the last, each is waited for by itself.
PAUSES_FOR_HELD_BOARDS = (0.01, 0.02, 0.04, 0.08, 0.15, 0.3, 0.4)


def unlocked(connection: Connection, settings: Settings) -> Transaction:
    return Transaction(connection, settings, connection.execute(_NOW).scalar_one())


def with_board(connection: Connection, settings: Settings, board_id: UUID) -> Transaction:
    """A board that has been purged has no row to lock, and no session to write as."""
    if (board := connection.execute(_LOCK_BOARD, {"id": board_id}).first()) is None:
        return unlocked(connection, settings)
    downtime.make_up(connection, board_id, board.owed)
    return Transaction(connection, settings, board.now)


def with_free_boards(
    connection: Connection, settings: Settings, board_ids: Collection[UUID]
) -> tuple[Transaction, set[UUID]]:
    """It never waits, so a held board holds up no other. Also gives those that are held, or gone."""
    free = connection.execute(_LOCK_FREE_BOARDS, {"ids": list(board_ids)}).all()
    for board in free:
        downtime.make_up(connection, board.id, board.owed)
    txn = Transaction(connection, settings, free[-1].now) if free else unlocked(connection, settings)
    return txn, set(board_ids) - {board.id for board in free}


def with_tenant(connection: Connection, settings: Settings, tenant_id: UUID, lock: TenantLock) -> Transaction:
    """The ledger's lock is the tenant's row, which imports and embedded ledgers take too."""
    if lock is TenantLock.LEDGER:
        lock_tenant(connection, tenant_id)
        return unlocked(connection, settings)
    key = int.from_bytes(blake2b(f"{tenant_id} {lock}".encode(), digest_size=8).digest(), signed=True)
    return Transaction(connection, settings, connection.execute(_LOCK_KEY, {"key": key}).scalar_one())


def and_board(txn: Transaction, board_id: UUID) -> Transaction:
    """Take a board's lock as well as one of the tenant's."""
    later = with_board(txn.connection, txn.settings, board_id)
    return Transaction(txn.connection, txn.settings, later.now, txn.effects)
