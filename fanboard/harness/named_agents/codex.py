"""Codex, as `codex exec`."""

import json
from pathlib import Path

from fanboard.harness.named_agents.role import EDITING_TOOLS, READING_TOOLS, Role, is_claudes
from fanboard.harness.setup.codex import SERVER, other_servers
from fanboard.harness.setup.edits import SERVER_NAME, Table
from fanboard_domain.errors import Invalid
from fanboard_domain.work.tool_rules import covers

PROGRAM = "codex"
DENIED = "every change to a file, since its commands run in a read-only sandbox"
VARIABLES: tuple[str, ...] = ()

_ALL = {"Bash", "Agent", "WebSearch", "WebFetch", "mcp__*", *READING_TOOLS, *EDITING_TOOLS}
# No definition has a name for the tools that these bring.
_EXTRAS = ("apps", "plugins", "browser_use", "computer_use", "image_generation")
# A busy machine, a verdict of the local model or a restart of the service can outlast Codex's own limits.
_PATIENCE = {"startup_timeout_sec": 60, "tool_timeout_sec": 300}


def arguments(role: Role, home: Path) -> list[str]:
    if role.model and is_claudes(role.model):
        raise Invalid(f"{role.model!r} is a model of Claude's.")
    role.require_whole_tools()
    listed = _ALL if role.tools is None else {entry.name for entry in role.tools}
    names = {name for name in listed if name.startswith("mcp__") or not role.denies(name)}
    writes = role.may_change and bool(names & {"Bash", *EDITING_TOOLS}) and not role.denies("Edit", "Write")
    settings: dict[str, object] = {"approval_policy": "never"}
    if role.tools is not None or role.denied:
        settings |= _only(names, role)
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


def _only(names: set[str], role: Role) -> dict[str, object]:
    """The settings that switch off every other tool. Its `apply_patch` is held by the sandbox alone."""
    if "Bash" not in names and (reading := sorted(names & READING_TOOLS)):
        raise Invalid(f"it reads files only through its shell, so it cannot have {reading[0]} without Bash.")
    settings: dict[str, object] = {f"features.{feature}": False for feature in _EXTRAS}
    settings["mcp_servers"] = {
        name: _server_limits(f"mcp__{name}", server, names, role) for name, server in other_servers().items()
    }
    if "Bash" not in names:
        settings |= {"features.shell_tool": False, "features.view_image": False}
    if "Agent" not in names:
        settings |= {"features.multi_agent": False, "agents.enabled": False}
    if not names & {"WebSearch", "WebFetch"} or role.denies("WebSearch", "WebFetch"):
        settings["web_search"] = "disabled"
    return settings


def _server_limits(server: str, users: Table, names: set[str], role: Role) -> Table:
    """`users` are the user's own settings for it, whose lists these replace and must not widen."""
    rules = [rule.name for rule in role.denied if covers("__".join(rule.name.split("__")[:2]), server)]
    denied = [rule.removeprefix(f"{server}__") for rule in rules]
    # Codex takes no patterns.
    if any(name == server or "*" in name for name in denied):
        return {"enabled": False}
    limits = {"disabled_tools": [*users.get("disabled_tools", ()), *denied]}
    if any(covers(name, f"{server}__*") for name in names):
        return limits
    listed = sorted(name.removeprefix(f"{server}__") for name in names if covers(server, name))
    kept = [name for name in listed if name in users.get("enabled_tools", listed)]
    return limits | {"enabled_tools": kept} if kept else {"enabled": False}


def _toml(value: object) -> str:
    """On one line. JSON spells all else as TOML does, but for DEL."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(name)}={_toml(member)}" for name, member in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
