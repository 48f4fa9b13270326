"""The message of a task's commit."""

import re
from collections.abc import Mapping
from uuid import UUID

from fanboard_domain.errors import Invalid

TASK_TRAILER = "Fanboard-Task"

_SUBJECT_CHARS = 72
_PLACEHOLDER = re.compile(r"\{([A-Za-z_]\w*)\}")
_LIKE_OUR_TRAILERS = re.compile(r"^(?=Fanboard-)", re.IGNORECASE | re.MULTILINE)


def commit_message(
    template: str | None, name: str | None, goal: str, summary: str, variables: Mapping[str, str]
) -> str:
    """Without its trailers. What is filled in stays text: braces in a goal are no placeholder."""
    if template is None:
        first_line = goal.strip().splitlines()[0]
        return " ".join((f"{name}: {first_line}" if name else first_line).split())[:_SUBJECT_CHARS]
    values = {**variables, "name": name or "", "goal": goal.strip(), "summary": summary.strip()}
    if unknown := [each for each in _PLACEHOLDER.findall(template) if each not in values]:
        known = ", ".join(f"{{{each}}}" for each in values)
        raise Invalid(f"--commit-message: {name or 'this task'} has no {{{unknown[0]}}}. It has {known}.")
    return _PLACEHOLDER.sub(lambda found: values[found[1]], template).strip()


def with_trailers(message: str, task_id: UUID, group_id: UUID) -> str:
    """An agent's summary cannot pass for one of them."""
    return "\n".join([_LIKE_OUR_TRAILERS.sub("> ", message), "", *_trailers(task_id, group_id), ""])


def has_trailers(message: str, task_id: UUID, group_id: UUID) -> bool:
    return set(_trailers(task_id, group_id)) <= set(message.split("\n"))


def _trailers(task_id: UUID, group_id: UUID) -> list[str]:
    return [f"{TASK_TRAILER}: {task_id}", f"Fanboard-Group: {group_id}"]
