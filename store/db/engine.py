"""Connections and transactions."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import psycopg
from sqlalchemy import Connection as Connection
from sqlalchemy import Engine as Engine
from sqlalchemy import ExceptionContext, create_engine, event, func, make_url, select, text
from sqlalchemy.exc import ArgumentError, DBAPIError, IntegrityError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout
from sqlalchemy.pool import ConnectionPoolEntry

from fanboard_domain.errors import Invalid, Unavailable

T = TypeVar("T")

_TRIES = 3
_DEADLOCK = "40P01"
_LOCK_TIMED_OUT = "55P03"
_PROGRAM_LIMITS = "54"
_OWN_PID = select(func.pg_backend_pid())
_BACKEND_EXITS_SECONDS = 3

# A write asks for its lock again and again for this long, and gives its connection up for each pause.
LOCK_PATIENCE_SECONDS = 8
LOCK_PAUSE_SECONDS = 0.05

# Set per transaction rather than per connection, which PgBouncer's transaction mode would not keep.
# The idle limit frees the locks of a process that froze in mid-transaction.
_LIMITS = "SET LOCAL statement_timeout = '8s'; SET LOCAL idle_in_transaction_session_timeout = '5s'"
# Shorter than Postgres takes to look for a deadlock, so a write that is part of one is the one to give way.
_LIMITS_OF_A_WRITE = f"{_LIMITS}; SET LOCAL lock_timeout = '250ms'"
AT_ONE_MOMENT = "ISOLATION LEVEL REPEATABLE READ"
# A statement is prepared at its third use on a connection, and a worker has a few hundred.
_PREPARE_AFTER, _PREPARED_AT_MOST = 2, 400


class LockHeld(Unavailable):
    """Someone else has a lock that the transaction needs. It was rolled back, and may be run again."""

    def __init__(self) -> None:
        super().__init__("Another write is holding this one up. Retry shortly.", retry_after=2)


class _Cursor(psycopg.Cursor[Any]):
    @property
    def description(self) -> Any:
        """SQLAlchemy reads this after each statement. psycopg's full one costs more than the statement."""
        if not (result := self.pgresult) or result.status != psycopg.pq.ExecStatus.TUPLES_OK:
            return None
        encoding, unknown = self.connection.info.encoding, (None,) * 5
        return [
            ((result.fname(n) or b"").decode(encoding), result.ftype(n), *unknown)
            for n in range(result.nfields)
        ]


def tenant_share(pool_size: int) -> int:
    """How many of a process's connections one tenant may use at once."""
    return max(pool_size * 3 // 4, 1)


def connect(url: str, *, pool_size: int = 2) -> Engine:
    """Bound values are hidden from errors, since they may be the text of a note."""
    try:
        parsed = make_url(url)
    except (ArgumentError, ValueError):
        raise Invalid("The database URL must look like postgresql://user:password@host/database.") from None
    if parsed.get_backend_name() not in ("postgresql", "postgres"):
        raise Invalid(f"The database must be PostgreSQL, not {parsed.get_backend_name()}.")
    defaults = {"connect_timeout": "3", "tcp_user_timeout": "10000", "keepalives_idle": "10"}
    engine = create_engine(
        parsed.set(drivername="postgresql+psycopg").update_query_dict(defaults | dict(parsed.query)),
        pool_size=pool_size,
        max_overflow=0,
        pool_timeout=5,
        pool_use_lifo=True,
        hide_parameters=True,
        connect_args={"cursor_factory": _Cursor},
    )
    event.listen(engine, "connect", _notice_pooler)
    event.listen(engine, "handle_error", _notice_failover)
    return engine


def is_pooled(engine: Engine) -> bool:
    """Whether a pooler such as PgBouncer keeps a server's connection for its next client.

    A proxy such as Neon's makes up the process id too, but its connection ends with the client's.
    """
    pid, is_made_up = transact(engine, lambda db: (db.scalar(_OWN_PID), db.info["pid_is_made_up"]))
    if not is_made_up:
        return False
    engine.dispose()
    lives_on = text("SELECT EXISTS (SELECT FROM pg_stat_activity WHERE pid = :pid)").bindparams(pid=pid)
    deadline = time.monotonic() + _BACKEND_EXITS_SECONDS
    while (pooled := transact(engine, lambda db: db.scalar(lives_on))) and time.monotonic() < deadline:
        time.sleep(0.1)
    return bool(pooled)


def _notice_pooler(driver: psycopg.Connection[Any], entry: ConnectionPoolEntry) -> None:
    """Whatever makes up the process id that it announces may be a pooler, which loses prepared statements."""
    is_made_up = driver.execute("SELECT pg_backend_pid()").fetchone() != (driver.info.backend_pid,)
    driver.rollback()
    entry.info["pid_is_made_up"] = is_made_up
    driver.prepare_threshold = None if is_made_up else _PREPARE_AFTER
    driver.prepared_max = _PREPARED_AT_MOST


def _notice_failover(context: ExceptionContext) -> None:
    """A server that has turned read-only is an outage, and a new connection may reach its successor."""
    if isinstance(context.original_exception, psycopg.errors.ReadOnlySqlTransaction):
        context.is_disconnect = True


def transact(engine: Engine, work: Callable[[Connection], T], *, limits: str = _LIMITS, mode: str = "") -> T:
    """Run `work` in one transaction, and again if it lost a race or was handed a dead connection.

    `limits` and `mode` are SQL. A failed COMMIT is never repeated, because it may have taken effect. Outages
    become `Unavailable`.
    """
    return _run(engine, work, f"BEGIN {mode}; {limits}")


def _run(engine: Engine, work: Callable[[Connection], T], begin: str | None) -> T:
    tries_left = _TRIES
    while True:
        tries_left -= 1
        committing = False
        try:
            with engine.connect() as connection, _without_own_begin(connection), connection.begin():
                if begin:
                    connection.exec_driver_sql(begin)
                result = work(connection)
                committing = True
            return result
        except PoolTimeout as error:
            raise Unavailable("Every database connection is busy. Retry shortly.", retry_after=1) from error
        except DBAPIError as error:
            if _sqlstate(error) == _LOCK_TIMED_OUT:
                raise LockHeld from error
            if tries_left and not committing and _is_passing(error):
                continue
            if is_outage(error):
                raise Unavailable("The database is not answering. Retry shortly.", retry_after=2) from error
            raise


@contextmanager
def _without_own_begin(connection: Connection) -> Iterator[None]:
    """The driver's BEGIN would be a round trip of its own, and ours shares one with the limits."""
    driver: Any = connection.connection.driver_connection
    driver.autocommit = True
    try:
        yield
    finally:
        if driver.pgconn.transaction_status == psycopg.pq.TransactionStatus.IDLE:
            driver.autocommit = False
        else:
            connection.invalidate()


def write(engine: Engine, work: Callable[[Connection], T]) -> T:
    """As `transact`, but it raises `LockHeld` rather than keep a connection waiting for a lock."""
    return transact(engine, work, limits=_LIMITS_OF_A_WRITE)


def read(engine: Engine, look: Callable[[Connection], T]) -> T:
    """As `transact`, for reading. Every statement sees the same moment, so none shows half of a commit."""
    return transact(engine, look, mode=f"{AT_ONE_MOMENT} READ ONLY")


def autocommit(engine: Engine, look: Callable[[Connection], T]) -> T:
    """As `transact`, for quick reads by key. With no transaction around them they save two round trips."""
    return _run(engine, look, None)


def is_outage(error: BaseException) -> bool:
    """A value too large for Postgres is one request's fault, though the driver calls it operational."""
    if isinstance(error, OperationalError):
        return not _sqlstate(error).startswith(_PROGRAM_LIMITS)
    return isinstance(error, DBAPIError) and error.connection_invalidated


def _sqlstate(error: DBAPIError) -> str:
    return getattr(error.orig, "sqlstate", None) or ""


def _is_passing(error: DBAPIError) -> bool:
    deadlocked = _sqlstate(error) == _DEADLOCK
    return deadlocked or error.connection_invalidated or isinstance(error, IntegrityError)
