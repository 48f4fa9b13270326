"""The queue of attempts whose changes wait to land. There is one for each repository's branch.

One runner at a time *holds* it, and is its *lander*: it tests what waits, moves the branch, and leaves a
verdict for each attempt. The queue only saves work. Git's compare-and-swap alone keeps an unchecked commit
off the branch.
"""

from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field

from fanboard_domain.arguments import Arguments, NotBoolean, Prose, Text, WaitSeconds
from fanboard_domain.models import BaseModel
from fanboard_domain.work.attempts import CheckRun, Commit, Ending, Paths, Seconds
from fanboard_domain.work.subtasks import TaskTerms

MAX_BATCH = 256

Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
_Count = Annotated[float, Field(ge=0, le=10**6), NotBoolean]
_Size = Annotated[int, Field(ge=0, le=MAX_BATCH), NotBoolean]


class QueueToLand(Arguments):
    paths: Paths = Field(description="Those that the attempt changes.")
    candidate: Commit | None = Field(default=None, description="Its change as one commit, with a ticket.")
    queue: Digest | None = Field(default=None, description="That of the repository's branch.")
    terms: Digest | None = Field(default=None, description="Only a lander with the same commands takes it.")
    check: CheckRun | None = Field(default=None, description="The run that passed on its candidate.")
    summary: Prose | None = Field(default=None, description="The task's result, unless the agent gave one.")


class WatchQueue(Arguments):
    """What the caller last saw. It is answered once that has changed."""

    ahead: UUID | None = None
    candidate: Commit | None = None
    wait_seconds: WaitSeconds = 0


class QueuePlace(BaseModel):
    queued: bool = Field(description="False until it has asked, and while a path of its is reserved.")
    ahead: UUID | None = Field(description="The attempt of its fan-out that it waits for.")
    candidate: Commit | None = Field(description="That attempt's, once it has one.")


class StartLanding(Arguments):
    commit: Commit
    summary: Prose = Field(description="The subtask's result, unless the agent gave one.")
    changed_nothing: bool = Field(default=False, description="The commit is on the branch already.")


class History(Arguments):
    """What the landers of a branch have seen lately."""

    changes: _Count = 0
    breaks: _Count = Field(default=0, description="Those of the changes that were sent back.")
    runs: _Count = Field(default=0, description="Runs of the suite on commits that proved sound.")
    flakes: _Count = Field(default=0, description="Those of the runs that failed.")


class Memory(Arguments):
    """What a lander leaves for the next one, and for whoever watches."""

    history: History = History()
    green: Digest | None = Field(default=None, description="The suite and the commit of the latest pass.")
    suite_seconds: Seconds | None = Field(default=None, description="How long that took.")
    terms: Digest | None = Field(default=None, description="Those of the lander that it took so long.")
    batch: _Size = Field(default=0, description="How many changes are under test.")
    runs: _Size = Field(default=0, description="How many runs of the suite are under way.")


class AsLander(Arguments):
    queue: Digest
    holder: UUID = Field(description="Made up by the runner.")


class HoldQueue(AsLander):
    seconds: Annotated[float, Field(ge=0, le=3600), NotBoolean] = Field(description="0 lets go.")
    memory: Memory | None = Field(default=None, description="Only from the one that holds it already.")


class HeldQueue(BaseModel):
    is_held: bool = Field(description="False if another runner holds it.")
    memory: Memory


class ReadQueue(Arguments):
    queue: Digest
    terms: Digest | None = Field(default=None, description="List the oldest entries with these.")


class Entry(TaskTerms):
    session_id: UUID
    commit: Commit
    landing_commit: Commit | None = Field(description="A lander was given leave to land it as this.")


class Verdict(Arguments):
    """The attempt's own runner ends it so."""

    session_id: UUID
    ending: Literal[Ending.DONE, Ending.FAILED, Ending.CONFLICT, Ending.POSTPONED]
    text: Annotated[Text, Field(max_length=50_000)] = ""
    commit: Commit | None = None
    conflicts: Paths = Field(default_factory=list)
    check: CheckRun | None = Field(default=None, description="Its own, which failed on what would land.")
    is_refused: bool = Field(default=False, description="The change is sound, but git would not take it.")


class QueueState(BaseModel):
    is_held: bool
    waiting: int
    next_terms: str | None = Field(description="Those of the oldest entry. A lander with others lets go.")
    entries: list[Entry]
    verdicts: list[Verdict] = Field(description="Those of the attempts that have yet to end.")
    memory: Memory


class Landing(Arguments):
    session_id: UUID
    commit: Commit
    changed_nothing: bool = False
    check: CheckRun | None = Field(default=None, description="Unless the commit is the one that it queued.")


class StartBatch(AsLander):
    landings: list[Landing] = Field(min_length=1, max_length=MAX_BATCH)
    suite: CheckRun | None = Field(default=None, description="The run that passed on the last commit.")


class Leave(BaseModel):
    refused: list[UUID] = Field(description="If there are any, none of the batch has leave.")


class GiveVerdicts(AsLander):
    verdicts: list[Verdict] = Field(max_length=MAX_BATCH)


class Testing(BaseModel):
    """What a branch's lander is at."""

    batch: int
    runs: int
    since: datetime
    usual_seconds: float | None


class Flakiness(BaseModel):
    trees: int = Field(description="How many both failed and passed the suite.")
    failures: list[CheckRun] = Field(description="The latest few.")
