"""Which of the host's tools a definition's `tools` keeps, in Claude Code's notation.

An entry that starts with `!` is a denial.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Self

# A rule about paths, as `Read(.env)`, holds for every tool of its kind.
_ALSO_HELD_BY = {"read": ("glob", "ls", "grep"), "edit": ("write", "multiedit", "notebookedit")}


@dataclass(frozen=True, slots=True)
class ToolRules:
    """`kept` is None for all of them. `denied` outweighs it."""

    kept: tuple[str, ...] | None = None
    denied: tuple[str, ...] = ()

    @classmethod
    def read(cls, listed: Sequence[str] | None) -> Self:
        entries = ["*"] if listed is None else [entry.strip() for entry in listed]
        kept = tuple(entry for entry in entries if not entry.startswith("!"))
        denied = tuple(entry[1:].strip() for entry in entries if entry.startswith("!"))
        return cls(()) if "*" in denied else cls(None if "*" in kept else kept, denied)

    def as_list(self) -> list[str] | None:
        """A list of what is kept needs only those denials that take a part of something in it."""
        if self.kept is None:
            return ["*", *(f"!{rule}" for rule in self.denied)] if self.denied else None
        kept = [tool for tool in self.kept if not any(covers(rule, tool) for rule in self.denied)]
        return kept + [f"!{rule}" for rule in self.denied if any(touches(rule, tool) for tool in kept)]

    def keeps_whole(self, *names: str) -> bool:
        """For a host that cannot narrow a tool. `names` are those of one tool."""
        is_kept = self.kept is None or any(name in self.kept for name in names)
        return is_kept and not any(touches(rule, name) for rule in self.denied for name in names)


def covers(rule: str, tool: str) -> bool:
    """`Bash` covers `Bash(rm:*)`, `Bash(git:*)` covers `Bash(git push:*)`, and an MCP server its tools."""
    (name, within), (tools_name, tools_within) = _parts(rule), _parts(tool)
    if name.startswith("mcp__") and tools_name.startswith(f"{name}__"):
        return True
    if not fnmatchcase(tools_name, name):
        return False
    pattern, use = within.replace(":*", " *") or "*", tools_within.replace(":*", " *")
    return use == pattern or fnmatchcase(use, pattern) or fnmatchcase(f"{use} ", pattern)


def touches(rule: str, tool: str) -> bool:
    """It may cover some use of the tool."""
    (name, within), (tools_name, _) = _parts(rule), _parts(tool)
    is_of_its_kind = bool(within) and tools_name in _ALSO_HELD_BY.get(name, ())
    return is_of_its_kind or covers(name, tools_name) or covers(tools_name, name)


def _parts(entry: str) -> tuple[str, str]:
    name, _, within = entry.removesuffix(")").partition("(")
    return name.strip().lower(), within
