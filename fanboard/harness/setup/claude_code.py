"""Claude Code's user settings: the MCP server in `.claude.json`, hooks in `settings.json`, and commands."""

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
    Edit,
    Table,
    reading,
    set_server,
    table_in,
    text_of,
)
from fanboard_domain.errors import Conflict

_HOOK_MODULE = "fanboard.harness.claude_code"
# Only a backstop: the hook keeps a shorter deadline of its own.
_HOOK_TIMEOUT_SECONDS = 15
_COMMANDS = {
    "mission": "Coordinate agents until an evaluator finds the rubric met",
    "auto-research": "Coordinate agents that seek a measured gain",
}
# It is how setup knows the file for its own.
_COMMAND_MARK = "# Written by `fanboard setup claude-code`."
_COMMAND = """\
---
{mark}
description: {description}
argument-hint: "GOAL Rubric: HOW TO JUDGE IT, or status, pause, resume or cancel"
disable-model-invocation: true
---
Fanboard's hook has carried out this command, and has told you how the mission stands. If it is active,
coordinate it by its playbook. If not, tell the user how it stands.

If no hook has spoken of a mission, do none of the work. Tell the user to run `fanboard setup claude-code`.
"""
_MATCHERS = {
    "SessionStart": "resume|compact",
    "UserPromptSubmit": None,
    "UserPromptExpansion": f"^({'|'.join(_COMMANDS)})$",
    "SubagentStart": None,
    "PreToolUse": ".*",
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
    return [
        *_edit(servers_file, lambda it: set_server(it, "mcpServers", None if undo else server, servers_file)),
        *_edit(folder / "settings.json", lambda it: _set_hooks(it, None if undo else hook(home))),
        *(edit for name in _COMMANDS for edit in _command(folder / "commands" / f"{name}.md", undo=undo)),
    ]


def hook(home: Path) -> Table:
    # `|| true` is for when Fanboard has been uninstalled.
    command = shlex.join([sys.executable, "-P", "-m", _HOOK_MODULE, str(home)]) + " || true"
    return {"type": "command", "command": command, "timeout": _HOOK_TIMEOUT_SECONDS}


def _command(path: Path, *, undo: bool) -> list[Edit]:
    """The hook does a command's work. This file only makes Claude Code know its name."""
    with reading(path):
        before = text_of(path)
    if before and _COMMAND_MARK not in before:
        if undo:
            return []
        raise Conflict(f"{path} is a command that setup did not write. Rename it first.")
    after = "" if undo else _COMMAND.format(mark=_COMMAND_MARK, description=_COMMANDS[path.stem])
    return [] if after == before else [Edit(path, after)]


def _edit(path: Path, change: Callable[[Table], None]) -> list[Edit]:
    with reading(path):
        before = json.loads(text_of(path).strip() or "{}")
        if not isinstance(before, dict):
            raise ValueError("it does not hold a JSON object")
        change(after := deepcopy(before))
    return [] if after == before else [Edit(path, json.dumps(after, indent=2, ensure_ascii=False) + "\n")]


def _set_hooks(settings: Table, our_hook: Table | None) -> None:
    hooks = table_in(settings, "hooks")
    had_any = bool(hooks)
    for event, matcher in _MATCHERS.items():
        groups = hooks.get(event, [])
        if not (isinstance(groups, list) and all(map(_is_group, groups))):
            raise ValueError(f"its hooks for {event} are not in Claude Code's form")
        ours = ({"matcher": matcher} if matcher else {}) | {"hooks": [our_hook]}
        if ours in groups:
            continue
        if wanted := _without_ours(groups) + ([ours] if our_hook else []):
            hooks[event] = wanted
        elif groups:
            del hooks[event]
    if hooks:
        settings["hooks"] = hooks
    elif had_any:
        del settings["hooks"]


def _is_group(group: Any) -> bool:
    hooks = group.get("hooks") if isinstance(group, dict) else None
    return isinstance(hooks, list) and all(isinstance(each, dict) for each in hooks)


def _without_ours(groups: list[dict[str, Any]]) -> list[dict[str, Any]]:
    kept = []
    for group in groups:
        theirs = [each for each in group["hooks"] if f" -m {_HOOK_MODULE} " not in str(each.get("command"))]
        if theirs or not group["hooks"]:
            kept.append(group | {"hooks": theirs})
    return kept
