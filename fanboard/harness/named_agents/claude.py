"""Claude Code, as `claude -p`."""

import json
import re
import sys
from pathlib import Path

from fanboard.harness.named_agents.role import EDITING_TOOLS, Role, ToolEntry
from fanboard.harness.setup.claude_code import hook
from fanboard.harness.setup.edits import SERVER_ARGUMENTS, SERVER_NAME
from fanboard_domain.errors import Invalid
from fanboard_domain.work.tool_rules import covers, touches

PROGRAM = "claude"
DENIED = "every edit, and every command that does more than read, unless your own settings allow it"
VARIABLES: tuple[str, ...] = ()

_OUR_TOOLS = f"mcp__{SERVER_NAME}"
# Those of its own tools that would ask first.
_ASKING = tuple(map(ToolEntry, ("Bash", "Edit", "Read", "WebFetch", "WebSearch")))
_IN_ITS_FOLDER = "Edit(./**)"
# Bedrock's names have a slash too.
_OF_ANOTHER_PROVIDER = re.compile(r"(?!arn:).*/|gpt-|o\d|gemini-", re.IGNORECASE)


def arguments(role: Role, home: Path) -> list[str]:
    return [
        *("--print", "--output-format=stream-json", "--verbose"),
        *_board(role, home),
        *_tools(role),
        # No one is there to ask, so what is not allowed here or in the user's settings is denied.
        "--permission-mode=dontAsk",
        f"--allowedTools={','.join(dict.fromkeys([_OUR_TOOLS, *_allowed(role)]))}",
        *([f"--model={_model(role.model)}"] if role.model else []),
        *([f"--append-system-prompt={role.playbook}"] if role.playbook else []),
        *([f"--resume={role.conversation}"] if role.conversation else []),
    ]


def _board(role: Role, home: Path) -> list[str]:
    """A hook brings a worker's updates. A coordinator calls only our tools, whose results carry them."""
    has_hook = role.playbook is None
    words = [*SERVER_ARGUMENTS, "--claude-code"] if has_hook else SERVER_ARGUMENTS
    server = {"type": "stdio", "command": sys.executable, "args": words, "alwaysLoad": True}
    hooks = {"PostToolBatch": [{"hooks": [hook(home)]}], "PreToolUse": _against_unlisted(role)}
    return [
        f"--mcp-config={json.dumps({'mcpServers': {SERVER_NAME: server}})}",
        *([f"--settings={json.dumps({'hooks': hooks})}"] if has_hook else []),
    ]


def _tools(role: Role) -> list[str]:
    """`--tools` covers only its own. The user's MCP servers are left out unless the role may use one."""
    # A rule such as `mcp__*` would take ours too.
    denied = [str(rule) for rule in role.denied if not touches(rule.name, _OUR_TOOLS)]
    denies_servers = any(covers(rule.name, "mcp__*") for rule in role.denied)
    own = dict.fromkeys(entry.name for entry in role.tools or () if not entry.name.startswith("mcp__"))
    return [
        *([] if role.tools is None else [f"--tools={','.join(own)}"]),
        *([f"--disallowedTools={','.join(denied)}"] if denied else []),
        *(["--strict-mcp-config"] if denies_servers or not (role.tools is None or _of_others(role)) else []),
    ]


def _of_others(role: Role) -> list[str]:
    """The role's entries for the user's own MCP servers."""
    names = (entry.name for entry in role.tools or ())
    return [name for name in names if name.startswith("mcp__") and not covers(_OUR_TOOLS, name)]


def _against_unlisted(role: Role) -> list[dict[str, object]]:
    """To have one of the user's servers it must load them all, and the user's settings may allow any tool."""
    if not (others := _of_others(role)):
        return []
    listed = "|".join(name.replace("*", ".*") for name in [_OUR_TOOLS, *others])
    refusal = {"type": "command", "command": "echo 'Your definition does not list this tool.' >&2; exit 2"}
    return [{"matcher": f"^(?!({listed})(__|$))mcp__", "hooks": [refusal]}]


def _allowed(role: Role) -> list[str]:
    """A definition comes from the service, so it allows nothing unless the person here has said yes."""
    if not role.may_change:
        return []
    entries = _ASKING if role.tools is None else role.tools
    return [_IN_ITS_FOLDER if str(entry) in EDITING_TOOLS else str(entry) for entry in entries]


def _model(name: str) -> str:
    name = name.removeprefix("anthropic/")
    if _OF_ANOTHER_PROVIDER.match(name):
        raise Invalid(f"{name!r} is not a model of Claude's.")
    return name
