"""How an operator's command goes straight to the database."""

from collections.abc import Callable
from functools import partial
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
        run = partial(engine.transact, database, checked, mode=engine.AT_ONE_MOMENT if snapshot else "")
        return run(limits="") if long else run()
    finally:
        database.dispose()
