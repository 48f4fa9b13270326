"""What a run writes down: one JSON object a line. Times are seconds since the epoch, on one machine."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal, Protocol

from pydantic import BaseModel, Field, TypeAdapter

NO_ANSWER = 0
# The lease of a worker that keeps renewing. Every stall is longer, and no other worker asks for this length.
LIVE_LEASE_SECONDS = 10
# The kinds of work that must all succeed again after a fault.
SERVICES = ("share_note", "take_update", "spawn_task", "coordination")


class Plan(BaseModel):
    """The seed, and the caps that the service was given."""

    entry: Literal["plan"] = "plan"
    seed: int
    max_notes: int = 20
    max_claims: int = 2
    max_leases: int = 3


class Exchange(BaseModel):
    """One HTTP request and its answer. The tries of one call share `call`, which is its Idempotency-Key."""

    entry: Literal["exchange"] = "exchange"
    call: str
    api: str
    operation: str
    session: str | None
    body: dict[str, Any]
    sent: float
    answered: float
    status: int
    answer: Any
    # It reads the state back, after the last fault.
    final: bool = False

    @property
    def is_conclusive(self) -> bool:
        """Otherwise the caller must repeat it."""
        if self.status == 200 and self.operation == "share_note":
            return not any(rejection["retryable"] for rejection in self.answer["rejected"])
        return self.status not in (NO_ANSWER, 429, 503)

    @property
    def service(self) -> str | None:
        """Which of `SERVICES` this shows to be working. A share needs a verdict, and the ledger a change."""
        if self.status != 200 or self.final or self.operation not in SERVICES:
            return None
        if self.operation == "share_note" and not self.answer["admitted"]:
            return None
        if self.operation == "coordination" and self.body["operation"] == "getUnit":
            return None
        return self.operation


class Verdicts(BaseModel):
    """The texts that the model admitted in one well-formed answer."""

    entry: Literal["verdicts"] = "verdicts"
    admitted: list[str]


class Fault(BaseModel):
    """It has `ended` when its target is running again."""

    entry: Literal["fault"] = "fault"
    kind: str
    target: str
    began: float
    ended: float


class JobTask(BaseModel):
    """What `fanboard run` reported of it, then what its agent counted and what git shows."""

    task_id: str
    status: str
    attempts: int
    checked: bool
    commit: str | None
    planned: int
    starts: int
    landed: list[str]
    # Its attempts that ended because their runner was killed.
    killed: int = 0


class Job(BaseModel):
    entry: Literal["job"] = "job"
    exit_code: int | None
    tasks: list[JobTask]
    # Commits that the branch moved to, and on which the suite never passed.
    untested: list[str] = []
    # What its runners said of attempts that were taken from them.
    lost: list[str] = []


class Activity(BaseModel):
    """The seconds in which a worker's log shows it serving, or shows a sweep that beat started."""

    entry: Literal["activity"] = "activity"
    process: str
    times: list[float]


class Mishap(BaseModel):
    """Something that no answer shows: a process that ended by itself, or a secret in a log."""

    entry: Literal["mishap"] = "mishap"
    what: str


Entry = Plan | Exchange | Verdicts | Fault | Job | Activity | Mishap
_ENTRY: TypeAdapter[Entry] = TypeAdapter(Annotated[Entry, Field(discriminator="entry")])


class Write(Protocol):
    def __call__(self, entry: Entry, /) -> None: ...


@contextmanager
def recording(path: Path) -> Iterator[Write]:
    with path.open("w", encoding="utf-8") as file:
        yield lambda entry: print(entry.model_dump_json(), file=file)


def read(path: Path) -> list[Entry]:
    with path.open("rb") as file:
        return [_ENTRY.validate_json(line) for line in file]
