"""The ledger on a database connection that belongs to another program."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from uuid import UUID

from sqlalchemy import Connection, Engine, exists, select
from sqlalchemy.exc import DBAPIError, ProgrammingError

from fanboard_domain.errors import Conflict, Invalid, Unavailable
from fanboard_domain.ledger.envelope import LedgerCall
from store.db.engine import is_outage
from store.db.schema import current_revision, require_current, upgrade
from store.db.tables import Tenant
from store.ledger.dispatch import perform
from store.tenants.tenants import create_tenant, find_tenant, lock_tenant

Database = Engine | Connection

_DUPLICATE_TABLE = "42P07"
# Deciding under a lock must see what its last holder wrote, and a read must see one moment.
_WRITING = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED"
_READING = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
# Frees the lock of a host that froze.
_IDLE_LIMIT = "SET LOCAL idle_in_transaction_session_timeout = '60s'"


def open_tenant(database: Database, name: str | None, *, create: bool) -> UUID:
    """Give a database without Fanboard's tables those tables and a first tenant. `create` adds a named one.

    An older schema is refused rather than upgraded, since the service must be stopped for that.
    """
    if database.dialect.name != "postgresql":
        raise Invalid(
            f"The ledger needs PostgreSQL, not {database.dialect.name}. "
            "`fanboard import trestle FILE` moves a Trestle database there."
        )
    with own_transaction(database) as connection:
        if current_revision(connection) is None:
            _install(connection)
        require_current(connection)
        if (name and create) or not connection.scalar(select(exists(Tenant))):
            return create_tenant(connection, name or "default", exist_ok=True)
        return find_tenant(connection, name)


def perform_alone(database: Database, tenant_id: UUID, actor: str, call: LedgerCall) -> Any:
    with own_transaction(database, writes=call.mutates) as connection:
        if call.mutates:
            lock_tenant(connection, tenant_id)
        return perform(connection, tenant_id, actor, call)


@contextmanager
def own_transaction(database: Database, *, writes: bool = True) -> Iterator[Connection]:
    """A real transaction, whatever the owner's settings, which are as they were afterwards."""
    if isinstance(database, Connection) and database.in_transaction():
        raise Conflict(
            "This connection is in a transaction, and the ledger commits its own. "
            "Commit or roll back first, or give the ledger an engine."
        )
    try:
        with ExitStack() as stack:
            connection = stack.enter_context(database.connect()) if isinstance(database, Engine) else database
            if getattr(connection.connection.dbapi_connection, "autocommit", False):
                connection.execution_options(isolation_level="READ COMMITTED")
                stack.callback(connection.execution_options, isolation_level="AUTOCOMMIT")
            with connection.begin():
                connection.exec_driver_sql(f"{_WRITING if writes else _READING}; {_IDLE_LIMIT}")
                yield connection
    except DBAPIError as error:
        if not is_outage(error):
            raise
        cause = str(error.orig).partition("\n")[0]
        raise Unavailable(f"The database is not answering: {cause}", retry_after=2) from error


def _install(connection: Connection) -> None:
    try:
        upgrade(connection)
    except ProgrammingError as error:
        if getattr(error.orig, "sqlstate", None) != _DUPLICATE_TABLE:
            raise
        raise Conflict(
            f"Fanboard's tables cannot be made here: {error.orig}. Give it a database of its own, "
            "or a schema of its own by ending the URL in ?options=-csearch_path%3DSCHEMA."
        ) from None
