"""What the loop needs of a language model. The command line supplies it, so litellm stays out of here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from fanboard.harness.agent.budget import Spent
from fanboard_domain.tool_calls import ToolCall

Message = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Turn:
    text: str
    calls: list[ToolCall]
    spent: Spent


Model = Callable[[str | None, Sequence[Message], Sequence[dict[str, Any]]], Turn]
"""Takes the model that a sub-agent definition names, the history and the tools, in OpenAI's forms.

It blocks, and raises `Unavailable` if there is no answer.
"""
