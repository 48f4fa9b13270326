"""The markers with which chat templates and harnesses open and close a turn.

People who build agents write about them, so they may stand in a note. But a model's server would read one as
the real thing, so none reaches a model as it was typed.
"""

import re

MARKER = re.compile(
    r"<[|｜][^\s<>|｜]{1,40}[|｜]>|\[/?(?:inst|system_prompt)\]|<</?sys>>|<(?:start|end)_of_turn>"
    r"|</?system(?:[_-](?:prompt|reminder|message))?>",
    re.IGNORECASE,
)
_LOOKALIKES = {"<": "‹", "[": "⟦"}


def with_inert_markers(text: str) -> str:
    """Of the same length, and as easy to read."""
    return MARKER.sub(lambda marker: _LOOKALIKES[marker[0][0]] + marker[0][1:], text)
