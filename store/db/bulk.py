"""Inserting many rows at the price of one."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from pydantic_core import to_json
from sqlalchemy import Connection, TextClause, text

from store.db.tables import Base

Rows = Sequence[Mapping[str, Any]]


class BulkInsert:
    """The rows travel as one JSON value. `executemany` spends more on each row than this does on ten."""

    def __init__(self, table: type[Base], columns: Iterable[str]) -> None:
        self.name, self.columns = table.__tablename__, ", ".join(columns)

    def __call__(self, connection: Connection, rows: Rows) -> None:
        """In the order given."""
        insert_all(connection, {self: rows})


def insert_all(connection: Connection, rows: Mapping[BulkInsert, Rows]) -> None:
    """Into several tables, in one statement."""
    if given := {into: some for into, some in rows.items() if some}:
        values = {into.name: to_json(some).decode() for into, some in given.items()}
        connection.execute(_statement(*given), values)


@cache
def _statement(*intos: BulkInsert) -> TextClause:
    *others, last = (
        f"INSERT INTO {into.name} ({into.columns}) SELECT {into.columns} "
        f"FROM json_populate_recordset(CAST(NULL AS {into.name}), CAST(:{into.name} AS json))"
        for into in intos
    )
    before = ", ".join(f"part{number} AS ({insert})" for number, insert in enumerate(others))
    return text(f"WITH {before} {last}" if others else last)
