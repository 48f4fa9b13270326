"""The shell tool. What a command printed is recorded, so that a note can be checked against it."""

import shutil
from typing import Any

from pydantic import Field

from fanboard.harness.agent.tools import processes
from fanboard.harness.agent.tools.tool import Desk, LocalTool
from fanboard_domain.arguments import Arguments, Prose
from fanboard_domain.board.evidence import excerpt

_QUOTED_CHARS = 1000


class RunCommand(Arguments):
    command: Prose
    timeout_seconds: float = Field(default=120, gt=0, le=3600)


async def run_command(desk: Desk, asked: RunCommand) -> str:
    shell = [shutil.which("bash") or "sh", "-c", asked.command]
    ran = await processes.run(shell, desk.around.folder.root, asked.timeout_seconds)
    end = f"stopped after {asked.timeout_seconds:g} s" if ran.status is None else f"exit status {ran.status}"
    log = "\n".join(filter(None, [f"$ {excerpt(asked.command, _QUOTED_CHARS)}", ran.output.rstrip(), end]))
    ref = await desk.session.record(log)
    return f"{log}\nref: {ref.model_dump_json()}"


TOOLS: list[LocalTool[Any]] = [
    LocalTool(
        "run_command",
        RunCommand,
        run_command,
        "Run a shell command in the working folder. Nothing that it starts outlives it. "
        "The result ends with a `ref`, which a note can give as its evidence.",
        repeatable=False,
    )
]
