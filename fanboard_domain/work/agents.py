"""Sub-agent definitions: what `agent_type` names."""

from typing import Annotated

from pydantic import Field

from fanboard_domain.arguments import Arguments, Name, Text
from fanboard_domain.models import BaseModel


class AgentName(Arguments):
    name: Name


class Agent(AgentName):
    description: Annotated[Text, Field(max_length=10_000)] = ""
    prompt: Annotated[Text, Field(max_length=100_000)] = ""
    tools: list[Name] | None = Field(
        default=None,
        max_length=500,
        description="The host's tools that it keeps. Null or `*` keeps them all, and `!NAME` denies one.",
    )
    model: Name | None = Field(default=None, description="For the harness that runs it.")


class Agents(BaseModel):
    agents: list[Agent]
