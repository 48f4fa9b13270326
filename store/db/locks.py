"""The locks. A write holds its board's, or else one of its tenant's three, which come before any board's.

Only leasing holds several boards at once, and it does so under its own lock, so no two writes wait for each
other. A process of the first release takes the ledger's lock for all three. Beside it, primary keys keep a
mutation to one effect, and `engine.write` gives way if the two want boards in opposite orders.
Nothing keeps the two from each making a root with the same ref at the same moment.
"""

from collections.abc import Collection
from hashlib import blake2b
from uuid import UUID

from sqlalchemy import BigInteger, Connection, bindparam, func, select

from fanboard_domain.settings import Settings
from fanboard_domain.tenant_locks import TenantLock
from store.db.tables import Board
from store.db.transaction import Transaction
from store.tenants.tenants import lock_tenant

_NOW = select(func.clock_timestamp())
_LOCK_KEY = select(func.pg_advisory_xact_lock(bindparam("key", type_=BigInteger)))
# The clock is read outside the subquery, and so after any wait for the lock.
_LOCK_BOARD = select(func.clock_timestamp()).select_from(
    select(Board.id).where(Board.id == bindparam("id")).with_for_update(key_share=True).subquery()
)


def unlocked(connection: Connection, settings: Settings) -> Transaction:
    return Transaction(connection, settings, connection.execute(_NOW).scalar_one())


def with_board(connection: Connection, settings: Settings, board_id: UUID) -> Transaction:
    """A board that has been purged has no row to lock, and no session to write as."""
    now = connection.scalar(_LOCK_BOARD, {"id": board_id})
    return Transaction(connection, settings, now) if now else unlocked(connection, settings)


def with_tenant(
    connection: Connection, settings: Settings, tenant_id: UUID, wanted: Collection[TenantLock]
) -> Transaction:
    """The ledger's lock is the tenant's row, which imports and embedded ledgers take too."""
    for lock in TenantLock:
        if lock is TenantLock.LEDGER and lock in wanted:
            lock_tenant(connection, tenant_id)
        elif lock in wanted:
            key = blake2b(f"{tenant_id} {lock}".encode(), digest_size=8).digest()
            connection.execute(_LOCK_KEY, {"key": int.from_bytes(key, signed=True)})
    return unlocked(connection, settings)


def and_board(txn: Transaction, board_id: UUID) -> Transaction:
    """Take a board's lock as well as one of the tenant's."""
    later = with_board(txn.connection, txn.settings, board_id)
    return Transaction(txn.connection, txn.settings, later.now, txn.effects)
