"""When a job runs out of work, a runner *audits* it: is each done task still on the branch, and still true?

The service cannot run a check. It only keeps the job open until a runner has said what it found.
"""

from datetime import datetime
from typing import Annotated
from uuid import UUID

from pydantic import Field

from fanboard_domain.arguments import Arguments, NotBoolean, Prose, RowId
from fanboard_domain.models import BaseModel
from fanboard_domain.work.attempts import Commit
from fanboard_domain.work.jobs import MAX_TASKS
from fanboard_domain.work.rules import JobRules, RunnerAbilities
from fanboard_domain.work.subtasks import TaskTerms

MAX_REASON_CHARS = 4000


class ListAudits(Arguments):
    group_id: UUID | None = Field(default=None, description="Only this job.")


class DueAudit(JobRules):
    group_id: UUID


class DueAudits(BaseModel):
    items: list[DueAudit]


class HoldAudit(Arguments):
    runner: RunnerAbilities
    holder: UUID = Field(description="Made up by the runner. With the same one, it renews its hold.")
    tip: Commit = Field(description="A job that has been audited is due again if its branch has moved.")
    seconds: Annotated[float, Field(ge=0, le=3600), NotBoolean] = Field(description="0 lets go.")


class HeldAudit(BaseModel):
    is_held: bool = Field(description="False if none is due, or another runner is at it.")
    as_of: datetime | None = Field(description="When a task of the job last became done.")


class PageDoneTasks(Arguments):
    after: RowId = Field(default=0, description="The `next` of the page before.")


class DoneTask(TaskTerms):
    parents: list[UUID]
    commit: str | None
    checked_on: str | None = Field(description="The commit on which its check last passed.")


class DoneTasks(BaseModel):
    items: list[DoneTask]
    next: int | None


class FinishAudit(Arguments):
    as_of: datetime | None = Field(
        default=None, description="The hold's. If work was done since, all is void."
    )
    tip: Commit
    moved: dict[UUID, Commit] = Field(
        default_factory=dict, max_length=MAX_TASKS, description="Tasks whose commits have been rewritten."
    )
    undone: dict[UUID, Annotated[Prose, Field(max_length=MAX_REASON_CHARS)]] = Field(
        default_factory=dict, max_length=MAX_TASKS, description="Tasks that are no longer done, and why."
    )
