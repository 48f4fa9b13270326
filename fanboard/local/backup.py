"""Backups, in pg_dump's custom format. PostgreSQL holds all state, so nothing else needs one."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Self

from psycopg.conninfo import make_conninfo

from fanboard.home import home
from fanboard.local import discovery, encryption_key
from fanboard.local.files import write_private
from fanboard.local.occupancy import occupying
from fanboard.local.postgres import Postgres
from fanboard.local.programs import programs_of
from fanboard.local.state import State
from fanboard.local.supervisor import Supervisor
from fanboard_domain.errors import Conflict, Invalid, NotFound, Unavailable
from fanboard_domain.settings import Settings
from store.db.engine import connect, is_pooled, transact
from store.db.schema import current_revision
from store.tenants import models

# The backup then fits any role on any server.
_PORTABLE = ("--no-owner", "--no-privileges", "--no-comments")
_SIGNATURE = b"PGDMP"


def key_file_of(backup: Path) -> Path:
    return backup.with_name(f"{backup.name}.key")


def back_up(file: Path) -> Path | None:
    """Write one consistent snapshot while the service goes on. `file` is replaced only by a whole backup.

    If the backup needs the home's own encryption key, that goes into a second file, which is returned.
    """
    with _database(create=False) as database:
        if database.is_empty:
            raise NotFound("This database holds no Fanboard data, so there is nothing to back up.")
        with tempfile.TemporaryDirectory(dir=file.parent, prefix=".backup-") as folder:
            draft = Path(folder, "draft")
            draft.touch(mode=0o600)
            database.run("pg_dump", "--format=custom", f"--file={draft}")
            draft.replace(file)
        keys = encryption_key.find(home())
        if not (keys and encryption_key.is_kept_in_home() and database.has_encrypted_secrets()):
            return None
        write_private(key_file_of(file), keys.get_secret_value())
        return key_file_of(file)


def restore(file: Path) -> None:
    """Load a backup in one transaction, and only into an empty database, so that nothing can be lost."""
    with file.open("rb", buffering=0) as backup:
        if backup.read(len(_SIGNATURE)) != _SIGNATURE:
            raise Invalid(f"{file} is not a backup made by `fanboard backup` or `pg_dump --format=custom`.")
        backup.seek(0)
        with _database(create=True) as database:
            if not database.is_empty:
                raise Conflict(
                    "This database already holds Fanboard's tables, and a restore never overwrites. "
                    "Set FANBOARD_HOME to a new folder, or FANBOARD_DATABASE_URL to an empty database."
                )
            database.run("pg_restore", "--single-transaction", stdin=backup)
    if encryption_key.is_kept_in_home() and key_file_of(file).exists():
        encryption_key.add(home(), key_file_of(file).read_text(encoding="utf-8-sig").strip())


@dataclass(frozen=True)
class _Database:
    url: str
    login: dict[str, Any]
    major: int
    is_empty: bool

    @classmethod
    def at(cls, url: str) -> Self:
        engine = connect(url)
        try:
            if is_pooled(engine):
                raise Invalid(
                    "FANBOARD_DATABASE_URL leads to a pooler, whose shared connections would keep the "
                    "settings that a backup or restore makes. Point it at PostgreSQL itself."
                )
            revision = transact(engine, current_revision)
        finally:
            engine.dispose()
        login = engine.url.translate_connect_args(username="user", database="dbname") | dict(engine.url.query)
        assert engine.dialect.server_version_info
        return cls(url, login, int(engine.dialect.server_version_info[0]), is_empty=revision is None)

    def has_encrypted_secrets(self) -> bool:
        engine = connect(self.url)
        try:
            return transact(engine, models.has_encrypted_secrets)
        finally:
            engine.dispose()

    def run(self, program: str, *arguments: str, stdin: BinaryIO | None = None) -> None:
        """Use the server's own major version: older programs refuse it, and newer ones' SQL may not load."""
        login = dict(self.login)
        # In the environment, because anyone can read a command line.
        secret = {"PGPASSWORD": login.pop("password")} if "password" in login else {}
        command = [_find(program, self.major), *arguments, *_PORTABLE]
        done = subprocess.run(
            [*command, "--no-password", f"--dbname={make_conninfo(**login)}"],
            env={**os.environ, **secret},
            stdin=stdin,
            stderr=subprocess.PIPE,
            text=True,
        )
        if done.returncode:
            raise Unavailable(f"{program} failed, and nothing was changed: {done.stderr.strip()}")


def _find(program: str, major: int) -> str:
    """The machine's own, if one is of this major version. Debian keeps each version off the path."""
    for folder in [*os.get_exec_path(), f"/usr/lib/postgresql/{major}/bin"]:
        if (found := shutil.which(program, path=folder)) and _major_of(found) == major:
            return found
    advice = f"Or install PostgreSQL {major}'s client programs, so that its {program} is on the PATH."
    return str(programs_of("postgresql", major, otherwise=advice) / program)


def _major_of(program: str) -> int | None:
    try:
        said = subprocess.run([program, "--version"], stdin=subprocess.DEVNULL, capture_output=True).stdout
    except OSError:
        return None
    version = re.search(rb"\(PostgreSQL\) (\d+)", said)
    return int(version[1]) if version else None


@contextmanager
def _database(*, create: bool) -> Iterator[_Database]:
    """The configured database, else the running stack's, else the home's own, started for the occasion."""
    folder = home()
    state = State.read(folder)
    if Settings.read(os.environ).database_url or (state and state.supervisor.alive):
        yield _Database.at(discovery.database_url())
        return
    if not (create or Postgres.exists_in(folder)):
        raise NotFound(f"FANBOARD_DATABASE_URL is not set, and there is no local database in {folder}.")
    with occupying(folder):
        supervisor, postgres = Supervisor(folder, say=print), Postgres(folder)
        try:
            supervisor.start(postgres)
            postgres.wait_until_ready()
            yield _Database.at(postgres.url)
        finally:
            supervisor.stop()
