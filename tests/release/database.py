"""A release's database as SQL, and bringing it back as if the release had stopped a moment ago."""

import json
import re
import subprocess
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from pathlib import Path

import psycopg

from tests.stack import ROOT

FORMATS = Path(__file__).parent / "formats"
# Stands for the address of the tenant's own model, and of its webhook.
MODEL_URL = "http://model.invalid/v1"

_TIME = re.compile(r"(\d{4}-\d\d-\d\d)([T ])(\d\d:\d\d:\d\d)")
_COLUMNS = """
    SELECT table_name::text, array_agg(column_name::text ORDER BY ordinal_position)
    FROM information_schema.columns
    WHERE table_schema = 'public' AND table_name <> 'fanboard_schema' GROUP BY 1
"""


def formats():
    """The folder of each, oldest first."""
    return sorted(FORMATS.iterdir(), key=lambda folder: int(folder.name))


def read(folder):
    return json.loads((folder / "data.json").read_text())


def migrations():
    files = sorted(ROOT.glob("store/migrations/versions/[0-9]*.py"))
    return {file.name: sha256(file.read_bytes()).hexdigest() for file in files}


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


def rows(url, table, columns):
    """As text, in just those columns. The table and each column may be any SQL."""
    with psycopg.connect(url) as connection:
        return {row for (row,) in connection.execute(f"SELECT ROW({', '.join(columns)})::text FROM {table}")}
