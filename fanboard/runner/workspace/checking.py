"""Running the user's check or suite."""

import os
import time
from collections.abc import Mapping

from fanboard.runner.process.credentials import NOTHING
from fanboard.runner.process.program import Program, tail
from fanboard.runner.process.sandbox import Sandbox
from fanboard.runner.process.view import View
from fanboard.runner.workspace.change import listed
from fanboard.runner.workspace.clone import Clone
from fanboard.runner.workspace.setup import SetupFailed
from fanboard_domain.arguments import made_storable
from fanboard_domain.work.attempts import CheckRun
from fanboard_secrets.disguises import without_colours
from fanboard_secrets.environment import secret_values
from fanboard_secrets.tokens import Secrets


def as_stored(command: str | None) -> str | None:
    """What the service keeps of a command, and compares."""
    return command and Secrets(secret_values(os.environ)).mask_output(command)


async def check_commit(
    command: str, clone: Clone, commit: str, base: str, seconds: float, variables: Mapping[str, str]
) -> CheckRun:
    """On a fresh copy, which must be as it was afterwards."""
    await clone.check_out(commit)
    try:
        view = await clone.view()
    except SetupFailed as error:
        return CheckRun(command=as_stored(command) or "", exit_status=1, output=error.detail, commit=commit)
    run = await run_check(command, clone.sandbox, view, seconds, {**variables, "FANBOARD_BASE": base}, commit)
    if run.passed and (edited := await clone.edited_files()):
        output = made_storable(
            f"{run.output}\nThe check changed {listed(edited)}. What lands must pass untouched."
        )
        return run.model_copy(update={"changed_files": True, "output": output.lstrip()})
    return run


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
        command=as_stored(command) or "",
        exit_status=ran.status,
        output="\n".join(filter(None, lines)),
        commit=commit,
        seconds=time.monotonic() - began,
    )
