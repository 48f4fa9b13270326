"""What a language model asks of a tool."""

from dataclasses import dataclass

AFTER_RESULTS = "I have the results."
"""An assistant's turn between a tool's message and a user's, since Mistral refuses those two in a row."""


@dataclass(frozen=True, slots=True)
class ToolCall:
    """`arguments` is the model's own text, which may not be JSON."""

    id: str
    name: str
    arguments: str
