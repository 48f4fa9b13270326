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
    supervisor: Process
    children: list[Process] = []
    """In the order in which they were first started."""
    database_url: str | None = None
    redis_url: str | None = None

    @classmethod
    def read(cls, home: Path) -> Self | None:
        try:
            return cls.model_validate_json((home / "stack.json").read_bytes())
        except FileNotFoundError:
            return None

    def write(self, home: Path) -> None:
        write_private(home / "stack.json", self.model_dump_json())

    @staticmethod
    def erase(home: Path) -> None:
        (home / "stack.json").unlink(missing_ok=True)
