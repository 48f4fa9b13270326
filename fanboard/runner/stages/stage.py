"""What a stage is given, and what it gives."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field

from fanboard.runner.agents.agent import Agent, Judge
from fanboard.runner.landing.lander import Lander
from fanboard.runner.landing.queue import Queue
from fanboard.runner.lease import Lease, through_outages
from fanboard.runner.log import Log
from fanboard.runner.options import DEFAULT_TIMEOUT_SECONDS
from fanboard.runner.process.environment import task_variables
from fanboard.runner.site import Site
from fanboard.runner.slots import Slots
from fanboard.runner.workspace.change import Change
from fanboard.runner.workspace.clone import Clone
from fanboard.runner.workspace.workspace import Workspace
from fanboard_domain.arguments import made_storable
from fanboard_domain.board.evidence import excerpt
from fanboard_domain.work.attempts import Doubt, Ending
from fanboard_domain.work.subtasks import Assignment, WorkerContext

_TEXT_CHARS = 50_000


@dataclass(frozen=True, slots=True)
class Outcome:
    """How an attempt ends. `text` is the summary of work that is done, and else the reason."""

    ending: Ending
    text: str
    commit: str | None = None
    conflicts: Sequence[str] = ()
    doubts: Sequence[Doubt] = ()
    # Every other task would probably fail in the same way.
    is_shared_fault: bool = False
    # The next attempt may take the change up and start no agent: it was not at fault, or a person accepts it.
    keeps_change: bool = False
    # The ids of the notes that it has put on the board, by their causes.
    notes: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Attempt:
    site: Site
    agent: Agent
    reviewer: Judge | None
    slots: Slots
    lander: Lander | None
    assignment: Assignment
    lease: Lease
    log: Log
    workspace: Workspace
    # Closing it frees the slot and the workspace's files for another attempt.
    seat: AsyncExitStack

    async def context(self) -> WorkerContext:
        return await through_outages(self.lease.session.worker_context)

    async def text_to_send(self, outcome: Outcome) -> str:
        """Masked, and cut to what the service keeps."""
        masked = await asyncio.to_thread(self.site.sandbox.secrets.mask_output, outcome.text)
        return excerpt(made_storable(masked), _TEXT_CHARS)

    @property
    def clone(self) -> Clone:
        """For the stages that run only under `--merge-into`, as is `queue`."""
        assert isinstance(self.workspace, Clone)
        return self.workspace

    @property
    def queue(self) -> Queue:
        assert self.site.branch is not None
        return Queue(self.lease, self.site.branch, self.assignment.task_id)

    @property
    def protect(self) -> list[str]:
        """A job's own globs hold whoever runs it. They can only forbid more."""
        return list(dict.fromkeys([*self.site.options.protect, *self.assignment.protect]))

    @property
    def variables(self) -> dict[str, str]:
        return task_variables(self.assignment)

    @property
    def agent_seconds(self) -> float | None:
        of_a_job = DEFAULT_TIMEOUT_SECONDS if self.assignment.is_of_a_job else None
        return self.assignment.timeout_seconds or self.site.options.timeout or of_a_job

    @property
    def check_seconds(self) -> float:
        return self.site.options.check_seconds(self.assignment)


Stage = Callable[[Attempt, Change], Awaitable[Change | Outcome]]
"""It passes the change on, perhaps amended, or says how the attempt ends."""


def failure(reason: str) -> Outcome:
    return Outcome(Ending.FAILED, reason)
