"""Inserting many rows at the price of one."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pydantic_core import to_json
from sqlalchemy import Connection, text

from store.db.tables import Base


class BulkInsert:
    """The rows travel as one JSON value. `executemany` spends more on each row than this does on ten."""

    def __init__(self, table: type[Base], columns: Iterable[str]) -> None:
        name, listed = table.__tablename__, ", ".join(columns)
        rows = f"json_populate_recordset(CAST(NULL AS {name}), CAST(:rows AS json))"
        self._statement = text(f"INSERT INTO {name} ({listed}) SELECT {listed} FROM {rows}")

    def __call__(self, connection: Connection, rows: Sequence[Mapping[str, Any]]) -> None:
        """In the order given."""
        if rows:
            connection.execute(self._statement, {"rows": to_json(rows).decode()})
