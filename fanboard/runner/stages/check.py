"""Running the user's check, and telling the service and the board what it showed."""

import asyncio
import re
import time
from collections.abc import Mapping
from contextlib import suppress

from fanboard.runner.process.credentials import NOTHING
from fanboard.runner.process.program import Program, tail
from fanboard.runner.process.sandbox import Sandbox
from fanboard.runner.process.view import View
from fanboard.runner.stages.stage import Attempt, Outcome
from fanboard.runner.workspace.change import Change
from fanboard_domain import operations
from fanboard_domain.board.notes import EventRef, NoteType
from fanboard_domain.errors import FanboardError
from fanboard_domain.work.attempts import CheckRun, Ending
from fanboard_secrets.disguises import without_colours

# A shell's statuses for a command that it cannot run.
_NO_SUCH_COMMAND = (126, 127)
# The next attempt is told of the failure anyway, so a verifier that is away holds up a slot only this long.
_NOTE_SECONDS = 30
_TROUBLE = re.compile(r"error|fail|assert|not found|no such", re.IGNORECASE)
_ONLY_A_COUNT = re.compile(r"^[= ]*\d+ (failed|errors?)\b|^FAILED \(")


async def check(attempt: Attempt, change: Change) -> Change | Outcome:
    """In the user's own folder. On a branch, `land` runs it on each candidate."""
    if attempt.site.options.check is None:
        return change
    run = await run_for(attempt, None)
    if not run.passed:
        return await failed(attempt, run)
    await record(attempt, run)
    return change


async def run_for(attempt: Attempt, commit: str | None) -> CheckRun:
    site, view = attempt.site, await attempt.workspace.view()
    assert site.options.check is not None
    return await run_check(
        site.options.check, site.sandbox, view, attempt.check_seconds, attempt.variables, commit
    )


async def run_check(
    command: str,
    sandbox: Sandbox,
    view: View,
    seconds: float,
    variables: Mapping[str, str],
    commit: str | None,
) -> CheckRun:
    """It runs the agent's code, so it is given no credential."""
    began = time.monotonic()
    async with sandbox.scratch() as scratch:
        program = Program(["sh", "-c", command], seconds, variables, one_stream=True)
        ran = await sandbox.run(program, view, NOTHING, scratch)
    lines = [tail(without_colours(ran.output).strip())]
    if ran.status != 0:
        lines += [sandbox.denied_write(ran.output) or "", f"The check {ran.how}." * (ran.status is None)]
    return CheckRun(
        command=sandbox.secrets.mask_output(command),
        exit_status=ran.status,
        output="\n".join(filter(None, lines)),
        commit=commit,
        seconds=time.monotonic() - began,
    )


async def record(attempt: Attempt, run: CheckRun) -> EventRef:
    """The check may run several times, and only the run that decides is recorded."""
    return await attempt.lease.perform(operations.RECORD_CHECK, run)


async def failed(attempt: Attempt, run: CheckRun) -> Outcome:
    """The FAIL passes the gate like any note, so the board may refuse it."""
    evidence, task = await record(attempt, run), attempt.assignment
    with suppress(FanboardError, TimeoutError):
        async with asyncio.timeout(_NOTE_SECONDS):
            note = fail_note(task.name or str(task.task_id), run)
            await attempt.lease.session.share(NoteType.FAIL, note, ref=evidence)
    text = f"The check {run.outcome}.\n$ {run.command}\n{run.output}"
    return Outcome(Ending.FAILED, text, is_shared_fault=run.exit_status in _NO_SUCH_COMMAND)


def fail_note(task_name: str, run: CheckRun) -> str:
    """It quotes the last line that names the trouble, or else the last line."""
    lines = [line for line in run.output.splitlines() if line.strip()]
    telling = [line for line in lines if _TROUBLE.search(line) and not _ONLY_A_COUNT.match(line)] or lines
    note = f"Ran the check of task {task_name[:60]}, which {run.outcome}" + (
        f": {telling[-1]}" if telling else ""
    )
    printable = "".join(character if character.isprintable() else " " for character in note)
    return " ".join(printable.split())[: NoteType.FAIL.max_chars]
