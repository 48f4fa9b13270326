"""What every kind of workspace can do."""

from dataclasses import replace
from typing import Protocol
from uuid import UUID

from fanboard.runner.process.view import View
from fanboard.runner.workspace.change import Change
from fanboard_domain.models import BaseModel
from fanboard_domain.work.attempts import CheckRun

# A kept change that no attempt has taken up by then is deleted by the next runner to start.
KEPT_DAYS = 14


class Kept(BaseModel):
    """What is kept with a finished change. `doubted_in` is the attempt that doubted it, if one has."""

    summary: str
    messages: int
    baseline: CheckRun | None
    doubted_in: UUID | None

    @staticmethod
    def of(change: Change, doubted_in: UUID | None) -> "Kept":
        summary = change.summary or ""
        return Kept(
            summary=summary, messages=change.messages, baseline=change.baseline, doubted_in=doubted_in
        )

    def onto(self, change: Change) -> Change:
        return replace(change, summary=self.summary, messages=self.messages, baseline=self.baseline)


class Workspace(Protocol):
    async def view(self) -> View:
        """Make it ready for a program."""

    async def change(self) -> Change:
        """What the programs since `view` have done. They must all have ended."""

    async def keep(self, task_id: UUID, change: Change, doubted_in: UUID | None = None) -> None:
        """From now on it outlives the runner."""

    async def kept(self, task_id: UUID) -> tuple[Change, Kept] | None: ...

    async def forget(self, task_id: UUID) -> None: ...
