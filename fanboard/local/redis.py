"""A private Redis. It stores nothing on disk, since PostgreSQL holds the truth."""

import secrets
from pathlib import Path

from fanboard.local.child import Server
from fanboard.local.files import write_private
from fanboard.local.ports import HOST, free_port
from fanboard.local.programs import programs_of

PACKAGE = ("redis-server", 8)

_CONFIGURATION = """\
bind {host}
port {port}
requirepass {password}
save ""
appendonly no
locale-collate C
"""


class Redis(Server):
    """Keeps its configuration in `folder`, and its log in `folder/logs`."""

    def __init__(self, folder: Path) -> None:
        self.port = free_port()
        password = secrets.token_hex(24)
        self.url = f"redis://:{password}@{HOST}:{self.port}/0"
        # In a file, because anyone can read a command line.
        configuration = folder / "redis.conf"
        write_private(configuration, _CONFIGURATION.format(host=HOST, port=self.port, password=password))
        command = [programs_of(*PACKAGE) / "redis-server", configuration]
        super().__init__("redis", command, folder / "logs" / "redis.log")

    def spawn(self) -> None:
        # Redis would load a dump.rdb that it found in the user's current folder.
        self._spawn(self._command, cwd=self.log.parents[1])
