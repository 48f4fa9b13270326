"""Reading a Trestle file without changing it, and saying which row is at fault."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from fanboard_domain.errors import Conflict, Invalid
from fanboard_domain.json_text import read_json
from fanboard_domain.ledger.records import (
    Artifact,
    Bookmark,
    Observation,
    RequestRecord,
    Session,
    Unit,
    UnitEvent,
)
from fanboard_domain.ledger.values import quoted

# Bytes 18 and 19 of the header of a database in WAL mode.
_WAL_VERSIONS = b"\x02\x02"


class Searchable(NamedTuple):
    artifact: Artifact
    searched: str


@dataclass(frozen=True)
class Entry:
    """A record of the file, and the row that it came from."""

    where: str
    record: Session | Unit | Observation | UnitEvent | Searchable | Bookmark | RequestRecord


@dataclass(frozen=True)
class SourceRow:
    where: str
    columns: sqlite3.Row

    def __getitem__(self, column: str) -> Any:
        return self.columns[column]

    def json(self, column: str) -> Any:
        if not isinstance(self[column], str):
            raise Invalid(f"{column}: must be JSON text")
        try:
            return read_json(self[column])
        except Invalid as error:
            raise Invalid(f"{column}: {error.detail}") from None

    def json_object(self, column: str) -> dict[str, Any]:
        if not isinstance(value := self.json(column), dict):
            raise Invalid(f"{column}: must be a JSON object")
        return value


class Source:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._tables = {
            name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        }

    def has(self, table: str) -> bool:
        return table in self._tables

    def rows(self, table: str, columns: str, order: str = "rowid") -> Iterator[SourceRow]:
        """A row is named by its rowid and its first column."""
        for row in self._connection.execute(f"SELECT {columns}, rowid FROM {table} ORDER BY {order}"):
            yield SourceRow(f"{table} row {row[-1]} ({row.keys()[0]} {quoted(row[0])})", row)


@contextmanager
def open_source(path: Path) -> Iterator[Source]:
    """One snapshot of the file, with whatever its write-ahead log holds."""
    try:
        with closing(sqlite3.connect(_read_only(path.resolve()), uri=True)) as connection:
            connection.row_factory = sqlite3.Row
            # Bytes that are not UTF-8 become lone surrogates, which are then refused with their row.
            connection.text_factory = lambda raw: raw.decode(errors="surrogateescape")
            connection.execute("BEGIN")
            yield Source(connection)
    except (sqlite3.Error, OSError) as error:
        raise Invalid(f"{path} cannot be read as a Trestle database: {error}") from None


@contextmanager
def blaming(where: str) -> Iterator[None]:
    """Put the row's name before any refusal."""
    try:
        yield
    except ValidationError as error:
        raise Invalid(f"{where}: {Invalid.from_validation(error)}") from None
    except (Invalid, ValueError) as error:
        raise Invalid(f"{where}: {error}") from None
    except Conflict as error:
        raise Conflict(f"{where}: {error}") from None


def _read_only(path: Path) -> str:
    """Even a reader makes log files beside a database in WAL mode. With no log, no program has it open."""
    with path.open("rb") as file:
        at_rest = file.read(20)[18:] == _WAL_VERSIONS and not Path(f"{path}-wal").exists()
    return f"{path.as_uri()}?{'immutable=1' if at_rest else 'mode=ro'}"
