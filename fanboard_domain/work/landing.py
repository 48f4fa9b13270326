"""A fan-out's queue of attempts whose changes wait to land on one branch.

Each attempt builds its *candidate* commit on that of the attempt ahead, and checks it meanwhile, so checks
overlap. The queue only saves work: git's compare-and-swap alone keeps an unchecked commit off the branch.
"""

from uuid import UUID

from pydantic import Field

from fanboard_domain.arguments import Arguments, Prose, WaitSeconds
from fanboard_domain.models import BaseModel
from fanboard_domain.work.attempts import Commit, Paths


class QueueToLand(Arguments):
    paths: Paths = Field(description="Those that the attempt changes.")
    candidate: Commit | None = Field(default=None, description="What the attempt behind should build on.")


class WatchQueue(Arguments):
    """What the caller last saw. It is answered once that has changed."""

    ahead: UUID | None = None
    candidate: Commit | None = None
    wait_seconds: WaitSeconds = 0


class QueuePlace(BaseModel):
    queued: bool = Field(description="False until it has asked, and while a path of its is reserved.")
    ahead: UUID | None = Field(description="The attempt that it waits for.")
    candidate: Commit | None = Field(description="That attempt's, once it has one.")


class StartLanding(Arguments):
    commit: Commit
    summary: Prose = Field(description="The subtask's result, unless the agent gave one.")
