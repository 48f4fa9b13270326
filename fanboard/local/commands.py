"""Fanboard's own commands, run as processes so that the supervisor need not import them."""

import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from fanboard.local.child import Child
from fanboard_domain.errors import Unavailable

# With -P, a `tasks.py` or `store.py` in the current folder cannot shadow ours.
FANBOARD = (sys.executable, "-P", "-m", "fanboard")


@dataclass(frozen=True)
class Launcher:
    logs: Path
    env: Mapping[str, str]

    def child(self, command: str, *arguments: str, name: str | None = None) -> Child:
        name = name or command
        return Child(name, [*FANBOARD, command, *arguments], self.logs / f"{name}.log", self.env)

    def run(self, name: str, *arguments: str) -> str:
        """Run a command to its end, and give what it printed."""
        done = subprocess.run(
            [*FANBOARD, name, *arguments],
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            start_new_session=True,
        )
        if done.returncode:
            raise Unavailable(f"`fanboard {name}` failed:\n{done.stderr.strip()}")
        return done.stdout
