"""Running a program with a time limit, bounded output and no credentials."""

import asyncio
import os
import re
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from fanboard.harness.agent.history import storable
from fanboard.harness.agent.tools.tool import MAX_OUTPUT_CHARS

_PRIVATE = re.compile(
    r"^(FANBOARD|SUROGATES|LITELLM|AWS|AZURE)_|KEY(S|_|$)|TOKEN(_|$)|SECRET|PASSW|CREDENTIAL", re.IGNORECASE
)
_GIT_SETTING = re.compile(r"GIT_CONFIG_(COUNT|(KEY|VALUE)_\d+)")
_PRIVATE_GIT_KEY = re.compile(r"extraheader$|^credential\b.*\.helper$|token|secret|pass(w|$)", re.IGNORECASE)
_URL_WITH_LOGIN = re.compile(r"https?://[^/\s]*@", re.IGNORECASE)
_HALF = MAX_OUTPUT_CHARS // 2


@dataclass(frozen=True, slots=True)
class CommandResult:
    """`status` is None if time ran out."""

    output: str
    status: int | None


def without_credentials(environment: Mapping[str, str]) -> dict[str, str]:
    kept = {
        name: value
        for name, value in environment.items()
        if not (_PRIVATE.search(name) or _GIT_SETTING.fullmatch(name))
    }
    return kept | _git_settings(environment)


def _git_settings(environment: Mapping[str, str]) -> dict[str, str]:
    """Git refuses to run if its numbered settings have a gap, so those that stay are numbered afresh."""
    count, kept = environment.get("GIT_CONFIG_COUNT", "").strip(), dict[str, str]()
    for number in range(min(int(count), len(environment)) if count.isdecimal() else 0):
        key, value = (environment.get(f"GIT_CONFIG_{part}_{number}", "") for part in ("KEY", "VALUE"))
        if key and not (_PRIVATE_GIT_KEY.search(key) or _URL_WITH_LOGIN.search(f"{key} {value}")):
            place = len(kept) // 2
            kept |= {f"GIT_CONFIG_KEY_{place}": key, f"GIT_CONFIG_VALUE_{place}": value}
    return kept | {"GIT_CONFIG_COUNT": str(len(kept) // 2)} if kept else {}


class _HeadAndTail(asyncio.Protocol):
    def __init__(self) -> None:
        self.ended = asyncio.Event()
        self._head, self._tail, self._size = b"", b"", 0

    def data_received(self, data: bytes) -> None:
        room = _HALF - len(self._head)
        self._head += data[:room]
        self._tail = (self._tail + data[room:])[-_HALF:]
        self._size += len(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self.ended.set()

    def __str__(self) -> str:
        lost = self._size - len(self._head) - len(self._tail)
        gap = b"\n[... %d bytes left out ...]\n" % lost if lost else b""
        return storable((self._head + gap + self._tail).decode(errors="replace"))


async def run(command: Sequence[str], folder: Path, seconds: float) -> CommandResult:
    """Its whole process group ends with it, so nothing is left running in the background.

    The pipe is not the subprocess's own, or waiting for it would mean waiting for all who inherited that.
    """
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as source, os.fdopen(writing, "wb") as sink:
        pipe, output = await asyncio.get_running_loop().connect_read_pipe(_HeadAndTail, source)
        try:
            process = await asyncio.create_subprocess_exec(
                *command,
                cwd=folder,
                env=without_credentials(os.environ),
                stdin=asyncio.subprocess.DEVNULL,
                stdout=sink,
                stderr=sink,
                start_new_session=True,
            )
            sink.close()
            status = await _finish(process, seconds)
            with suppress(TimeoutError):
                async with asyncio.timeout(2):
                    await output.ended.wait()
        finally:
            pipe.close()
    return CommandResult(str(output), status)


async def _finish(process: asyncio.subprocess.Process, seconds: float) -> int | None:
    try:
        async with asyncio.timeout(seconds):
            return await process.wait()
    except TimeoutError:
        return None
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.wait()
