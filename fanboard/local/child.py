"""One process of the stack, with its log."""

import contextlib
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import psutil

from fanboard_domain.errors import Unavailable

STOP_SECONDS = 30
START_SECONDS = 300
LOG_BYTES = 20 * 2**20
_TAIL_LINES = 20


class Child:
    """A process that can be started again after it ends. Its output is appended to `log`."""

    stop_signal = signal.SIGTERM

    def __init__(
        self, name: str, command: Sequence[str | Path], log: Path, env: Mapping[str, str] | None = None
    ) -> None:
        self.name = name
        self.log = log
        self._command = command
        self._env = env
        self._process: subprocess.Popen[bytes] | None = None
        self._log_start = 0

    @property
    def pid(self) -> int | None:
        """None unless the process is running."""
        return self._process.pid if self._process and self._process.poll() is None else None

    @property
    def exit_code(self) -> int | None:
        """None until the process has ended, and negative if a signal ended it."""
        return self._process.poll() if self._process else None

    def spawn(self) -> None:
        """Start the process and return at once."""
        self._spawn(self._command)

    def stop(self) -> None:
        """Let the process finish its work, and kill it if that takes too long."""
        if self._process is None:
            return
        try:
            self._process.send_signal(self.stop_signal)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(STOP_SECONDS)
        finally:
            self.kill()

    def kill(self) -> None:
        if self._process and self.pid:
            kill_tree(self._process.pid)
            self._process.wait()

    def output(self) -> str:
        """What the process has written since it was last started."""
        with self.log.open("rb") as log:
            log.seek(self._log_start)
            return log.read().decode(errors="replace")

    def rotate_log(self) -> None:
        """Move a full log's content to `NAME.log.1`. The process goes on appending to the emptied file."""
        with contextlib.suppress(OSError):  # A deleted log or a full disk is no reason to stop the stack.
            if self.log.stat().st_size > LOG_BYTES:
                shutil.copyfile(self.log, f"{self.log}.1")
                os.truncate(self.log, 0)
                self._log_start = 0

    def failure(self, what: str) -> Unavailable:
        tail = "\n".join(f"  {line}" for line in self.output().splitlines()[-_TAIL_LINES:])
        return Unavailable(f"{self.name} {what}:\n{tail}\nIts whole log is {self.log}.")

    def _spawn(self, command: Sequence[str | Path], **options: Any) -> None:
        self.log.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self.log.open("ab") as log:
            self._log_start = log.tell()
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=self._env,
                # Ctrl-C reaches only the parent, which then stops its children in the right order.
                start_new_session=True,
                **options,
            )


class Server(Child):
    """PostgreSQL or Redis. Both announce in the same words that they are up."""

    url: str

    def start(self) -> None:
        """Start the server, always on the same port, and return when it takes connections."""
        self.spawn()
        self.wait_until_ready()

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while "ready to accept connections" not in self.output().lower():
            if self.pid is None or time.monotonic() > deadline:
                raise self.failure("did not start")
            time.sleep(0.01)


def kill_tree(pid: int) -> None:
    """Kill a process and its descendants, and return when they have ended.

    A process group would miss PostgreSQL's, which each have their own.
    """
    try:
        root = psutil.Process(pid)
        family = [root, *root.children(recursive=True)]
    except psutil.NoSuchProcess:
        return
    for process in family:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
    deadline = time.monotonic() + STOP_SECONDS
    for process in family:
        # Where nobody collects orphans, as in many containers, they stay zombies for ever.
        with contextlib.suppress(psutil.NoSuchProcess):
            while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                time.sleep(0.005)
