"""Reading the JSON that an agent program prints."""

import json
from dataclasses import dataclass
from typing import Any

from fanboard_domain.arguments import made_storable
from fanboard_domain.work.usage import Usage

Event = dict[str, Any]
EVENT_STARTS = ("{", "[{")


@dataclass(frozen=True, slots=True)
class Answer:
    """How an agent says that its run ended. `status` is its provider's, if that is why."""

    text: str
    is_error: bool = False
    status: int | None = None


class Reader:
    """Follows one agent's own events, and passes over any others."""

    def __init__(self) -> None:
        # It is None again if the agent goes on after all.
        self.answer: Answer | None = None
        self.conversation: str | None = None
        self.denied_files: list[str] = []
        # Why it cannot work, if that shows before its end.
        self.halt: str | None = None

    def read(self, event: Event) -> None:
        """It may raise `ValueError`, `LookupError`, `TypeError` or `AttributeError` at an odd event."""

    def usage(self) -> Usage | None:
        """So far. It may read a file."""
        return None


def events_in(line: str) -> list[Event]:
    """With `--output-format json --verbose`, Claude Code prints all of its events as one array."""
    try:
        value = json.loads(line) if line.startswith(EVENT_STARTS) else None
    except (ValueError, RecursionError):
        return []
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict)]


def text_in(holder: object, name: str) -> str:
    value = holder.get(name) if isinstance(holder, dict) else None
    return made_storable(value) if isinstance(value, str) else ""
