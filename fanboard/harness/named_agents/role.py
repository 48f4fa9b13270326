"""What one run of a named agent may use, in Claude Code's names for tools."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from fanboard_domain.errors import Invalid
from fanboard_domain.work.tool_rules import touches

READING_TOOLS = frozenset({"Read", "Glob", "Grep"})
EDITING_TOOLS = frozenset({"Edit", "Write", "NotebookEdit"})

_SPELLINGS = {
    **{name.lower(): name for name in ("Bash", *READING_TOOLS, *EDITING_TOOLS)},
    "read_file": "Read",
    "list_files": "Glob",
    "ls": "Glob",
    "search_files": "Grep",
    "write_file": "Write",
    "edit_file": "Edit",
    "multiedit": "Edit",
    "run_command": "Bash",
    "task": "Agent",
}
# One tool and no more, since it becomes part of a list in a command line.
_ENTRY = re.compile(r"(?P<name>\w[\w*-]*)(?P<narrowing>\([^()]*\))?")


@dataclass(frozen=True, slots=True)
class ToolEntry:
    """`narrowing` is the `(git diff:*)` of `Bash(git diff:*)`, or empty."""

    name: str
    narrowing: str = ""

    def __str__(self) -> str:
        return self.name + self.narrowing


@dataclass(frozen=True, slots=True)
class Role:
    """`tools` is None for all of the agent's own. Only a coordinator has a `playbook` or `conversation`."""

    tools: tuple[ToolEntry, ...] | None = None
    model: str | None = None
    may_change: bool = False
    playbook: str | None = None
    conversation: str | None = None
    denied: tuple[ToolEntry, ...] = ()

    def denies(self, *names: str) -> bool:
        """Any use of any of these tools."""
        return any(touches(str(rule), name) for rule in self.denied for name in names)

    def require_whole_tools(self) -> None:
        if narrowed := [entry for entry in (*(self.tools or ()), *self.denied) if entry.narrowing]:
            raise Invalid(f"it cannot narrow a tool, as {narrowed[0]} does.")


class NamedAgent(Protocol):
    """Each is a module of this package."""

    PROGRAM: str
    # What it is denied without `--yes`, as the end of a sentence.
    DENIED: str
    # Variables that a runner withholds from other programs.
    VARIABLES: tuple[str, ...]

    def arguments(self, role: Role, home: Path) -> list[str]:
        """Those after the program. If it cannot play `role`, it raises `Invalid` with the reason."""


def tool_entries(listed: Sequence[str]) -> tuple[ToolEntry, ...]:
    entries = []
    for text in listed:
        if (entry := _ENTRY.fullmatch(text.strip())) is None:
            raise Invalid(f"{text!r} is not the name of one tool.")
        entries.append(
            ToolEntry(_SPELLINGS.get(entry["name"].lower(), entry["name"]), entry["narrowing"] or "")
        )
    return tuple(entries)


def is_claudes(model: str) -> bool:
    """An alias such as `sonnet` or `opus[1m]`, or a full name with no provider before it."""
    return bool(re.match(r"(sonnet|opus|opusplan|haiku|fable)($|\[)|claude-", model, re.IGNORECASE))
