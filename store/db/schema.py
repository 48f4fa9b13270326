"""Bringing the database to this release's schema and version, and refusing any other."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path

from psycopg.errors import InsufficientPrivilege, InvalidSchemaName
from sqlalchemy import Connection, Engine, delete, exists, func, insert, select, text
from sqlalchemy.exc import DBAPIError, OperationalError, ProgrammingError

from fanboard_domain.errors import Conflict, Forbidden, Unavailable
from fanboard_domain.version import VERSION
from store.db.engine import connect
from store.db.tables import Pulse, StoredReply, Version

# Our own name, since the embedded ledger may share a database with another user of Alembic.
VERSION_TABLE = "fanboard_schema"
LOWEST_POSTGRESQL = 14

_MIGRATIONS = Path(__file__).parents[1] / "migrations"
_MIGRATION_LOCK = 0xFA_B0A2D
# The last pulse of a service that has just stopped lapses within this.
_PULSE_LAPSES = timedelta(seconds=2)
# A service that has shown life this lately may only be overloaded, so it is watched for some seconds.
_LATELY = timedelta(minutes=5)
_WATCH_SECONDS = 5
_RIGHTS_TO_USE = (
    "Its user needs SELECT, INSERT, UPDATE and DELETE on Fanboard's tables, and USAGE on its sequences."
)


@cache
def revisions() -> list[str]:
    """Oldest first. A migration's file starts with its revision, so checking needs no Alembic."""
    return sorted(path.name.partition("_")[0] for path in _MIGRATIONS.glob("versions/[0-9]*.py"))


@contextmanager
def _needing(rights: str) -> Iterator[None]:
    try:
        yield
    except ProgrammingError as error:
        # A schema that the user may not use is left out of the search path, as if it did not exist.
        if not isinstance(error.orig, InsufficientPrivilege | InvalidSchemaName):
            raise
        raise Forbidden(f"PostgreSQL says: {error.orig.diag.message_primary}. {rights}") from None


@_needing(_RIGHTS_TO_USE)
def current_revision(connection: Connection) -> str | None:
    if connection.scalar(select(func.to_regclass(VERSION_TABLE))) is None:
        return None
    revision: str | None = connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))
    return revision


def migrate(engine: Engine) -> None:
    try:
        with engine.begin() as connection:
            upgrade(connection)
    except DBAPIError as error:
        raise Unavailable(f"The database could not be migrated: {error.orig}") from None


@_needing(
    "To migrate, its user needs CREATE on the database and on the schema, and must own Fanboard's tables. "
    "Grant that, or run `fanboard migrate` as the database's owner."
)
def upgrade(connection: Connection) -> None:
    """Upgrade in the caller's transaction. Alembic takes no lock, so ours lets any number run at once."""
    from alembic import command
    from alembic.config import Config

    _require_recent_server(connection)
    connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
    _refuse_unknown(revision := current_revision(connection))
    if revision == revisions()[-1] and connection.scalar(select(Version.version)) == VERSION:
        return
    if revision is not None:
        _require_stopped(connection)
    connection.execute(select(func.set_config("lock_timeout", "10s", True)))
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
    connection.execute(delete(Version))
    connection.execute(insert(Version).values(version=VERSION))


def _require_stopped(connection: Connection) -> None:
    """A running service shows by its pulses, or by its replies if it is too busy for pulses.

    Format 1 has neither, so there the operator must make sure.
    """
    signs = [
        column
        for column in (Pulse.good_until, StoredReply.closed_at)
        if connection.scalar(select(func.to_regclass(column.class_.__tablename__)))
    ]

    def shows_life_after(moment: datetime) -> bool:
        return any(connection.scalar(select(exists().where(sign > moment))) for sign in signs)

    start = connection.execute(select(func.clock_timestamp())).scalar_one()
    for _ in range(_WATCH_SECONDS if shows_life_after(start - _LATELY) else 0):
        time.sleep(1)
        if shows_life_after(start + _PULSE_LAPSES):
            raise Conflict(
                "Another version of Fanboard is running on this database. Stop every API, queue worker and "
                "beat, and run `fanboard migrate` again. The pause uses up no lease or claim."
            )


@_needing(_RIGHTS_TO_USE)
def require_current(connection: Connection) -> None:
    _require_recent_server(connection)
    revision = current_revision(connection)
    _refuse_unknown(revision)
    if revision != revisions()[-1]:
        raise Conflict(
            f"The database's schema is {revision or 'missing'}, and this release needs {revisions()[-1]}. "
            "Stop the service, and run `fanboard migrate`."
        )
    if (version := connection.scalar(select(Version.version))) != VERSION:
        raise Conflict(
            f"This is Fanboard {VERSION}, and the database belongs to {version}. Install {version} here. "
            f"To move to {VERSION} instead, stop the service and run `fanboard migrate`."
        )


def await_current(url: str, warn: Callable[[str], object]) -> None:
    """For a starting server: wait for the database, since it may be starting too, then check its schema."""
    engine = connect(url)
    try:
        while True:
            try:
                with engine.connect() as connection:
                    return require_current(connection)
            except OperationalError as error:
                warn(f"Waiting for the database: {str(error.orig).splitlines()[0]}")
                time.sleep(1)
    finally:
        engine.dispose()


def _require_recent_server(connection: Connection) -> None:
    major, *_ = connection.dialect.server_version_info or (LOWEST_POSTGRESQL,)
    if int(major) < LOWEST_POSTGRESQL:
        raise Conflict(
            f"Fanboard needs PostgreSQL {LOWEST_POSTGRESQL} or later, and this is {major}. Upgrade it."
        )


def _refuse_unknown(revision: str | None) -> None:
    if revision is not None and revision not in revisions():
        raise Conflict(
            f"The database has schema {revision}, which this release does not know (its newest is "
            f"{revisions()[-1]}). Upgrade Fanboard here, or restore a backup from before the upgrade."
        )
