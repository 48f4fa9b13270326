"""Codex, as `codex exec`."""

import json
from pathlib import Path

from fanboard.harness.named_agents.role import EDITING_TOOLS, READING_TOOLS, Role, is_claudes
from fanboard.harness.setup.codex import SERVER, other_servers
from fanboard.harness.setup.edits import SERVER_NAME
from fanboard_domain.errors import Invalid

PROGRAM = "codex"
DENIED = "every change to a file, since its commands run in a read-only sandbox"
VARIABLES: tuple[str, ...] = ()

# No definition has a name for the tools that these bring.
_EXTRAS = ("apps", "plugins", "browser_use", "computer_use", "image_generation")
# A busy machine, a verdict of the local model or a restart of the service can outlast Codex's own limits.
_PATIENCE = {"startup_timeout_sec": 60, "tool_timeout_sec": 300}


def arguments(role: Role, home: Path) -> list[str]:
    if role.model and is_claudes(role.model):
        raise Invalid(f"{role.model!r} is a model of Claude's.")
    names = None if role.tools is None else {entry.name for entry in role.tools}
    writes = role.may_change and (names is None or bool(names & {"Bash", *EDITING_TOOLS}))
    role.require_whole_tools()
    settings: dict[str, object] = {"approval_policy": "never", **({} if names is None else _only(names))}
    if role.playbook:
        settings["developer_instructions"] = role.playbook
    return [
        *("exec", "--json", "--skip-git-repo-check"),
        f"--sandbox={'workspace-write' if writes else 'read-only'}",
        *(f"--config={name}={_toml(value)}" for name, value in settings.items()),
        f"--config={server_setting()}",
        *([f"--model={role.model}"] if role.model else []),
        *(["resume", role.conversation] if role.conversation else []),
        "-",
    ]


def server_setting() -> str:
    """A value for `-c`. The server gets the variables that are named, so no token is on the command line."""
    variables = ["FANBOARD_URL", "FANBOARD_TOKEN", "FANBOARD_HOME"]
    return f"mcp_servers.{SERVER_NAME}={_toml(SERVER | _PATIENCE | {'env_vars': variables})}"


def _only(names: set[str]) -> dict[str, object]:
    """The settings that switch off every other tool. Its `apply_patch` is held by the sandbox alone."""
    if "Bash" not in names and (reading := sorted(names & READING_TOOLS)):
        raise Invalid(f"it reads files only through its shell, so it cannot have {reading[0]} without Bash.")
    servers = {name.split("__")[1] for name in names if name.startswith("mcp__")}
    settings: dict[str, object] = {f"features.{feature}": False for feature in _EXTRAS}
    settings["mcp_servers"] = {name: {"enabled": False} for name in other_servers() if name not in servers}
    if "Bash" not in names:
        settings |= {"features.shell_tool": False, "features.view_image": False}
    if "Agent" not in names:
        settings |= {"features.multi_agent": False, "agents.enabled": False}
    if not names & {"WebSearch", "WebFetch"}:
        settings["web_search"] = "disabled"
    return settings


def _toml(value: object) -> str:
    """On one line. JSON spells all else as TOML does, but for DEL."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(name)}={_toml(member)}" for name, member in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
