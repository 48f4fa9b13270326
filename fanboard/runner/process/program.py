"""One run of a program, within a time limit, with its output read as it comes."""

import asyncio
import codecs
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from fanboard.concurrency import uninterrupted
from fanboard.runner.process.keeper import STOP_SECONDS, descendants, send_signal

# How much of each stream is kept to be read, and how much of that goes into a summary or a reason.
_KEPT_CHARS = 256 * 1024
TAIL_CHARS = 16_000
# A longer line is passed on in parts.
_LINE_CHARS = 4_000_000
_KEEPER = [sys.executable, "-I", "-S", str(Path(__file__).with_name("keeper.py"))]
# The keeper needs five seconds, unless the program has stopped or killed it.
_KEEPER_SECONDS = 15
_USUAL_SIGNALS = {signal.SIGINT, signal.SIGABRT, signal.SIGKILL, signal.SIGSEGV, signal.SIGTERM}


@dataclass(frozen=True, slots=True)
class Program:
    """`variables` are added to what the sandbox lets it inherit. `seconds` is its time limit.

    `standard_input` is a file in its scratch folder.
    """

    arguments: Sequence[str]
    seconds: float | None
    variables: Mapping[str, str] = field(default_factory=dict)
    standard_input: Path | None = None
    one_stream: bool = False
    stop_signal: signal.Signals = signal.SIGTERM


@dataclass(frozen=True, slots=True)
class ProgramRun:
    """`status` is None if we stopped it, or it never started. `how` ends a sentence about it."""

    status: int | None
    how: str
    output: str = ""
    errors: str = ""

    def reason(self, chars: int = TAIL_CHARS) -> str:
        """Both streams, since either may hold the cause and the other only a warning."""
        streams = {"Standard output": self.output.strip(), "Standard error": self.errors.strip()}
        said = [f"{name}:\n{tail(text, chars // 2)}" for name, text in streams.items() if text]
        return "\n".join([f"The program {self.how}.", *said])


class Listener:
    """It hears a program's output in whole lines, before that is masked, and may have the program stopped."""

    def kept(self, lines: str) -> str:
        """What it hears of these lines, and what the run's output has of them."""
        return lines

    def hear(self, lines: str, *, is_error: bool) -> None:
        pass

    async def has_heard_enough(self) -> None:
        await asyncio.Event().wait()


def tail(text: str, chars: int = TAIL_CHARS) -> str:
    return f"…{text[-chars:]}" if len(text) > chars else text


async def run_program(
    program: Program, folder: Path, environment: Mapping[str, str], listener: Listener, *, is_sandboxed: bool
) -> ProgramRun:
    """However it ends, by a cancellation too, nothing that it started is alive on return.

    A sandbox sees to that itself, as it does if the runner dies. Any other program gets a keeper.
    A sandbox first asks on its standard input whether it may start, and then opens the program's own.
    """
    theirs, ours = socket.socketpair()
    keeper = [] if is_sandboxed else [*_KEEPER, str(theirs.fileno()), str(int(program.stop_signal))]
    with ours:
        try:
            with theirs, (program.standard_input or Path(os.devnull)).open("rb") as source:
                process, streams = await asyncio.get_running_loop().subprocess_exec(
                    lambda: _Streams(listener),
                    *(*keeper, *program.arguments),
                    stdin=theirs.fileno() if is_sandboxed else source,
                    stderr=subprocess.STDOUT if program.one_stream else subprocess.PIPE,
                    cwd=folder,
                    env=environment,
                    pass_fds=[theirs.fileno()] if keeper else [],
                    start_new_session=True,
                )
        except (OSError, ValueError) as error:
            return ProgramRun(None, f"could not be started: {error}")
        asyncio.get_running_loop().add_reader(ours, _let_start, ours)
        enough = asyncio.create_task(listener.has_heard_enough())
        try:
            ends = [streams.exited, enough]
            ended, _ = await asyncio.wait(ends, timeout=program.seconds, return_when=asyncio.FIRST_COMPLETED)
            status = process.get_returncode()
        finally:
            enough.cancel()
            asyncio.get_running_loop().remove_reader(ours)
            with suppress(OSError):
                if is_sandboxed:  # If it has not started the program yet, it never will.
                    ours.shutdown(socket.SHUT_WR)
                else:
                    ours.send(b"!")
            await uninterrupted(_see_out(process, streams, program.stop_signal if is_sandboxed else None))
    if status is not None:
        how = _how(status)
    else:
        how = "was stopped" if ended else f"was stopped at its time limit, {program.seconds:g} s"
    return ProgramRun(status, how, *streams.tails())


def _let_start(line: socket.socket) -> None:
    asyncio.get_running_loop().remove_reader(line)
    with suppress(OSError):
        if line.recv(1):
            line.send(b"\n")


class _Stream:
    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._unfinished = ""
        self.tail = ""

    def whole_lines(self, data: bytes, *, is_last: bool) -> str:
        """A secret is on one line, so whoever masks these never sees half of one."""
        text = self._decoder.decode(data, is_last).replace("\0", "\N{REPLACEMENT CHARACTER}")
        end = max(text.rfind("\n"), text.rfind("\r")) + 1
        if is_last:
            end = len(text)
        elif not end and len(self._unfinished) > _LINE_CHARS:
            end = text.rfind(" ") + 1 or len(text)
        elif not end:
            self._unfinished += text
            return ""
        lines, self._unfinished = self._unfinished + text[:end], text[end:]
        return lines


class _Streams(asyncio.SubprocessProtocol):
    def __init__(self, listener: Listener) -> None:
        self.exited, self.drained = asyncio.Future[None](), asyncio.Future[None]()
        self._streams, self._listener = {1: _Stream(), 2: _Stream()}, listener

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        stream = self._streams[fd]
        if lines := self._listener.kept(stream.whole_lines(data, is_last=not data)):
            stream.tail = (stream.tail + lines)[-_KEPT_CHARS:]
            self._listener.hear(lines, is_error=fd == 2)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        self.pipe_data_received(fd, b"")

    def process_exited(self) -> None:
        self.exited.set_result(None)

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set_result(None)

    def tails(self) -> tuple[str, str]:
        return self._streams[1].tail, self._streams[2].tail


async def _see_out(process: asyncio.SubprocessTransport, streams: _Streams, stop_signal: int | None) -> None:
    """With no `stop_signal`, a keeper has been asked to stop it."""
    for number in (stop_signal, signal.SIGKILL) if stop_signal else ():
        if not streams.exited.done():
            # Not bubblewrap itself, which would leave before the program has.
            for inner in await asyncio.to_thread(descendants, process.get_pid()):
                send_signal(inner, number)
            await asyncio.wait([streams.exited], timeout=STOP_SECONDS)
    if not streams.drained.done():
        await asyncio.wait([streams.exited], timeout=_KEEPER_SECONDS)
        if not streams.exited.done():
            send_signal(-process.get_pid(), signal.SIGKILL)
        await asyncio.wait([streams.drained], timeout=_KEEPER_SECONDS)
    process.close()


def _how(status: int) -> str:
    if status < 0:
        return f"was ended by signal {-status}"
    as_after = f", as after signal {status - 128}" if status - 128 in _USUAL_SIGNALS else ""
    return f"exited with status {status}{as_after}"
