"""What an operator does from the dashboard. Each action names what they saw, which may since have changed."""

import hashlib
from dataclasses import dataclass
from typing import Annotated, Literal
from uuid import UUID

from pydantic import AwareDatetime, Field

from fanboard_domain.arguments import Arguments, Name, OneLineName, Prose
from fanboard_domain.board.notes import NoteId
from fanboard_domain.dashboard.work import Sought
from fanboard_domain.errors import Conflict
from fanboard_domain.missions.missions import Control
from fanboard_domain.models import BaseModel
from fanboard_domain.work.steering import MAX_MESSAGE_CHARS
from fanboard_domain.work.subtasks import OVER, SubtaskStatus


class ActOnTask(Arguments):
    task_id: UUID
    version: Name
    action: Literal["unblock", "cancel", "retry", "accept", "send_back"]
    text: Annotated[Prose, Field(max_length=10_000)] | None = Field(
        default=None, description="For its worker, or the reason for cancelling. Unblocking needs it."
    )


class ActOnMission(Arguments):
    mission_id: UUID
    control: Control


class ActOnFailures(Sought):
    as_of: AwareDatetime = Field(
        description="The `now` of the count. Tasks that failed later are left alone."
    )
    text: Annotated[Prose, Field(max_length=MAX_MESSAGE_CHARS)] | None = Field(
        default=None, description="A message for each."
    )
    retry: bool


class ActOnJob(Arguments):
    control: Literal["pause", "resume", "cancel"]
    budget: Name | None = Field(default=None, description="For resuming: a new one, as `--budget` takes it.")


class Forget(Arguments):
    topic: OneLineName
    note_id: NoteId


class Acted(BaseModel):
    """It was done."""


class ActedOnFailures(BaseModel):
    told: int
    reopened: int


@dataclass(frozen=True, slots=True)
class Situation:
    """What a decision about a task rests on. `lost_parents` failed or were cancelled."""

    status: SubtaskStatus
    reason: str | None
    doubted_attempt: UUID | None
    lost_parents: tuple[UUID, ...]

    @property
    def version(self) -> str:
        """It stays the same while the task only moves between waiting, ready and running."""
        has_stopped = self.status in OVER or self.status is SubtaskStatus.BLOCKED
        stopped_by = (self.status.value, self.reason, self.doubted_attempt)
        decisive = stopped_by if has_stopped else sorted(self.lost_parents)
        return hashlib.sha256(repr(decisive).encode()).hexdigest()[:16]

    def require_version(self, seen: str) -> None:
        if seen != self.version:
            raise Conflict(f"Nothing was done, because the task has changed. {self._described}")

    @property
    def _described(self) -> str:
        if self.status is SubtaskStatus.BLOCKED:
            return "It has another doubted change." if self.doubted_attempt else "It asks a new question."
        if self.lost_parents:
            return "Other tasks hold it now."
        return f"It is {'waiting' if self.status is SubtaskStatus.TODO else self.status} now."
