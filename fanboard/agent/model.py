"""What the loop needs of a language model. The command line supplies it, so litellm stays out of here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from fanboard.agent.budget import Spent
from fanboard_domain.tool_calls import ToolCall

Message = dict[str, Any]


class NoAnswer(Exception):
    """The model refused, or gave nothing usable. The message is for the user."""


class ModelAway(NoAnswer):
    """It stayed busy or away through every retry."""


class LoginRefused(NoAnswer):
    """Its provider refuses the key or the model, whatever is asked."""


class TooLong(NoAnswer):
    """The history does not fit the model's context."""


@dataclass(frozen=True, slots=True)
class Turn:
    """`reasoning` has the members that its provider wants back in the reply's message."""

    text: str
    calls: list[ToolCall]
    spent: Spent
    reasoning: Message = field(default_factory=dict)
    cut_off: bool = False


Model = Callable[[str | None, Sequence[Message], Sequence[dict[str, Any]]], Turn]
"""Takes the model that a sub-agent definition names, the history and the tools, in OpenAI's forms.

It blocks. It raises `Unavailable` if asking again may help, and `NoAnswer` if not.
"""
