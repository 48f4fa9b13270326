"""What a running stack has written down about itself, in `stack.json`."""

from pathlib import Path
from typing import Self

import psutil
from pydantic import BaseModel

from fanboard.local.files import write_private

# The system derives start times from its boot time, which moves a little when the clock is set.
_CLOCK_SLACK_SECONDS = 2


class Process(BaseModel):
    """Ids are used again, so a process is known by its id together with its start time."""

    name: str
    pid: int
    started: float

    @classmethod
    def of(cls, name: str, pid: int) -> Self:
        return cls(name=name, pid=pid, started=psutil.Process(pid).create_time())

    @property
    def alive(self) -> bool:
        try:
            process = psutil.Process(self.pid)
            same = abs(process.create_time() - self.started) <= _CLOCK_SLACK_SECONDS
            return same and process.status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            return False


class State(BaseModel):
    home: Path
    supervisor: Process
    children: list[Process] = []
    database_url: str | None = None
    redis_url: str | None = None

    @classmethod
    def read(cls, home: Path) -> Self | None:
        """None also in a copy of a home, whose record is of processes that are not its own."""
        try:
            state = cls.model_validate_json((home / "stack.json").read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            return None
        return state if state.home == home.resolve() else None

    def write(self) -> None:
        write_private(self.home / "stack.json", self.model_dump_json())

    @staticmethod
    def erase(home: Path) -> None:
        (home / "stack.json").unlink(missing_ok=True)
