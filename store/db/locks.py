"""The two locks. A write holds its board's, or else its tenant's. A tenant's is always taken first."""

from uuid import UUID

from sqlalchemy import Connection, bindparam, func, select

from fanboard_domain.settings import Settings
from store.db.tables import Board
from store.db.transaction import Transaction
from store.tenants.tenants import lock_tenant

_NOW = select(func.clock_timestamp())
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


def with_tenant(connection: Connection, settings: Settings, tenant_id: UUID) -> Transaction:
    lock_tenant(connection, tenant_id)
    return unlocked(connection, settings)


def and_board(txn: Transaction, board_id: UUID) -> Transaction:
    """Take a board's lock as well as the tenant's."""
    later = with_board(txn.connection, txn.settings, board_id)
    return Transaction(txn.connection, txn.settings, later.now, txn.effects)
