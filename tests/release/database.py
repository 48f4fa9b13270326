"""A release's database as SQL, and bringing it back as if the release had stopped a moment ago."""

import re
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psycopg
from psycopg import sql

# Stands for the address of the tenant's own model.
MODEL_URL = "http://model.invalid/v1"

_TIME = re.compile(r"(\d{4}-\d\d-\d\d)([T ])(\d\d:\d\d:\d\d)")
_COLUMNS = """
    SELECT table_name::text, array_agg(column_name::text ORDER BY ordinal_position)
    FROM information_schema.columns
    WHERE table_schema = 'public' AND table_name <> 'fanboard_schema' GROUP BY 1
"""


def dump(url):
    with psycopg.connect(url) as connection:
        [programs] = connection.execute("SELECT setting FROM pg_config WHERE name = 'BINDIR'").fetchone()
    command = [Path(programs, "pg_dump"), "--no-owner", "--inserts", "--rows-per-insert=1000", url]
    lines = subprocess.check_output(command, text=True).splitlines(keepends=True)
    return "".join(line for line in lines if not line.startswith(("--", "\\", "\n")))


def restore(url, script):
    with psycopg.connect(url) as connection:
        connection.execute(script)


def brought_forward(text, recorded_at, now):
    """Move the recording's own times on, or its claims and leases would long have lapsed."""
    elapsed = timedelta(seconds=int((now - recorded_at).total_seconds()))

    def move(found):
        time = datetime.fromisoformat(found[0]).replace(tzinfo=UTC)
        is_its_own = abs(time - recorded_at) < timedelta(days=1)
        return (time + elapsed).strftime(f"%Y-%m-%d{found[2]}%H:%M:%S") if is_its_own else found[0]

    return _TIME.sub(move, text)


def columns(url):
    with psycopg.connect(url) as connection:
        return dict(connection.execute(_COLUMNS).fetchall())


def rows(url, columns_by_table):
    """Each table's rows, as text, in just those columns."""
    with psycopg.connect(url) as connection:
        found = {}
        for table, names in columns_by_table.items():
            listed = sql.SQL(", ").join(map(sql.Identifier, names))
            query = sql.SQL("SELECT ROW({})::text FROM {}").format(listed, sql.Identifier(table))
            found[table] = {row for (row,) in connection.execute(query)}
        return found
