"""Answers about subtasks that fit a model's turn. Each says what it left out, and how to get it."""

import json
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from pydantic_core import to_jsonable_python

from fanboard_domain.board.evidence import excerpt
from fanboard_domain.board.render import defused
from fanboard_domain.missions.missions import Mission
from fanboard_domain.unverified import excerpt_for_model, text_for_model
from fanboard_domain.work.subtasks import EarlierAttempt, ParentResult, Subtask, Subtasks, WorkerContext

M = TypeVar("M")

# Of the answer as JSON. A board update may come on top, and it stays near 16,000.
ANSWER_CHARS = 14_000
TASKS_AT_MOST = 50

_TEXT_CHARS = 2000
_PART_CHARS = 12_000
_GOAL_CHARS = 200
_IDS_SHOWN = 5
_ROUNDS_SHOWN = 2
_ATTEMPTS_SHOWN = 3
_TEXTS_ARE_CUT = "Long texts are cut: list_tasks(task_id=...) has all of one task's."


def listing(whole: Subtasks, in_all: int, *, how_to_go_on: str) -> Subtasks:
    """The first of `whole.tasks` that fit, and never none. They are the first of `in_all`."""
    mission = whole.mission and _shrunk(_mission, whole.mission, _TEXT_CHARS, ANSWER_CHARS // 3)
    room = ANSWER_CHARS - _size(whole.model_copy(update={"tasks": [], "mission": mission})) - 400
    chars = room if in_all == 1 else _TEXT_CHARS
    tasks = _fitting((_shrunk(_task, task, chars, room) for task in whole.tasks), room)
    notes = [f"{in_all - len(tasks)} more: {how_to_go_on}"] if in_all > len(tasks) else []
    if any(_texts(brief) != _texts(task) for brief, task in zip(tasks, whole.tasks, strict=False)):
        notes.append(_TEXTS_ARE_CUT)
    shown = {"tasks": tasks, "mission": mission, "more": in_all - len(tasks), "note": " ".join(notes) or None}
    return whole.model_copy(update=shown)


def one_task(whole: dict[str, Any]) -> dict[str, Any]:
    """The answer of `delegate_task`, `cancel_task` or `unblock_task`, as decoded JSON."""
    brief = _shrunk(_members, whole, _PART_CHARS, ANSWER_CHARS)
    return whole if brief == whole else brief | {"note": _TEXTS_ARE_CUT}


def context(whole: WorkerContext, after: int) -> WorkerContext:
    """Its own task has room first, and then as many parents from `after` on as fit."""
    own = _shrunk(_own_task, whole.model_copy(update={"parents": []}), 6000, ANSWER_CHARS - 2 * _TEXT_CHARS)
    room = ANSWER_CHARS - _size(own) - 400
    shortened = (_shrunk(_parent, parent, _TEXT_CHARS, room) for parent in whole.parents[after:])
    brief = own.model_copy(update={"parents": _fitting(shortened, room)})
    end = after + len(brief.parents)
    left_out = len(whole.parents) - end
    notes = [f"{left_out} more parents: worker_context(after={end})."] if left_out > 0 else []
    if brief != whole.model_copy(update={"parents": whole.parents[after:end]}):
        notes.append("Long texts are cut: worker_context(task_id=...) has your task's, or a parent's, whole.")
    return brief.model_copy(update={"next": end if left_out > 0 else None, "note": " ".join(notes) or None})


def part_of(
    texts: dict[str, Any], offset: int, tool: str, *, are_its_own: bool = False
) -> dict[str, str | None]:
    """`text` and `note` of an answer: one task's `texts` from `offset` on, as far as they fit.

    They are masked whole, since a part may start inside a secret. A worker's own orders are not masked.
    """

    def section(name: str) -> str:
        is_order = are_its_own and name != "earlier_attempts"
        return f"{name}:\n{(defused if is_order else text_for_model)(_as_text(texts[name]))}"

    whole = "\n\n".join(section(name) for name in texts if texts[name])
    part = whole[offset : offset + _PART_CHARS]
    while len(json.dumps(part, ensure_ascii=False)) > _PART_CHARS + 1000:
        part = part[: len(part) * 3 // 4]
    end = offset + len(part)
    left = f"{len(whole) - end} more characters: {tool} with the same task_id, and offset={end}."
    return {"text": part, "note": left if end < len(whole) else None}


def _shrunk(cut: Callable[[M, int], M], whole: M, chars: int, room: int) -> M:
    """`cut` leaves each text `chars` at most. They are made shorter until all of it fits."""
    while _size(brief := cut(whole, chars)) > room and chars > 140:
        chars = chars * 3 // 4
    return brief


def _fitting(items: Iterable[M], room: int) -> list[M]:
    kept: list[M] = []
    for item in items:
        if (room := room - _size(item) - 2) < 0 and kept:
            break
        kept.append(item)
    return kept


def _task(task: Subtask, chars: int) -> Subtask:
    cut = {
        "goal": _cut(task.goal, _GOAL_CHARS),
        "result": _cut(task.result, chars),
        "reason": _cut(task.reason, chars),
        "metadata": _metadata(task.metadata, chars),
        "parents": task.parents[:_IDS_SHOWN],
        "held_by": task.held_by[:_IDS_SHOWN],
    }
    return task.model_copy(update=cut)


def _members(whole: dict[str, Any], chars: int) -> dict[str, Any]:
    def cut(value: Any) -> Any:
        if isinstance(value, dict):
            return _metadata(value, chars)
        if isinstance(value, list):
            return value[:TASKS_AT_MOST]
        return _cut(value, chars) if isinstance(value, str) else value

    return {name: cut(value) for name, value in whole.items()}


def _texts(task: Subtask) -> tuple[object, ...]:
    return task.result, task.reason, task.metadata, task.parents


def _mission(mission: Mission, chars: int) -> Mission:
    rounds = [
        each.model_copy(update={"feedback": excerpt(each.feedback, chars), "check": None})
        for each in mission.rounds[-_ROUNDS_SHOWN:]
    ]
    texts = {"goal": excerpt(mission.goal, _GOAL_CHARS), "rubric": excerpt(mission.rubric, _GOAL_CHARS)}
    return mission.model_copy(update=texts | {"rounds": rounds})


def _parent(parent: ParentResult, chars: int) -> ParentResult:
    cut = {
        "goal": _cut(parent.goal, _GOAL_CHARS),
        "summary": _cut(parent.summary, chars),
        "metadata": _metadata(parent.metadata, chars),
    }
    return parent.model_copy(update=cut)


def _own_task(work: WorkerContext, chars: int) -> WorkerContext:
    def attempt(earlier: EarlierAttempt) -> EarlierAttempt:
        return earlier.model_copy(update={"outcome": _cut(earlier.outcome, chars // 3)})

    agent = work.agent and work.agent.model_copy(
        update={
            "prompt": excerpt(work.agent.prompt, chars),
            "description": excerpt(work.agent.description, _GOAL_CHARS),
        }
    )
    cut = {
        "goal": excerpt(work.goal, chars),
        "context": work.context and excerpt(work.context, chars),
        "agent": agent,
        "earlier_attempts": [attempt(earlier) for earlier in work.earlier_attempts[-_ATTEMPTS_SHOWN:]],
        "operator_messages": [excerpt(message, chars) for message in work.operator_messages],
    }
    return work.model_copy(update=cut)


def _cut(text: str | None, chars: int) -> str | None:
    chars = max(chars, 100)
    return excerpt_for_model(text, chars) if text and len(text) > chars else text


def _metadata(metadata: dict[str, Any] | None, chars: int) -> dict[str, Any] | None:
    text = _as_text(metadata)
    return metadata if len(text) <= chars else {"cut": _cut(text, chars)}


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _size(answer: object) -> int:
    return len(_as_text(to_jsonable_python(answer)))
