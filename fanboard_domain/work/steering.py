"""An operator's say over a subtask: a message for its worker, and another try."""

from collections.abc import Iterable
from typing import Annotated
from uuid import UUID

from pydantic import Field

from fanboard_domain.arguments import Arguments, NotBoolean, Prose
from fanboard_domain.models import BaseModel
from fanboard_domain.work.usage import Budget

MAX_MESSAGE_CHARS = 2000
MAX_MESSAGES_A_TASK = 20
# So that an update fits into what Claude Code takes from one hook.
MESSAGES_AN_UPDATE = 4
# A job pauses once this many have failed for one cause.
FAILURES_IN_A_ROW = 10
PILOT_PAUSE = "It runs only a pilot."

PilotSize = Annotated[
    int, Field(ge=1, le=10_000, description="Run only this many tasks, from all over the job."), NotBoolean
]


class TellTask(Arguments):
    task_id: UUID
    text: Annotated[Prose, Field(max_length=MAX_MESSAGE_CHARS)]


class Told(BaseModel):
    task_id: UUID
    session_id: UUID | None = Field(
        description="The attempt whose next update it is. Null if none is active."
    )


class RetryTasks(Arguments):
    task_id: UUID | None = Field(
        default=None, description="One that failed, was cancelled or is blocked. Without it, all that failed."
    )


class AcceptTask(Arguments):
    task_id: UUID = Field(description="One that waits with doubts.")


class PauseJob(Arguments):
    pass


class ResumeJob(Arguments):
    budget: Budget | None = Field(
        default=None, description="In place of its own. It counts all that was spent."
    )
    pilot: PilotSize | None = None


class Paused(BaseModel):
    paused: str | None = Field(description="Why the job is paused. Null if it is not.")


class Retried(BaseModel):
    task_ids: list[UUID]


def render_messages(texts: Iterable[str]) -> str:
    """No other update starts so, and a note that quotes the mark loses its bracket."""
    return "\n".join(f"[operator] Message from the operator, who runs this fan-out: {text}" for text in texts)
