"""Claude Code, as `claude -p`."""

import json
import re
import sys
from pathlib import Path

from fanboard.harness.named_agents.role import EDITING_TOOLS, Role, ToolEntry
from fanboard.harness.setup.claude_code import hook
from fanboard.harness.setup.edits import SERVER_ARGUMENTS, SERVER_NAME
from fanboard_domain.errors import Invalid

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
    settings = {"hooks": {"PostToolBatch": [{"hooks": [hook(home)]}]}}
    return [
        f"--mcp-config={json.dumps({'mcpServers': {SERVER_NAME: server}})}",
        *([f"--settings={json.dumps(settings)}"] if has_hook else []),
    ]


def _tools(role: Role) -> list[str]:
    """`--tools` covers only its own. The user's MCP servers are left out unless the role names one."""
    if role.tools is None:
        return []
    names = dict.fromkeys(entry.name for entry in role.tools)
    own = [name for name in names if not name.startswith("mcp__")]
    others = [name for name in names if name.startswith("mcp__") and name.split("__")[1] != SERVER_NAME]
    return [f"--tools={','.join(own)}", *([] if others else ["--strict-mcp-config"])]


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
