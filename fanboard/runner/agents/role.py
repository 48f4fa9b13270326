"""What one run of a named agent may use, in Claude Code's names for tools."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from fanboard_domain.errors import Invalid
from fanboard_domain.work.agents import Agent
from fanboard_domain.work.tool_rules import ToolRules, touches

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
    is_sandboxed: bool = False
    # It has no board, and reads nothing that the work before it could have written as orders.
    is_judge: bool = False

    def denies(self, *names: str) -> bool:
        """Any use of any of these tools."""
        return any(touches(str(rule), name) for rule in self.denied for name in names)

    def require_whole_tools(self) -> None:
        if narrowed := [entry for entry in (*(self.tools or ()), *self.denied) if entry.narrowing]:
            raise Invalid(f"it cannot narrow a tool, as {narrowed[0]} does.")


def role_for(definition: Agent | None, tools: list[str] | None, model: str | None, may_change: bool) -> Role:
    """`tools` differs from the definition's if that has been removed. `model` is for one that names none."""
    own_model = definition.model if definition and definition.model != "inherit" else None
    rules = ToolRules.read(tools)
    kept = None if rules.kept is None else tool_entries(rules.kept)
    return Role(kept, own_model or model, may_change, denied=tool_entries(rules.denied))


@contextmanager
def refusing(agent: str, definition: Agent | None) -> Iterator[None]:
    """Say whose refusal it is."""
    try:
        yield
    except Invalid as error:
        what = f"apply the definition {definition.name!r}" if definition else "start"
        raise Invalid(f"--agent {agent} cannot {what}: {error.detail}") from None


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
