"""Connections and transactions."""

from collections.abc import Callable
from typing import TypeVar

from sqlalchemy import Connection, Engine, create_engine, func, make_url, select
from sqlalchemy.exc import ArgumentError, DBAPIError, IntegrityError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from fanboard_domain.errors import Invalid, Unavailable

T = TypeVar("T")

_TRIES = 3
_DEADLOCK = "40P01"

# Set per transaction rather than per connection, which PgBouncer's transaction mode would not keep.
# The idle limit frees the locks of a process that froze in mid-transaction.
_LIMITS = select(
    func.set_config("statement_timeout", "8s", True),
    func.set_config("idle_in_transaction_session_timeout", "5s", True),
)


def connect(url: str, *, pool_size: int = 2) -> Engine:
    """Bound values are hidden from errors, since they may be the text of a note."""
    try:
        parsed = make_url(url)
    except (ArgumentError, ValueError):
        raise Invalid("The database URL must look like postgresql://user:password@host/database.") from None
    if parsed.get_backend_name() not in ("postgresql", "postgres"):
        raise Invalid(f"The database must be PostgreSQL, not {parsed.get_backend_name()}.")
    defaults = {"connect_timeout": "3", "tcp_user_timeout": "10000", "keepalives_idle": "10"}
    return create_engine(
        parsed.set(drivername="postgresql+psycopg").update_query_dict(defaults | dict(parsed.query)),
        pool_size=pool_size,
        max_overflow=0,
        pool_timeout=5,
        pool_use_lifo=True,
        hide_parameters=True,
    )


def transact(engine: Engine, work: Callable[[Connection], T]) -> T:
    """Run `work` in one transaction, and again if it lost a race or was handed a dead connection.

    A failed COMMIT is never repeated, because it may have taken effect. Outages become `Unavailable`.
    """
    tries_left = _TRIES
    while True:
        tries_left -= 1
        committing = False
        try:
            with engine.begin() as connection:
                connection.execute(_LIMITS)
                result = work(connection)
                committing = True
            return result
        except PoolTimeout as error:
            raise Unavailable("Every database connection is busy. Retry shortly.", retry_after=1) from error
        except DBAPIError as error:
            if tries_left and not committing and _is_passing(error):
                continue
            if is_outage(error):
                raise Unavailable("The database is not answering. Retry shortly.", retry_after=2) from error
            raise


def is_outage(error: BaseException) -> bool:
    return isinstance(error, OperationalError) or (
        isinstance(error, DBAPIError) and error.connection_invalidated
    )


def _is_passing(error: DBAPIError) -> bool:
    deadlocked = getattr(error.orig, "sqlstate", None) == _DEADLOCK
    return deadlocked or error.connection_invalidated or isinstance(error, IntegrityError)
