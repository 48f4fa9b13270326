"""A job: a fan-out whose subtasks are all given at once, by name, and which no agent coordinates."""

import heapq
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Self
from uuid import UUID

from pydantic import Field, ValidationError, model_validator

from fanboard_domain.arguments import Arguments, Name, NotBoolean, OneLineName, Prose, Text
from fanboard_domain.errors import Invalid
from fanboard_domain.models import BaseModel
from fanboard_domain.work.attempts import Commit
from fanboard_domain.work.rules import JobRules
from fanboard_domain.work.steering import PilotSize
from fanboard_domain.work.subtasks import DEFAULT_ATTEMPTS
from fanboard_domain.work.variables import Variables

# Unless the service's setting says otherwise, and whatever that says.
DEFAULT_TASKS, MAX_TASKS = 20_000, 100_000
# Names in `after`, over the whole job. It bounds the cost of finding what a finished task sets free.
MAX_DEPENDENCIES = 100_000
MAX_GLOBS = 200
MAX_JOB_BYTES = 64 * 2**20

_NAMES_SHOWN = 8


class JobTask(Arguments):
    name: OneLineName = Field(description="No other task of the job has it.")
    goal: Prose
    context: Annotated[Text, Field(max_length=100_000)] | None = None
    after: list[OneLineName] = Field(
        default_factory=list, max_length=MAX_TASKS, description="The tasks that must be done first."
    )
    priority: Annotated[int, Field(ge=-(10**9), le=10**9), NotBoolean] = Field(
        default=0, description="Of the tasks that are ready, the highest goes first."
    )
    max_attempts: Annotated[int, Field(ge=1, le=20), NotBoolean] = DEFAULT_ATTEMPTS
    timeout_seconds: Annotated[float, Field(gt=0, le=30 * 86_400), NotBoolean] | None = Field(
        default=None, description="For one attempt."
    )
    agent_type: Name | None = Field(default=None, description="The name of a sub-agent definition.")
    vars: Variables = Field(default_factory=dict, description="Variables for its program and its check.")
    paths: list[Name] | None = Field(
        default=None, max_length=MAX_GLOBS, description="Globs of all that it may change. [] allows nothing."
    )


class GraphFault(ValueError):
    """`index` is the place in the list of the task at fault."""

    def __init__(self, index: int, message: str) -> None:
        super().__init__(message)
        self.index = index


class NewJob(JobRules, Arguments):
    title: Annotated[Text, Field(max_length=1000)] | None = None
    tasks: list[JobTask] = Field(min_length=1, max_length=MAX_TASKS)
    topic: OneLineName | None = Field(
        default=None, description="Its board, which is rolling, has this topic."
    )
    pilot: PilotSize | None = None

    @classmethod
    def parse_with(cls, rules: JobRules, tasks: list[JobTask]) -> Self:
        try:
            return cls(**dict(rules), tasks=tasks)
        except ValidationError as error:
            raise Invalid.from_validation(error) from None

    @model_validator(mode="after")
    def _can_be_run(self) -> Self:
        self.needs_check |= self.check is not None
        if (self.protect or self.needs_remote or self.suite) and not self.merge_into:
            raise ValueError("suite, protect and needs_remote need merge_into")
        if not self.merge_into and (limited := [task for task in self.tasks if task.paths is not None]):
            raise ValueError(f"the paths of task {limited[0].name!r} need merge_into")
        try:
            parents_first(self.tasks)
        except GraphFault as fault:
            raise ValueError(f"tasks.{fault.index}: {fault}") from None
        return self


class Job(BaseModel):
    group_id: UUID = Field(description="Its root session.")
    tasks: int


class AmendJob(Arguments):
    tasks: list[JobTask] = Field(min_length=1, max_length=MAX_TASKS)


class Amended(BaseModel):
    added: int
    edited: int = Field(description="Tasks that are not done, and have taken their new goals and terms.")
    unlisted: int = Field(description="Tasks that the job has and the request lacks. They stay.")
    outdated: int = Field(description="Done tasks to which the request gives another goal. They stay done.")


class DropTask(Arguments):
    task_id: UUID
    moved: dict[UUID, Commit] = Field(
        default_factory=dict, max_length=MAX_TASKS, description="The new commits of the tasks after it."
    )


def parents_first(tasks: Sequence[JobTask]) -> list[JobTask]:
    """The tasks in their own order, except that each follows those in its `after`. Raises `GraphFault`."""
    graph = TopologicalSorter(_parents(tasks))
    try:
        graph.prepare()
    except CycleError as error:
        raise _cycle(tasks, error.args[1][:0:-1]) from None
    ordered, free = list[JobTask](), list[int]()
    while graph.is_active():
        for index in graph.get_ready():
            heapq.heappush(free, index)
        graph.done(first := heapq.heappop(free))
        ordered.append(tasks[first])
    return ordered


def _parents(tasks: Sequence[JobTask]) -> dict[int, set[int]]:
    places: dict[str, int] = {}
    for index, task in enumerate(tasks):
        if places.setdefault(task.name, index) != index:
            raise GraphFault(index, f"an earlier task is named {task.name!r} too")
    parents, dependencies = {}, 0
    for index, task in enumerate(tasks):
        if unknown := [name for name in task.after if name not in places]:
            raise GraphFault(index, f"after: no task is named {unknown[0]!r}")
        parents[index] = {places[name] for name in task.after}
        if (dependencies := dependencies + len(parents[index])) > MAX_DEPENDENCIES:
            raise GraphFault(index, f"after: a job holds {MAX_DEPENDENCIES:,} dependencies at most")
    return parents


def _cycle(tasks: Sequence[JobTask], ring: list[int]) -> GraphFault:
    """Each of `ring` comes after the next, and the last after the first."""
    start = ring.index(min(ring))
    names = [repr(tasks[index].name) for index in ring[start:] + ring[:start]]
    if len(names) > _NAMES_SHOWN:
        names[_NAMES_SHOWN - 1 :] = [f"{len(names) - _NAMES_SHOWN + 1} more"]
    return GraphFault(ring[start], f"after: this is a cycle: {' after '.join([*names, names[0]])}")
