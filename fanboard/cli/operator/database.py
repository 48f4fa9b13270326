"""How an operator's command goes straight to the database."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar
from uuid import UUID

from fanboard.local.discovery import database_url

if TYPE_CHECKING:
    from store.db.engine import Connection

T = TypeVar("T")


def for_tenant(
    name: str | None, work: Callable[["Connection", UUID], T], *, long: bool = False, snapshot: bool = False
) -> T:
    from store.tenants.tenants import find_tenant

    return transact(lambda db: work(db, find_tenant(db, name)), long=long, snapshot=snapshot)


def transact(work: Callable[["Connection"], T], *, long: bool = False, snapshot: bool = False) -> T:
    """`long` work has no time limit. With `snapshot`, every statement sees the same moment."""
    from store.db import engine, schema

    def checked(connection: "Connection") -> T:
        schema.require_current(connection)
        return work(connection)

    database = engine.connect(database_url())
    try:
        isolated = database.execution_options(isolation_level="REPEATABLE READ") if snapshot else database
        return engine.transact(isolated, checked, limits=None) if long else engine.transact(isolated, checked)
    finally:
        database.dispose()
