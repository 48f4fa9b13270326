"""What an operator does from the dashboard. Each action names what they saw, which may since have changed."""

import hashlib
from dataclasses import dataclass
from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field

from fanboard_domain.arguments import Arguments, Name, Prose
from fanboard_domain.errors import Conflict
from fanboard_domain.missions.missions import Control
from fanboard_domain.models import BaseModel
from fanboard_domain.work.subtasks import OVER, SubtaskStatus


class ActOnTask(Arguments):
    task_id: UUID
    version: Name
    action: Literal["unblock", "cancel", "retry"]
    text: Annotated[Prose, Field(max_length=10_000)] | None = Field(
        default=None, description="The answer, which unblocking needs, or the reason for cancelling."
    )


class ActOnMission(Arguments):
    mission_id: UUID
    control: Control


class Acted(BaseModel):
    """It was done."""


@dataclass(frozen=True, slots=True)
class Situation:
    """What a decision about a task rests on. `lost_parents` failed or were cancelled."""

    status: SubtaskStatus
    reason: str | None
    lost_parents: tuple[UUID, ...]

    @property
    def version(self) -> str:
        """It stays the same while the task only moves between waiting, ready and running."""
        has_stopped = self.status in OVER or self.status is SubtaskStatus.BLOCKED
        decisive = (self.status.value, self.reason) if has_stopped else sorted(self.lost_parents)
        return hashlib.sha256(repr(decisive).encode()).hexdigest()[:16]

    def require_version(self, seen: str) -> None:
        if seen != self.version:
            raise Conflict(f"Nothing was done, because the task has changed. {self._described}")

    @property
    def _described(self) -> str:
        if self.status is SubtaskStatus.BLOCKED:
            return "It asks a new question."
        if self.lost_parents:
            return "Other tasks hold it now."
        return f"It is {'waiting' if self.status is SubtaskStatus.TODO else self.status} now."
