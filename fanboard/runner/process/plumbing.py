"""Running the runner's own tools. A thread waits for each, which costs half of what asyncio's way does."""

import asyncio
import signal
import socket
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from fanboard.concurrency import uninterrupted
from fanboard.runner.process.keeper import send_signal

_GRACE_SECONDS = 3
# Threads start only when needed, and a slow fetch must not hold up the rest.
_WAITERS = ThreadPoolExecutor(1024, "plumbing")


async def run_plumbing(
    arguments: Sequence[str], folder: Path, environment: Mapping[str, str], given: bytes, seconds: float
) -> subprocess.CompletedProcess[bytes]:
    process = _started(arguments, folder, environment, has_input=bool(given))
    said = asyncio.get_running_loop().run_in_executor(_WAITERS, process.communicate, given)
    try:
        in_time, _ = await asyncio.wait([said], timeout=seconds)
    finally:
        if not said.done():
            await uninterrupted(_see_out(process.pid, said))
    if not in_time:
        late = f"It did not end within {seconds:g} s.".encode()
        return subprocess.CompletedProcess(arguments, -signal.SIGTERM, b"", late)
    return subprocess.CompletedProcess(arguments, process.returncode, *said.result())


@contextmanager
def answering(
    arguments: Sequence[str],
    folder: Path,
    environment: Mapping[str, str],
    line: socket.socket,
    errors: IO[bytes],
) -> Iterator[None]:
    """A tool that keeps running, with `line` as its input and output. It is killed at the end."""
    with subprocess.Popen(
        arguments,
        stdin=line.fileno(),
        stdout=line.fileno(),
        stderr=errors,
        cwd=folder,
        env=environment,
        start_new_session=True,
    ) as process:
        try:
            yield
        finally:
            send_signal(-process.pid, signal.SIGKILL)


def _started(
    arguments: Sequence[str], folder: Path, environment: Mapping[str, str], *, has_input: bool
) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        arguments,
        stdin=subprocess.PIPE if has_input else subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        cwd=folder,
        env=environment,
        start_new_session=True,  # Out of the reach of Ctrl-C.
    )


async def _see_out(group: int, said: asyncio.Future[tuple[bytes, bytes]]) -> None:
    """A git that is killed leaves locks, so it gets time to end."""
    for number in signal.SIGTERM, signal.SIGKILL:
        if not (await asyncio.wait([said], timeout=_GRACE_SECONDS))[0]:
            send_signal(-group, number)
