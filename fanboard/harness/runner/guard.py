"""A process that outlives a killed runner just long enough to kill its programs and remove their files.

It is run by path, and imports only the standard library.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import Self


class Guard:
    """The runner's end of a pipe. The system closes it however the runner ends."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="fanboard-runner-")).resolve()
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", __file__, self.folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )

    @contextmanager
    def watching(self, what: int | str) -> Iterator[None]:
        """A process group to kill, or a folder to remove, if the runner dies within the block."""
        self._send([True, what])
        try:
            yield
        finally:
            self._send([False, what])

    def remove_at_end(self, folder: Path) -> None:
        self._send([True, str(folder)])

    @asynccontextmanager
    async def scratch(self) -> AsyncIterator[Path]:
        """A folder for the length of the block. It may grow large, so a thread removes it."""
        import asyncio  # Not at the top, which the guard's own process runs too.

        folder = tempfile.TemporaryDirectory(dir=self.folder, ignore_cleanup_errors=True)
        try:
            yield Path(folder.name)
        finally:
            await asyncio.to_thread(folder.cleanup)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate()

    def _send(self, message: object) -> None:
        assert self._process.stdin is not None
        with suppress(BrokenPipeError):  # The work goes on without a guard that someone killed.
            self._process.stdin.write(json.dumps(message).encode() + b"\n")


def signal_group(group: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):  # macOS gives the latter for a group of zombies.
        os.killpg(group, number)


def _stand_guard(own_folder: str) -> None:
    watched: set[int | str] = {own_folder}
    for begins, what in map(json.loads, sys.stdin):
        (watched.add if begins else watched.discard)(what)
    for group in (what for what in watched if isinstance(what, int)):
        signal_group(group, signal.SIGKILL)
    for folder in (what for what in watched if isinstance(what, str)):
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _stand_guard(sys.argv[1])
