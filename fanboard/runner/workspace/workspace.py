"""What every kind of workspace can do."""

from typing import Protocol
from uuid import UUID

from fanboard.runner.process.view import View
from fanboard.runner.workspace.change import Change
from fanboard_domain.models import BaseModel

# A kept change that no attempt has taken up by then is deleted by the next runner to start.
KEPT_DAYS = 14


class Kept(BaseModel):
    """What is kept with a finished change. One from before the operator's last message is not used."""

    summary: str
    messages: int


class Workspace(Protocol):
    async def view(self) -> View:
        """Make it ready for a program."""

    async def change(self) -> Change:
        """What the programs since `view` have done. They must all have ended."""

    async def keep(self, task_id: UUID, change: Change, kept: Kept) -> None:
        """From now on it outlives the runner."""

    async def take_up(self, task_id: UUID, messages: int) -> Change | None:
        """The task's kept change, which the workspace then holds."""

    async def forget(self, task_id: UUID) -> None: ...
