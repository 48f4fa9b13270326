"""The shell tool. What a command printed is recorded, so that a note can be checked against it."""

import shutil
from typing import Any

from pydantic import Field

from fanboard.agent.tools.tool import AgentContext, LocalTool
from fanboard_domain.arguments import Arguments, Prose
from fanboard_domain.board.evidence import excerpt

_QUOTED_CHARS = 1000


class ShellCommand(Arguments):
    command: Prose
    timeout_seconds: float = Field(default=120, gt=0, le=3600)


async def run_command(agent: AgentContext, asked: ShellCommand) -> str:
    shell = [shutil.which("bash") or "sh", "-c", asked.command]
    ran = await agent.resources.shell.run(shell, asked.timeout_seconds)
    end = f"stopped after {asked.timeout_seconds:g} s" if ran.status is None else f"exit status {ran.status}"
    log = "\n".join(filter(None, [f"$ {excerpt(asked.command, _QUOTED_CHARS)}", ran.output.rstrip(), end]))
    ref = await agent.session.record(agent.resources.secrets.mask(log))
    return f"{log}\nref: {ref.model_dump_json()}"


TOOLS: list[LocalTool[AgentContext, Any]] = [
    LocalTool(
        "run_command",
        ShellCommand,
        run_command,
        "Run a shell command in the working folder. Nothing that it starts outlives it. "
        "The result ends with a `ref`, which a note can give as its evidence.",
        repeatable=False,
    )
]
