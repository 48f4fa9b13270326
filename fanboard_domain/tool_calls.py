"""What a language model asks of a tool."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class ToolCall:
    """`arguments` is the model's own text, which may not be JSON."""

    id: str
    name: str
    arguments: str
