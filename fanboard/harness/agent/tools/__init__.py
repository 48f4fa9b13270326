"""The tools that the loop runs itself, and which of them a sub-agent definition keeps."""

from typing import Any

from fanboard.harness.agent.tools import advice, files, recall, shell, skills
from fanboard.harness.agent.tools.tool import LocalTool

_ALL: list[LocalTool[Any]] = [*files.TOOLS, *shell.TOOLS, *advice.TOOLS, *recall.TOOLS, *skills.TOOLS]
LOCAL_TOOLS = {tool.name: tool for tool in _ALL}

_CHANGING = {"write_file", "edit_file", "run_command"}
_CLAUDE_CODE_NAMES = {
    "read": ["read_file"],
    "write": ["write_file"],
    "edit": ["edit_file"],
    "multiedit": ["edit_file"],
    "glob": ["list_files"],
    "ls": ["list_files"],
    "grep": ["search_files"],
    "bash": ["run_command"],
    "todowrite": ["todo"],
    "askuserquestion": ["ask_user_question"],
    "skill": ["skills_list", "skill_view"],
    "*": list(LOCAL_TOOLS),
}


def kept_by(listed: list[str] | None, *, read_only: bool = False) -> list[LocalTool[Any]]:
    """A narrowed entry, such as `Bash(git diff:*)`, grants nothing: the whole tool is more than it meant."""
    folded = ["*"] if listed is None else [entry.strip().lower() for entry in listed]
    names = {name for entry in folded for name in _CLAUDE_CODE_NAMES.get(entry, [entry])}
    return [tool for tool in _ALL if tool.name in names and not (read_only and tool.name in _CHANGING)]
