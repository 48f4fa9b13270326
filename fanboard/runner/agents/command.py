"""Any program as the agent.

It can give its bill so far on any line of its standard output, with either member left out:
`{"fanboard_usage": {"tokens": 1200, "cost": 0.04}}`. If it runs Claude Code or Codex, their own is read too.
"""

import json
import re
import shutil
import signal
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

from fanboard.concurrency import uninterrupted
from fanboard.runner.agents import claude, codex
from fanboard.runner.agents.agent import Brief, Report
from fanboard.runner.agents.events import Event, Reader
from fanboard.runner.agents.output import Output
from fanboard.runner.process import credentials
from fanboard.runner.process.credentials import Grant
from fanboard.runner.process.program import Program
from fanboard.runner.process.scratch import write_private
from fanboard.runner.process.view import View
from fanboard.working_folder import FOLDER_HEADER
from fanboard_domain.errors import Invalid
from fanboard_domain.work.agents import Agent as Definition
from fanboard_domain.work.tool_rules import ToolRules
from fanboard_domain.work.usage import Usage

# A whole argument, or the whole value of an option. Inside anything else, such as a script, text could run.
_PLACEHOLDER = re.compile(r"(?P<option>(--?[\w.-]+=)?)\{(?P<name>prompt|prompt_file|mcp_config|codex_mcp)\}")
_CLOUDS = {"bedrock": credentials.AWS, "vertex": credentials.GOOGLE_CLOUD}


class OwnBill(Reader):
    _bill: Usage | None = None

    def read(self, event: Event) -> None:
        if bill := event.get("fanboard_usage"):
            self._bill = Usage.model_validate(bill)

    def usage(self) -> Usage | None:
        return self._bill


@dataclass(frozen=True, slots=True)
class Command:
    """`url` is the service's, and `folder` the one that the runner was started in."""

    arguments: Sequence[str]
    url: str
    folder: Path
    is_builtin = False

    def require_able(self, definition: Definition | None) -> None:
        require_program(self.arguments[0])

    async def run(self, brief: Brief) -> Report:
        variables = session_variables(self.url, brief)
        prompt_file = write_private(brief.scratch / "prompt.md", brief.prompt)
        values = {
            "prompt": brief.prompt,
            "prompt_file": str(prompt_file),
            "mcp_config": variables["FANBOARD_MCP_CONFIG"],
            "codex_mcp": codex.server_setting(),
        }
        found = [_PLACEHOLDER.fullmatch(argument) for argument in self.arguments]
        arguments = [
            match["option"] + values[match["name"]] if match else argument
            for argument, match in zip(self.arguments, found, strict=True)
        ]
        arguments[0] = require_program(arguments[0])
        has_prompt = any(match and match["name"].startswith("prompt") for match in found)
        name = Path(arguments[0]).name
        stop_signal = claude.STOP_SIGNAL if name == claude.PROGRAM else signal.SIGTERM
        program = Program(
            arguments, brief.seconds, variables, None if has_prompt else prompt_file, stop_signal=stop_signal
        )
        readers = [OwnBill(), claude.Events(), codex.Events()]
        output = Output(readers, brief.log, is_wrapped=name not in (claude.PROGRAM, codex.PROGRAM))
        return await run_agent(program, brief.view, self._grant(), output, brief)

    def _grant(self) -> Grant:
        """It may use any model, so it keeps the keys of all. It gets a cloud's only if it names that."""
        grant = claude.grant(self.folder) | codex.grant(self.folder) | credentials.OTHER_MODELS
        for word, cloud in _CLOUDS.items():
            if word in " ".join(self.arguments).lower() or (
                word == "vertex" and claude.is_on("GOOGLE_GENAI_USE_VERTEXAI")
            ):
                grant |= cloud
        return grant


def require_program(name: str) -> str:
    if (found := shutil.which(name)) is None:
        raise Invalid(f"There is no program {name!r} to run, or it is not executable.")
    return str(Path(found).absolute())


async def run_agent(program: Program, view: View, grant: Grant, output: Output, brief: Brief) -> Report:
    sandbox = brief.sandbox
    try:
        ran = await sandbox.run(program, view, grant, brief.scratch, output)
        report = output.report(ran, sandbox.secrets)
    finally:
        await uninterrupted(output.usage())
    return replace(
        report, hindrance=sandbox.denied_write(ran.output + ran.errors) if view.is_writable else None
    )


def session_variables(url: str, brief: Brief) -> dict[str, str]:
    """The task's variables, and those of its session. The file of MCP settings is written too."""
    assignment, work = brief.assignment, brief.work
    folder = brief.sandbox.top(brief.view) / brief.view.subfolder
    headers = {"Authorization": f"Bearer {assignment.token}", FOLDER_HEADER: quote(bytes(folder))}
    server = {"type": "http", "url": f"{url}/mcp", "headers": headers}
    mcp_config = write_private(brief.scratch / "mcp.json", json.dumps({"mcpServers": {"fanboard": server}}))
    tools = ToolRules.read(work.host_tools)
    return {
        **brief.variables,
        "FANBOARD_URL": url,
        "FANBOARD_TOKEN": assignment.token,
        "FANBOARD_SESSION": str(assignment.session_id),
        "FANBOARD_MCP_CONFIG": str(mcp_config),
        "FANBOARD_AGENT_TYPE": assignment.agent_type or "",
        "FANBOARD_AGENT_MODEL": (work.agent and work.agent.model) or "",
        "FANBOARD_AGENT_TOOLS": "*" if tools.kept is None else ",".join(tools.kept),
        "FANBOARD_AGENT_DISALLOWED_TOOLS": ",".join(tools.denied),
    }
