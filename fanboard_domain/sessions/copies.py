"""Taking a deleted session's text out of the answers and events that quote it."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

DELETED = "[deleted]"

_OF_AN_EVENT = ("data",)
_OF_A_MISSION = ("goal", "rubric", "rounds")
_OF_A_SPAWNER = ("goal", "context", "additional_context", "vars")
_OF_A_WORKER = ("summary", "result", "metadata", "reason")


@dataclass(frozen=True, slots=True)
class Author:
    """A session, and the subtasks whose text is its own. Ids are as JSON has them."""

    id: str
    spawned: Collection[str]
    # Its own subtask, if that has the result or the reason that this attempt gave.
    reported_on: str | None

    def without_text(self, quoting: dict[str, Any]) -> dict[str, Any]:
        """Members are emptied and not removed, so that a repeated request gets an answer that it can read."""
        own: list[str] = []
        if self.id in (quoting.get("id"), quoting.get("parent_id")):
            own.append("title")  # A worker's is the start of its goal.
        if self.id == quoting.get("session_id"):
            own += _OF_A_MISSION if "rubric" in quoting else (*_OF_AN_EVENT, *_OF_A_WORKER)
        if self.id == quoting.get("worker_id") or (self.reported_on or self.id) == quoting.get("task_id"):
            own += _OF_A_WORKER
        if quoting.get("task_id") in self.spawned:
            own += (*_OF_A_SPAWNER, "reason") if quoting.get("status") == "cancelled" else _OF_A_SPAWNER
        emptied = {name: _empty(quoting[name]) for name in own if quoting.get(name)}
        return quoting | emptied | ({"research": None} if "rubric" in emptied else {})


def _empty(value: object) -> object:
    return DELETED if isinstance(value, str) else type(value)()
