"""The agent that a person chose, and its command line for a task or for a mission's coordinator."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from fanboard.distribution import require_whole
from fanboard.harness.named_agents import builtin, claude, codex
from fanboard.harness.named_agents.role import NamedAgent, Role, ToolEntry, tool_entries
from fanboard_domain.errors import Invalid
from fanboard_domain.work.agents import Agent
from fanboard_domain.work.tool_rules import ToolRules

_AGENTS: dict[str, NamedAgent] = {"claude": claude, "codex": codex, "builtin": builtin}
_COORDINATION_TOOLS = (ToolEntry("Skill"), ToolEntry("TodoWrite"))


@dataclass(frozen=True, slots=True)
class AgentChoice:
    """`model` is for work whose definition names none. `may_change` is `--yes`."""

    name: str
    model: str | None
    may_change: bool

    @property
    def program(self) -> str:
        return self._agent.PROGRAM

    @property
    def warning(self) -> str | None:
        return None if self.may_change else f"Without --yes, {self.name} is denied {self._agent.DENIED}."

    def variables(self, inherited: Mapping[str, str]) -> dict[str, str]:
        return {name: inherited[name] for name in self._agent.VARIABLES if name in inherited}

    def require_able(self, definition: Agent | None = None) -> None:
        if self._agent is builtin:
            require_whole("The built-in agent")
        self.for_worker(definition, definition.tools if definition else None, Path())

    def for_worker(self, definition: Agent | None, tools: list[str] | None, home: Path) -> list[str]:
        """The arguments after the program. `tools` differs from the definition's if that has been removed."""
        own_model = definition.model if definition and definition.model != "inherit" else None
        try:
            if own_model and self._agent is builtin:
                builtin.require_usable(own_model)
                own_model = None
            rules = ToolRules.read(tools)
            kept = None if rules.kept is None else tool_entries(rules.kept)
            role = Role(kept, own_model or self.model, self.may_change, denied=tool_entries(rules.denied))
            return self._agent.arguments(role, home)
        except Invalid as error:
            what = f"apply the definition {definition.name!r}" if definition else "start"
            raise Invalid(f"--agent {self.name} cannot {what}: {error.detail}") from None

    def for_coordinator(self, playbook: str, conversation: str | None, home: Path) -> list[str]:
        role = Role(_COORDINATION_TOOLS, self.model, playbook=playbook, conversation=conversation)
        return self._agent.arguments(role, home)

    @property
    def _agent(self) -> NamedAgent:
        return _AGENTS[self.name]
