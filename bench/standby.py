"""A PostgreSQL primary and its synchronous standby."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psycopg

from bench.stack import eventually
from fanboard.local.account import access_to, hand_over
from fanboard.local.ports import HOST
from fanboard.local.postgres import Postgres

# A standby copies these. So once it is promoted, it too confirms no commit until it has a standby.
_SETTINGS = {
    "synchronous_standby_names": "*",
    "wal_retrieve_retry_interval": "100ms",
    "wal_keep_size": "256MB",
}


class Node(Postgres):
    """With a `primary`, it has that one's password, and no data until it follows it."""

    def __init__(self, folder: Path, primary: "Node | None" = None) -> None:
        folder.mkdir()
        if primary:
            (folder / "postgres" / "data").mkdir(parents=True)
            shutil.copy(primary._folder / "password", folder / "postgres")
            hand_over(folder / "postgres")
        super().__init__(folder, durable=False)

    def ask(self, statement: str) -> None:
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(statement.encode())

    def follow(self, primary: "Node") -> None:
        """It must be stopped. What it had is thrown away."""
        shutil.rmtree(self._folder / "data")
        source = [f"--host={HOST}", f"--port={primary.port}", "--username=fanboard"]
        quickly = ["--checkpoint=fast", "--no-sync", "--no-manifest"]
        with access_to(self._folder) as (folder, options):
            copy = ["--write-recovery-conf", f"--pgdata={folder / 'data'}"]
            self._run(
                "pg_basebackup", *source, *quickly, *copy, env={"PGPASSWORD": self._password}, **options
            )
        self.spawn()
        eventually(lambda: "started streaming WAL" in self.output(), 150)


class PostgresPair:
    def __init__(self, folder: Path) -> None:
        self.primary = Node(folder / "a")
        self.standby = Node(folder / "b", self.primary)

    def promote(self) -> None:
        """Once the primary is dead."""
        self.standby.ask("SELECT pg_promote()")
        self.primary, self.standby = self.standby, self.primary


@contextmanager
def own_postgres_pair() -> Iterator[PostgresPair]:
    with tempfile.TemporaryDirectory(prefix="fanboard-server-") as folder, ExitStack() as started:
        pair = PostgresPair(Path(folder))
        started.callback(pair.standby.stop)
        started.callback(pair.primary.stop)
        pair.primary.start()
        for name, value in _SETTINGS.items():
            pair.primary.ask(f"ALTER SYSTEM SET {name} = '{value}'")
        pair.primary.ask("SELECT pg_reload_conf()")
        pair.standby.follow(pair.primary)
        yield pair
