"""A private PostgreSQL, durable and reachable only on loopback with its generated password."""

import secrets
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from fanboard.local.account import access_to, hand_over
from fanboard.local.child import Server
from fanboard.local.files import write_private
from fanboard.local.ports import HOST, free_port
from fanboard.local.programs import programs_of
from fanboard_domain.errors import Unavailable

PACKAGE = ("postgresql", 18)

_NAME = "fanboard"
# In the C locale pg_trgm makes no trigrams of non-ASCII text.
_CTYPE = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
# Nothing is inherited, so the user's PG* variables cannot redirect it. macOS needs a valid LC_ALL.
_ENVIRONMENT = {"LC_ALL": "C", "TZ": "UTC"}
_SETTINGS = {
    "listen_addresses": HOST,
    "unix_socket_directories": "",
    "shared_buffers": "64MB",
    "jit": "off",
    # An ERROR can quote a statement or a row, so only LOG, FATAL and PANIC are written, with no detail.
    "log_min_messages": "log",
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
}


class Postgres(Server):
    """Keeps its data in `folder/postgres`, made on first use, and its log in `folder/logs`.

    Unless `durable`, it never waits for the disk. Its data then survives a kill, but not a power cut.
    """

    stop_signal = signal.SIGINT  # SIGTERM would wait for every client to leave.

    def __init__(self, folder: Path, *, durable: bool = True) -> None:
        self._fsync = f"--fsync={'on' if durable else 'off'}"
        self._programs = programs_of(*PACKAGE)
        self._folder = folder / "postgres"
        if not self.exists_in(folder):
            self._initialise(durable)
        self._password = (self._folder / "password").read_text()
        self.port = free_port()
        self.url = self._url_of(_NAME)
        settings = [f"--{name}={value}" for name, value in {**_SETTINGS, "port": self.port}.items()]
        command = [str(self._programs / "postgres"), self._fsync, *settings]
        super().__init__("postgres", command, folder / "logs" / "postgres.log", _ENVIRONMENT)

    @staticmethod
    def exists_in(folder: Path) -> bool:
        return (folder / "postgres" / "data").exists()

    def spawn(self) -> None:
        self._drop_stale_lock()
        with access_to(self._folder) as (folder, options):
            self._spawn([*self._command, "-D", folder / "data"], **options)

    def new_database(self) -> str:
        """Make another, empty database on the running server, and give its URL."""
        name = f"{_NAME}_{secrets.token_hex(6)}"
        login = ["--host", HOST, "--port", str(self.port), "--username", _NAME]
        self._run("createdb", *login, name, env={"PGPASSWORD": self._password})
        return self._url_of(name)

    def _drop_stale_lock(self) -> None:
        """PostgreSQL takes any process with its last id, even a zombie, for a server that still runs."""
        lock = self._folder / "data" / "postmaster.pid"
        with suppress(FileNotFoundError, ValueError, psutil.Error):
            holder = psutil.Process(int(lock.read_text().partition("\n")[0]))
            if holder.name() != "postgres" or holder.status() == psutil.STATUS_ZOMBIE:
                lock.unlink()

    def _url_of(self, database: str) -> str:
        return f"postgresql://{_NAME}:{self._password}@{HOST}:{self.port}/{database}"

    def _initialise(self, durable: bool) -> None:
        """Build the cluster aside and rename it, so that `data` is either whole or absent."""
        shutil.rmtree(self._folder / "draft", ignore_errors=True)
        self._folder.mkdir(mode=0o700, exist_ok=True)
        write_private(self._folder / "password", secrets.token_hex(24))
        hand_over(self._folder / "password")
        hand_over(self._folder)
        with access_to(self._folder) as (folder, options):
            login = [f"--username={_NAME}", f"--pwfile={folder / 'password'}", "--auth=scram-sha-256"]
            locale = ["--encoding=UTF8", "--locale=C", f"--lc-ctype={_CTYPE}"]
            draft = ["-D", str(folder / "draft")]
            self._run("initdb", *draft, *login, *locale, *([] if durable else ["--no-sync"]), **options)
            alone = ["--single", self._fsync, *draft, "postgres"]
            self._run("postgres", *alone, input=f"CREATE DATABASE {_NAME}", **options)
        (self._folder / "draft").rename(self._folder / "data")

    def _run(self, program: str, *arguments: str, **options: Any) -> None:
        options.setdefault("env", _ENVIRONMENT)
        done = subprocess.run(
            [self._programs / program, *arguments], capture_output=True, text=True, **options
        )
        if done.returncode:
            raise Unavailable(f"PostgreSQL's {program} failed: {done.stderr.strip()}")
