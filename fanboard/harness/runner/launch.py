"""The arguments, environment and files with which a program starts."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from fanboard.harness.named_agents import codex
from fanboard.harness.runner.program import Launch
from fanboard.working_folder import FOLDER_HEADER
from fanboard_domain.credentials import KEY_PREFIX
from fanboard_domain.errors import Invalid
from fanboard_domain.work.subtasks import Assignment, WorkerContext
from fanboard_domain.work.tool_rules import ToolRules
from fanboard_domain.work.variables import check_names

_WITHHELD = {
    *("FANBOARD_API_KEY", "FANBOARD_TOKEN", "FANBOARD_SUMMARY_API_KEY", "FANBOARD_SUMMARY_OPTIONS"),
    *("FANBOARD_DATABASE_URL", "FANBOARD_REDIS_URL", "FANBOARD_ENCRYPTION_KEY", "FANBOARD_METRICS_TOKEN"),
    # Claude Code marks its children with these, and refuses to start as one.
    *("CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT"),
}
# A whole argument, or the whole value of an option. Inside anything else, such as a script, text could run.
_PLACEHOLDER = re.compile(r"(?P<option>(--?[\w.-]+=)?)\{(?P<name>prompt|prompt_file|mcp_config|codex_mcp)\}")
_ANY_KEY = re.compile(rf"{KEY_PREFIX}[\w-]{{43}}")
# Linux starts no program that has a variable or an argument of over 128 KiB.
_VARIABLE_BYTES = 100_000


def check_environment(inherited: Mapping[str, str], assignment: Assignment, scratch: Path) -> dict[str, str]:
    """What the check and the program both get. The check runs the agent's code, so it has no credential."""
    if taken := sorted(assignment.vars.keys() & inherited.keys()):
        raise Invalid(f"vars: the runner has a variable {taken[0]} of its own, which a task cannot replace.")
    try:
        check_names(assignment.vars)  # The service has too, but what runs here must not rest on that.
    except ValueError as error:
        raise Invalid(f"vars: {error}.") from None
    given = {
        "FANBOARD_TASK": str(assignment.task_id),
        "FANBOARD_TASK_NAME": assignment.name or "",
        "FANBOARD_ATTEMPT": str(assignment.attempt),
        "FANBOARD_GOAL": assignment.goal.encode()[:_VARIABLE_BYTES].decode(errors="ignore"),
        # A home with no connection.json, so that a client has no key to fall back on.
        "FANBOARD_HOME": str(scratch),
    }
    return without_keys(inherited) | assignment.vars | given


def without_keys(inherited: Mapping[str, str]) -> dict[str, str]:
    return {
        name: text for name, text in inherited.items() if not (name in _WITHHELD or _ANY_KEY.search(text))
    }


def program_environment(
    url: str, assignment: Assignment, work: WorkerContext, folder: Path, scratch: Path
) -> dict[str, str]:
    """What the program gets besides. The file of MCP settings is written into `scratch`."""
    headers = {"Authorization": f"Bearer {assignment.token}", FOLDER_HEADER: quote(bytes(folder.resolve()))}
    server = {"type": "http", "url": f"{url}/mcp", "headers": headers}
    mcp_config = write_private(scratch / "mcp.json", json.dumps({"mcpServers": {"fanboard": server}}))
    tools = ToolRules.read(work.host_tools)
    return {
        "FANBOARD_URL": url,
        "FANBOARD_TOKEN": assignment.token,
        "FANBOARD_SESSION": str(assignment.session_id),
        "FANBOARD_MCP_CONFIG": str(mcp_config),
        "FANBOARD_AGENT_TYPE": assignment.agent_type or "",
        "FANBOARD_AGENT_MODEL": (work.agent and work.agent.model) or "",
        "FANBOARD_AGENT_TOOLS": "*" if tools.kept is None else ",".join(tools.kept),
        "FANBOARD_AGENT_DISALLOWED_TOOLS": ",".join(tools.denied),
    }


def with_prompt(launch: Launch, prompt: str, scratch: Path) -> Launch:
    """Fill in the placeholders. The prompt goes to standard input unless one of them gives it."""
    prompt_file = write_private(scratch / "prompt.md", prompt)
    values = {
        "prompt": prompt,
        "prompt_file": str(prompt_file),
        "mcp_config": launch.environment["FANBOARD_MCP_CONFIG"],
        "codex_mcp": codex.server_setting(),
    }
    found = [_PLACEHOLDER.fullmatch(argument) for argument in launch.arguments]
    arguments = [
        match["option"] + values[match["name"]] if match else argument
        for argument, match in zip(launch.arguments, found, strict=True)
    ]
    has_prompt = any(match and match["name"].startswith("prompt") for match in found)
    return replace(launch, arguments=arguments, standard_input=None if has_prompt else prompt_file)


def write_private(path: Path, text: str) -> Path:
    path.touch(mode=0o600)
    path.write_bytes(text.encode())
    return path
