"""The arguments, environment and files with which a program starts."""

import json
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from fanboard.harness.runner.prompt import prompt_for
from fanboard_domain.credentials import KEY_PREFIX
from fanboard_domain.work.subtasks import Assignment, WorkerContext

_WITHHELD = {"FANBOARD_API_KEY", "FANBOARD_DATABASE_URL", "FANBOARD_REDIS_URL", "FANBOARD_SUMMARY_API_KEY"}
_ANY_KEY = re.compile(rf"{KEY_PREFIX}[\w-]{{43}}")
# Linux starts no program that has a variable or an argument of over 128 KiB.
_VARIABLE_BYTES = 100_000

# Codex gives a server only the variables that are named, so the token stays off the command line.
_CODEX_MCP = (
    f"mcp_servers.fanboard={{command={json.dumps(sys.executable, ensure_ascii=False)},"
    'args=["-P","-m","fanboard","mcp"],env_vars=["FANBOARD_URL","FANBOARD_TOKEN","FANBOARD_HOME"]}'
)


@dataclass(frozen=True, slots=True)
class Launch:
    arguments: list[str]
    environment: dict[str, str]
    standard_input: Path | None


def prepare(
    command: Sequence[str],
    inherited: Mapping[str, str],
    url: str,
    assignment: Assignment,
    work: WorkerContext,
    folder: Path,
) -> Launch:
    """Write the attempt's files into `folder`. A placeholder counts only as a whole argument."""
    prompt, prompt_file, mcp_config = prompt_for(work), folder / "prompt.md", folder / "mcp.json"
    server = {"type": "http", "url": f"{url}/mcp", "headers": {"Authorization": f"Bearer {assignment.token}"}}
    for path, text in (prompt_file, prompt), (mcp_config, json.dumps({"mcpServers": {"fanboard": server}})):
        path.touch(mode=0o600)
        path.write_text(text, encoding="utf-8")
    placeholders = {
        "{prompt}": prompt,
        "{prompt_file}": str(prompt_file),
        "{mcp_config}": str(mcp_config),
        "{codex_mcp}": _CODEX_MCP,
    }
    agent = work.agent
    given = {
        "FANBOARD_URL": url,
        "FANBOARD_TOKEN": assignment.token,
        "FANBOARD_SESSION": str(assignment.session_id),
        "FANBOARD_TASK": str(assignment.task_id),
        "FANBOARD_ATTEMPT": str(assignment.attempt),
        "FANBOARD_GOAL": assignment.goal.encode()[:_VARIABLE_BYTES].decode(errors="ignore"),
        "FANBOARD_MCP_CONFIG": str(mcp_config),
        "FANBOARD_AGENT_TYPE": assignment.agent_type or "",
        "FANBOARD_AGENT_MODEL": (agent and agent.model) or "",
        "FANBOARD_AGENT_TOOLS": "*" if work.host_tools is None else ",".join(work.host_tools),
        # A home with no connection.json, so that a client has no key to fall back on.
        "FANBOARD_HOME": str(folder),
    }
    kept = {
        name: text for name, text in inherited.items() if not (name in _WITHHELD or _ANY_KEY.search(text))
    }
    return Launch(
        arguments=[placeholders.get(argument, argument) for argument in command],
        environment=kept | given,
        standard_input=None if {"{prompt}", "{prompt_file}"} & set(command) else prompt_file,
    )
