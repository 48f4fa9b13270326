"""Claude Code's user settings: the MCP server in `.claude.json`, and the hooks in `settings.json`."""

import json
import shlex
import sys
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path
from typing import Any

from fanboard.environment import setting
from fanboard.harness.setup.edits import (
    SERVER_ARGUMENTS,
    SERVER_NAME,
    Edit,
    Table,
    reading,
    set_server,
    table_in,
    text_of,
)

_HOOK_MODULE = "fanboard.harness.claude_code"
# Only a backstop: the hook keeps a shorter deadline of its own.
_HOOK_TIMEOUT_SECONDS = 15
_MATCHERS = {
    "SessionStart": "resume|compact",
    "SubagentStart": None,
    "PreToolUse": f"^mcp__{SERVER_NAME}__.*",
    "PostToolBatch": None,
    "SubagentStop": None,
    "SessionEnd": None,
}


def edits(home: Path, *, undo: bool) -> list[Edit]:
    """`home` is Fanboard's."""
    chosen = setting("CLAUDE_CONFIG_DIR")
    folder = Path(chosen).expanduser() if chosen else Path.home() / ".claude"
    servers_file = (folder if chosen else Path.home()) / ".claude.json"
    server = {
        "type": "stdio",
        "command": sys.executable,
        "args": [*SERVER_ARGUMENTS, "--claude-code"],
        "env": {"FANBOARD_HOME": str(home)},
    }
    # `|| true` is for when Fanboard has been uninstalled.
    command = shlex.join([sys.executable, "-P", "-m", _HOOK_MODULE, str(home)]) + " || true"
    return [
        *_edit(servers_file, lambda it: set_server(it, "mcpServers", None if undo else server, servers_file)),
        *_edit(folder / "settings.json", lambda it: _set_hooks(it, None if undo else command)),
    ]


def _edit(path: Path, change: Callable[[Table], None]) -> list[Edit]:
    with reading(path):
        before = json.loads(text_of(path).strip() or "{}")
        if not isinstance(before, dict):
            raise ValueError("it does not hold a JSON object")
        change(after := deepcopy(before))
    return [] if after == before else [Edit(path, json.dumps(after, indent=2, ensure_ascii=False) + "\n")]


def _set_hooks(settings: Table, command: str | None) -> None:
    hooks = table_in(settings, "hooks")
    had_any = bool(hooks)
    for event, matcher in _MATCHERS.items():
        groups = hooks.get(event, [])
        if not (isinstance(groups, list) and all(map(_is_group, groups))):
            raise ValueError(f"its hooks for {event} are not in Claude Code's form")
        hook = {"type": "command", "command": command, "timeout": _HOOK_TIMEOUT_SECONDS}
        ours = ({"matcher": matcher} if matcher else {}) | {"hooks": [hook]}
        if ours in groups:
            continue
        if wanted := _without_ours(groups) + ([ours] if command else []):
            hooks[event] = wanted
        elif groups:
            del hooks[event]
    if hooks:
        settings["hooks"] = hooks
    elif had_any:
        del settings["hooks"]


def _is_group(group: Any) -> bool:
    hooks = group.get("hooks") if isinstance(group, dict) else None
    return isinstance(hooks, list) and all(isinstance(hook, dict) for hook in hooks)


def _without_ours(groups: list[dict[str, Any]]) -> list[dict[str, Any]]:
    kept = []
    for group in groups:
        theirs = [hook for hook in group["hooks"] if f" -m {_HOOK_MODULE} " not in str(hook.get("command"))]
        if theirs or not group["hooks"]:
            kept.append(group | {"hooks": theirs})
    return kept
