"""The host's own tools, and which of them a session keeps."""

from collections.abc import Iterable
from importlib.resources import files
from typing import Annotated, Any

from pydantic import Field

from fanboard_domain.arguments import Arguments, JsonObject, Name, Text
from fanboard_domain.models import BaseModel
from fanboard_domain.work.tool_rules import ToolRules

# What a strict coordinator keeps. It is an allowlist, so a tool of unknown kind is stripped.
COORDINATION_NAMES = frozenset(
    {
        *("consult_expert", "ask_user_question", "memory", "todo", "session_search"),
        *("skills_list", "skill_view", "skill_manage"),
        *("cron_create", "cron_list", "cron_delete", "loop_wait", "loop_complete", "wake_me_later"),
    }
)
COORDINATION_CATEGORIES = frozenset({"skill", "skills", "schedule", "scheduling"})


class HostTool(Arguments):
    name: Name
    description: Annotated[Text, Field(max_length=20_000)] = ""
    parameters: JsonObject = Field(default_factory=lambda: {"type": "object", "properties": {}})
    category: Name | None = Field(
        default=None, description="A strict coordinator keeps the tools of `skill` and `scheduling`."
    )

    @property
    def coordinates(self) -> bool:
        category = (self.category or "").strip().lower()
        return self.name in COORDINATION_NAMES or category in COORDINATION_CATEGORIES


class Tool(BaseModel):
    name: str
    description: str
    parameters: dict[str, Any]


class Skill(BaseModel):
    name: str
    content: str


class Toolset(BaseModel):
    tools: list[Tool]
    skills: list[Skill]

    def for_openai(self) -> list[dict[str, Any]]:
        """The `tools` of a chat completion, which litellm takes too.

        Without `strict: false`, the Responses API makes the model fill in every optional argument.
        """
        return [
            {"type": "function", "function": tool.model_dump() | {"strict": False}} for tool in self.tools
        ]

    def for_anthropic(self) -> list[dict[str, Any]]:
        return [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in self.tools
        ]


def host_tools_kept(declared: Iterable[HostTool], *, strict: bool, only: list[str] | None) -> list[Tool]:
    """`only` is the list in the session's sub-agent definition."""
    rules = ToolRules.read(only)
    return [
        Tool(name=tool.name, description=tool.description, parameters=tool.parameters)
        for tool in declared
        if (tool.coordinates or not strict) and rules.keeps_whole(tool.name)
    ]


def playbook(name: str) -> Skill:
    source = files("fanboard_domain.missions") / "playbooks" / f"{name}.md"
    return Skill(name=name, content=source.read_text(encoding="utf-8"))
