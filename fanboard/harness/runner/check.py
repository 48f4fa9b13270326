"""Running the user's check, and telling the service and the board what it showed."""

import asyncio
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from fanboard.harness.leases import Lease
from fanboard.harness.runner.guard import Guard
from fanboard.harness.runner.program import Launch, run_program, tail
from fanboard_domain import operations
from fanboard_domain.board.notes import EventRef, NoteType
from fanboard_domain.errors import FanboardError
from fanboard_domain.work.attempts import CheckRun, Ending, FinishAttempt

# The next attempt is told of the failure anyway, so a verifier that is away holds up a slot only this long.
_NOTE_SECONDS = 30
_COLOURS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_TROUBLE = re.compile(r"error|fail|assert|not found|no such", re.IGNORECASE)
_ONLY_A_COUNT = re.compile(r"^[= ]*\d+ (failed|errors?)\b|^FAILED \(")


async def run_check(
    command: str, folder: Path, environment: Mapping[str, str], seconds: float, guard: Guard
) -> CheckRun:
    began = time.monotonic()
    ran = await run_program(
        Launch(["sh", "-c", command], folder, environment, seconds, one_stream=True), guard
    )
    output = tail(_COLOURS.sub("", ran.output).strip())
    if ran.status is None:
        output = f"{output}\nThe check {ran.how}.".lstrip()
    return CheckRun(command=command, exit_status=ran.status, output=output, seconds=time.monotonic() - began)


@dataclass
class Check:
    """The check of one attempt. It may run several times, and only the run that decides is recorded."""

    command: str
    folder: Path
    environment: Mapping[str, str]
    seconds: float
    guard: Guard
    lease: Lease
    task_name: str
    deciding_run: CheckRun | None = None

    async def run(self, commit: str | None = None) -> CheckRun:
        ran = await run_check(self.command, self.folder, self.environment, self.seconds, self.guard)
        return ran.model_copy(update={"commit": commit})

    async def record(self, run: CheckRun) -> EventRef:
        self.deciding_run = run
        return await self.lease.perform(operations.RECORD_CHECK, run)

    async def fail(self, run: CheckRun) -> FinishAttempt:
        """The FAIL passes the gate like any note, so the board may refuse it."""
        evidence = await self.record(run)
        with suppress(FanboardError, TimeoutError):
            async with asyncio.timeout(_NOTE_SECONDS):
                await self.lease.session.share(NoteType.FAIL, fail_note(self.task_name, run), ref=evidence)
        return FinishAttempt(
            ending=Ending.FAILED, text=f"The check {run.outcome}.\n$ {run.command}\n{run.output}"
        )


def fail_note(task_name: str, run: CheckRun) -> str:
    """It quotes the last line that names the trouble, or else the last line."""
    lines = [line for line in run.output.splitlines() if line.strip()]
    telling = [line for line in lines if _TROUBLE.search(line) and not _ONLY_A_COUNT.match(line)] or lines
    note = f"Ran the check of task {task_name[:60]}, which {run.outcome}" + (
        f": {telling[-1]}" if telling else ""
    )
    printable = "".join(character if character.isprintable() else " " for character in note)
    return " ".join(printable.split())[: NoteType.FAIL.max_chars]
