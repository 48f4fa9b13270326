"""The tools that the loop runs itself, and which of them a sub-agent definition keeps."""

from typing import Any

from fanboard.agent.tools import advice, files, recall, shell, skills
from fanboard.agent.tools.tool import AgentContext, LocalTool
from fanboard_domain.work.tool_rules import ToolRules

_ALL: list[LocalTool[AgentContext, Any]] = [
    *files.TOOLS,
    *shell.TOOLS,
    *advice.TOOLS,
    *recall.TOOLS,
    *skills.TOOLS,
]
LOCAL_TOOLS = {tool.name: tool for tool in _ALL}

_CHANGING = {"write_file", "edit_file", "run_command"}
_CLAUDE_CODE_NAMES = {
    "read_file": ["read"],
    "write_file": ["write"],
    "edit_file": ["edit", "multiedit"],
    "list_files": ["glob", "ls"],
    "search_files": ["grep"],
    "run_command": ["bash"],
    "todo": ["todowrite"],
    "ask_user_question": ["askuserquestion"],
    "skills_list": ["skill"],
    "skill_view": ["skill"],
}


def kept_by(listed: list[str] | None, *, read_only: bool = False) -> list[LocalTool[AgentContext, Any]]:
    """A narrowed entry, such as `Bash(git diff:*)`, grants nothing: the whole tool is more than it meant.

    For the same reason a narrowed denial takes the whole tool.
    """
    rules = ToolRules.read(listed and [entry.lower() for entry in listed])
    return [
        tool
        for tool in _ALL
        if rules.keeps_whole(tool.name, *_CLAUDE_CODE_NAMES.get(tool.name, ()))
        and not (read_only and tool.name in _CHANGING)
    ]
