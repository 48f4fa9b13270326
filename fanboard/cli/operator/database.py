"""How an operator's command goes straight to the database."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar
from uuid import UUID

from fanboard.local.discovery import database_url

if TYPE_CHECKING:
    from store.db.engine import Connection

T = TypeVar("T")


def for_tenant(name: str | None, work: Callable[["Connection", UUID], T]) -> T:
    from store.tenants.tenants import find_tenant

    return transact(lambda connection: work(connection, find_tenant(connection, name)))


def transact(work: Callable[["Connection"], T]) -> T:
    from store.db import engine, schema

    def checked(connection: "Connection") -> T:
        schema.require_current(connection)
        return work(connection)

    database = engine.connect(database_url())
    try:
        return engine.transact(database, checked)
    finally:
        database.dispose()
