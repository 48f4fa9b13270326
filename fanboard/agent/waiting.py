"""Waiting for subtasks without the model: it is called again only when there is something to tell it."""

import json
from collections.abc import Sequence
from typing import Any
from uuid import UUID

from fanboard.agent.truncation import truncate_to_fit
from fanboard.client import AsyncSession
from fanboard.for_model import answer_for_model, value_for_model
from fanboard_domain.board.evidence import excerpt
from fanboard_domain.work.subtasks import Progress, Subtask, Subtasks, SubtaskStatus

# A task that stops between two requests does not end the second, so this is how late news can be.
_REQUEST_SECONDS = 5
_GOAL_CHARS = 100
_TASKS_AN_ANSWER = 40
_TASKS_CHARS = 12_500
_ROUNDS_CHARS = 3_000
_SHORTENED = "Texts were cut to fit. wait_tasks with a few task_ids has more, and list_tasks(task_id) all."
_MORE = "{} more tasks have stopped: call wait_tasks again."

Standing = tuple[SubtaskStatus, UUID | None, bool]


def standing(task: Subtask) -> Standing:
    return task.status, task.session_id, bool(task.held_by)


def is_moving(task: Subtask) -> bool:
    return Progress(task.status, bool(task.held_by)).is_moving


def is_under_way(listing: Subtasks) -> bool:
    return any(map(is_moving, listing.tasks)) or bool(listing.mission and listing.mission.awaiting_verdict)


class SubtaskWaiter:
    """Remembers what its model has been told, so that nothing is missed and no result is sent twice."""

    def __init__(self, session: AsyncSession) -> None:
        self._session = session
        self._told: dict[UUID, Standing] = {}
        self._shortened: set[UUID] = set()
        self._rounds_told = 0

    async def wait(self, task_ids: Sequence[UUID] | None = None) -> str:
        listing = await self._session.wait_tasks(task_ids, wait_seconds=0)
        while not self._has_news(listing, for_all=bool(task_ids)):
            listing = await self._session.wait_tasks(task_ids, wait_seconds=_REQUEST_SECONDS)
        return json.dumps(answer_for_model(self._tell(listing, task_ids or ())), ensure_ascii=False)

    def has_untold(self, listing: Subtasks) -> bool:
        return bool(self._changed(listing)) or self._has_new_rounds(listing)

    def _has_new_rounds(self, listing: Subtasks) -> bool:
        return listing.mission is not None and len(listing.mission.rounds) > self._rounds_told

    def _has_news(self, listing: Subtasks, *, for_all: bool) -> bool:
        mission = listing.mission
        if not is_under_way(listing) or self._has_new_rounds(listing):
            return True
        stopped = [task for task in self._changed(listing) if not is_moving(task)]
        if for_all or (mission and mission.awaiting_verdict):
            return any(task.status is not SubtaskStatus.DONE for task in stopped)
        return bool(stopped)

    def _changed(self, listing: Subtasks) -> list[Subtask]:
        return [task for task in listing.tasks if self._told.get(task.task_id) != standing(task)]

    def _tell(self, listing: Subtasks, named: Sequence[UUID]) -> dict[str, Any]:
        """A task that had to be shortened is told again when it is named."""
        for task_id in self._shortened.intersection(named):
            self._told.pop(task_id, None)
        every_change = self._changed(listing)
        stopped = [task for task in every_change if not is_moving(task)]
        # Of too many, those that have stopped come first, and the others are only counted.
        changed = every_change if len(every_change) <= _TASKS_AN_ANSWER else stopped[:_TASKS_AN_ANSWER]
        whole = [_brief(task) for task in changed]
        shown = truncate_to_fit(whole, _TASKS_CHARS)
        cut = {task.task_id for task, a, b in zip(changed, whole, shown, strict=True) if a != b}
        self._shortened = self._shortened - {task.task_id for task in changed} | cut
        self._told |= {task.task_id: standing(task) for task in changed}
        news: dict[str, Any] = {
            "tasks": shown,
            "unchanged_tasks": len(listing.tasks) - len(every_change),
            "unfinished_tasks": sum(map(is_moving, listing.tasks)),
        }
        untold = len(stopped) - _TASKS_AN_ANSWER
        if notes := [_MORE.format(untold)] * (untold > 0) + [_SHORTENED] * bool(cut):
            news["note"] = " ".join(notes)
        if mission := listing.mission:
            told = mission.model_dump(
                mode="json", include={"status", "rounds", "research"}, exclude_none=True
            )
            news["mission"] = told | {
                "rounds": truncate_to_fit(told["rounds"][self._rounds_told :], _ROUNDS_CHARS)
            }
            self._rounds_told = len(mission.rounds)
        return news


def _brief(task: Subtask) -> dict[str, Any]:
    """Masked before it is cut, since what a cut leaves of a secret no longer looks like one."""
    names = {"task_id", "status", "held_by", "reason", "metadata", "goal", "result"}
    shown = value_for_model(task.model_dump(mode="json", include=names))
    shown |= {"goal": shown["goal"][:_GOAL_CHARS], "result": excerpt(shown["result"] or "")}
    return {name: value for name, value in shown.items() if value}
