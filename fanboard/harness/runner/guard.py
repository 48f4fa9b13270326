"""A process that outlives a killed runner just long enough to kill its programs and remove their files.

It is run by path, and imports only the standard library.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Self


class Guard:
    """The runner's end of a pipe. The system closes it however the runner ends."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="fanboard-runner-"))
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", __file__, self.folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )

    def watch(self, group: int) -> None:
        self._send(group)

    def forget(self, group: int) -> None:
        self._send(-group)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate()

    def _send(self, number: int) -> None:
        assert self._process.stdin is not None
        with suppress(BrokenPipeError):  # The work goes on without a guard that someone killed.
            self._process.stdin.write(b"%d\n" % number)


def signal_group(group: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):  # macOS gives the latter for a group of zombies.
        os.killpg(group, number)


def _stand_guard(folder: str) -> None:
    groups: set[int] = set()
    for number in map(int, sys.stdin):
        if number > 0:
            groups.add(number)
        else:
            groups.discard(-number)
    for group in groups:
        signal_group(group, signal.SIGKILL)
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _stand_guard(sys.argv[1])
