"""One run of a user's command, in a process group of its own and within a time limit."""

import asyncio
import codecs
import os
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from fanboard.harness.runner.guard import Guard, signal_group

# How much of each stream is kept to be read, and how much of that goes into a summary or a reason.
_KEPT_CHARS = 256 * 1024
TAIL_CHARS = 16_000
_STOP_SECONDS = 5
_DRAIN_SECONDS = 1


@dataclass(frozen=True, slots=True)
class Launch:
    arguments: Sequence[str]
    folder: Path
    environment: Mapping[str, str]
    seconds: float | None
    standard_input: Path | None = None
    one_stream: bool = False


@dataclass(frozen=True, slots=True)
class ProgramRun:
    """`status` is negative for a signal, and None if it gave none. `how` ends a sentence about it."""

    status: int | None
    how: str
    output: str = ""
    errors: str = ""

    def reason(self, chars: int = TAIL_CHARS) -> str:
        """Both streams, since either may hold the cause and the other only a warning."""
        streams = {"Standard output": self.output.strip(), "Standard error": self.errors.strip()}
        said = [f"{name}:\n{tail(text, chars // 2)}" for name, text in streams.items() if text]
        return "\n".join([f"The program {self.how}.", *said])


def tail(text: str, chars: int = TAIL_CHARS) -> str:
    return f"…{text[-chars:]}" if len(text) > chars else text


class _Watcher(asyncio.SubprocessProtocol):
    """It tells the exit from the pipes' closing, which a child left in the background puts off."""

    def __init__(self, on_output: Callable[[str], None] | None) -> None:
        self.streams = {1: "", 2: ""}
        self.exited, self.drained = asyncio.Future[None](), asyncio.Future[None]()
        self._decoders = {fd: codecs.getincrementaldecoder("utf-8")("replace") for fd in self.streams}
        self._on_output = on_output

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        text = self._decoders[fd].decode(data).replace("\0", "\N{REPLACEMENT CHARACTER}")
        self.streams[fd] = (self.streams[fd] + text)[-_KEPT_CHARS:]
        if self._on_output:
            self._on_output(text)

    def process_exited(self) -> None:
        self.exited.set_result(None)

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set_result(None)


async def run_program(
    launch: Launch, guard: Guard, on_output: Callable[[str], None] | None = None
) -> ProgramRun:
    """However it ends, by a cancellation too, nothing of the process group is left."""
    try:
        with (launch.standard_input or Path(os.devnull)).open("rb") as source:
            process, watcher = await asyncio.get_running_loop().subprocess_exec(
                lambda: _Watcher(on_output),
                *launch.arguments,
                stdin=source,
                stderr=subprocess.STDOUT if launch.one_stream else subprocess.PIPE,
                cwd=launch.folder,
                env={**launch.environment, "PWD": str(launch.folder)},
                start_new_session=True,
            )
    except OSError as error:
        return ProgramRun(None, f"could not be started: {error}")
    with guard.watching(process.get_pid()):
        try:
            await asyncio.wait([watcher.exited], timeout=launch.seconds)
            status = process.get_returncode()
        finally:
            await _end_group(process, watcher)
    if status is None:
        how = f"was stopped at its time limit, {launch.seconds:g} s"
    else:
        how = f"exited with status {status}" if status >= 0 else f"was ended by signal {-status}"
    return ProgramRun(status, how, watcher.streams[1], watcher.streams[2])


async def _end_group(process: asyncio.SubprocessTransport, watcher: _Watcher) -> None:
    try:
        signal_group(process.get_pid(), signal.SIGTERM)
        await asyncio.wait(
            [watcher.drained], timeout=_DRAIN_SECONDS if watcher.exited.done() else _STOP_SECONDS
        )
    finally:
        signal_group(process.get_pid(), signal.SIGKILL)
        await asyncio.wait([watcher.exited])
        process.close()
