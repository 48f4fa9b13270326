"""One run of the user's program, in a process group of its own."""

import asyncio
import os
import signal
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from fanboard.harness.runner.guard import Guard, signal_group
from fanboard.harness.runner.launch import Launch

_TAIL_BYTES = 16_000
_STOP_SECONDS = 5
_DRAIN_SECONDS = 1


@dataclass(frozen=True, slots=True)
class Outcome:
    status: Literal["completed", "failed"]
    text: str


def outcome_of(code: int, output: bytes, errors: bytes) -> Outcome:
    """`code` is negative if a signal ended the program."""
    if code == 0:
        return Outcome("completed", _text(output) or "The program exited with status 0 and printed nothing.")
    how = f"exited with status {code}" if code > 0 else f"was ended by signal {-code}"
    return Outcome("failed", f"The program {how}.\n{_text(errors) or _text(output)}".strip())


def _text(written: bytes) -> str:
    text = written[-_TAIL_BYTES:].decode(errors="replace").replace("\0", "\N{REPLACEMENT CHARACTER}").strip()
    return f"…{text}" if len(written) > _TAIL_BYTES else text


class _Watcher(asyncio.SubprocessProtocol):
    """It tells the exit from the pipes' closing, which a child left in the background puts off."""

    def __init__(self) -> None:
        self.tails = {1: b"", 2: b""}
        self.exited, self.drained = asyncio.Future[None](), asyncio.Future[None]()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.tails[fd] = (self.tails[fd] + data)[-_TAIL_BYTES - 1 :]

    def process_exited(self) -> None:
        self.exited.set_result(None)

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set_result(None)


async def run_program(launch: Launch, guard: Guard, stop: asyncio.Future[None]) -> Outcome | None:
    """Gives None if `stop` came first. Either way, nothing of the process group is left."""
    try:
        with (launch.standard_input or Path(os.devnull)).open("rb") as source:
            process, watcher = await asyncio.get_running_loop().subprocess_exec(
                _Watcher, *launch.arguments, stdin=source, env=launch.environment, start_new_session=True
            )
    except OSError as error:
        return Outcome("failed", f"The program could not be started: {error}")
    group = process.get_pid()
    guard.watch(group)
    try:
        await asyncio.wait([watcher.exited, stop], return_when=asyncio.FIRST_COMPLETED)
        code = process.get_returncode()
        signal_group(group, signal.SIGTERM)
        await asyncio.wait([watcher.drained], timeout=_STOP_SECONDS if code is None else _DRAIN_SECONDS)
    finally:
        signal_group(group, signal.SIGKILL)
        guard.forget(group)
        await asyncio.wait([watcher.exited])
        process.close()
    # A service manager signals the program along with the runner, and that is no failure of the attempt.
    if code is None or (code != 0 and stop.done()):
        return None
    return outcome_of(code, watcher.tails[1], watcher.tails[2])
