"""Taking work while there is a free slot."""

import asyncio
import math
import shutil
import time
from collections.abc import Awaitable, Callable, Collection, Sequence
from pathlib import Path
from uuid import UUID

from fanboard.client import AsyncClient
from fanboard.harness.concurrency import unless
from fanboard.harness.landing.branch import Branch
from fanboard.harness.leases import take_work
from fanboard.harness.named_agents.choice import AgentChoice
from fanboard.harness.runner.attempt import Attempt, Setup
from fanboard.harness.runner.guard import Guard
from fanboard.harness.runner.options import RunnerOptions
from fanboard.harness.runner.slowdown import Slowdown
from fanboard.harness.runner.streak import Streak
from fanboard_domain.errors import Invalid
from fanboard_domain.work.attempts import AgentUsage, Ending, RunnerAbilities
from fanboard_domain.work.subtasks import Assignment, TakeWork

# Short, because a runner that is told to stop sees its poll through: an abandoned one might still get work.
_POLL_SECONDS = 2


class Runner:
    def __init__(
        self,
        client: AsyncClient,
        options: RunnerOptions,
        command: Sequence[str],
        *,
        log: Callable[[str], None],
        slots: int = 1,
        group_id: UUID | None = None,
        agent_types: Sequence[str] | None = None,
        until_idle: bool = False,
        folder: Path | None = None,
    ) -> None:
        """`command` is empty if `options` names an agent."""
        self.group_id = group_id
        self.on_usage: Callable[[AgentUsage], Awaitable[None]] | None = None
        # The sessions of its attempts at `group_id`. Of each, its log tells the ending.
        self.attempt_ids: set[UUID] = set()
        self._client, self._options, self._log = client, options, log
        self._agent = AgentChoice(options.agent, options.model, options.yes) if options.agent else None
        self._command = [self._agent.program] if self._agent else list(command)
        self._folder = folder or Path.cwd()
        self._slots, self._agent_types, self._until_idle = slots, agent_types, until_idle
        self.branch: Branch | None = None
        self._is_prepared = False
        self._running: set[asyncio.Task[None]] = set()
        self._stop = asyncio.Event()
        self._streak = Streak(options.max_quick_failures)
        self._slowdown = Slowdown(options.backoff)
        # When the last of the retries that it has caused is due, on the monotonic clock.
        self._last_retry_at = 0.0

    async def prepare(self) -> None:
        """Refuse what cannot work, before any task is loaded or taken. It makes the branch if that is new."""
        if self._is_prepared:
            return
        name, options = self._command[0], self._options
        if (program := shutil.which(name)) is None:
            raise Invalid(f"There is no program {name!r} to run, or it is not executable.")
        if self._agent:
            self._agent.require_able()
            await self.require_able(self._agent_types or ())
            if self._agent.warning:
                self._log(self._agent.warning)
        if options.merge_into:
            self._command[0] = str(Path.cwd() / program)  # It starts in a worktree, which may not have it.
            self.branch = await Branch.open(self._folder, options.merge_into, options.remote)
            if await self.branch.checkout_has_changes():
                self._log(f"Attempts start from {options.merge_into}, without your uncommitted changes.")
        self._is_prepared = True

    async def require_able(self, agent_types: Collection[str]) -> None:
        """Refuse if its named agent cannot apply one of these definitions."""
        if self._agent and agent_types:
            for definition in await self._client.agents():
                if definition.name in agent_types:
                    self._agent.require_able(definition)

    @property
    def waiting(self) -> str | None:
        """Why it takes no work just now, if that is the program's wish."""
        if pause := self._slowdown.pause:
            return (
                f"Slowed down: no new attempt for {math.ceil(pause)} s. An attempt was {self._slowdown.cause}"
            )
        return None

    def stop(self) -> None:
        """Take no more work, end the programs and hand their work back."""
        self._stop.set()

    async def settle(self) -> None:
        """Wait for the attempts under way. A program may still be printing after its task is done."""
        if self._running:
            await asyncio.wait(self._running)

    async def run(self) -> None:
        await self.prepare()
        with Guard() as guard:
            if self.branch:
                await self.branch.hold(guard)
            setup = Setup(
                self._client,
                self._options,
                self._command,
                self._agent,
                self._folder,
                self.branch,
                guard,
                self._stop,
            )
            try:
                await self._fill_slots(setup)
            finally:
                self.stop()
                await asyncio.gather(*self._running)

    async def _fill_slots(self, setup: Setup) -> None:
        while not self._stop.is_set():
            for finished in [task for task in self._running if task.done()]:
                self._running.remove(finished)
                finished.result()
            if self._streak.is_too_long and not self._running:
                raise Invalid(_one_line(str(self._streak)))
            may_be_idle = not self._running and time.monotonic() > self._last_retry_at
            if self._streak.is_too_long or len(self._running) >= self._slots:
                await asyncio.wait(self._running, return_when=asyncio.FIRST_COMPLETED)
            elif pause := max(self._streak.pause, self._slowdown.pause):
                await unless(self._stop, asyncio.sleep(min(pause, 1)))  # An attempt may end it sooner.
            elif assignment := await unless(self._stop, self._take(), grace=_POLL_SECONDS + 2):
                self._slowdown.note_start()
                self._running.add(asyncio.create_task(self._see_through(setup, assignment)))
            elif self._until_idle and may_be_idle:
                return

    async def _take(self) -> Assignment | None:
        options = self._options
        wanted = TakeWork(
            group_id=self.group_id,
            agent_types=list(self._agent_types) if self._agent_types else None,
            lease_seconds=options.lease_seconds,
            wait_seconds=_POLL_SECONDS,
            runner=RunnerAbilities(
                has_check=bool(options.check), merge_into=options.merge_into, has_remote=bool(options.remote)
            ),
        )
        return await take_work(self._client, wanted, self._log)

    async def _see_through(self, setup: Setup, assignment: Assignment) -> None:
        name = _one_line(f"{assignment.name or assignment.task_id} attempt {assignment.attempt}")
        self._log(f"{name} started: {_one_line(assignment.goal[:100])}")
        if self.group_id:
            self.attempt_ids.add(assignment.session_id)
        began_at = time.monotonic()
        attempt = Attempt(setup, assignment)
        result = await attempt.run()
        if self.on_usage and attempt.usage:
            await self.on_usage(attempt.usage)
        said, retry_in = _one_line(result.said), result.retry_in_seconds
        self._log(f"{name} {said}" + (f" (again in {retry_in:g} s)" if retry_in else ""))
        if retry_in is not None:
            self._last_retry_at = max(self._last_retry_at, time.monotonic() + retry_in)
        is_postponed = result.ending is Ending.POSTPONED
        self._slowdown.note_ending(began_at, said if is_postponed else None)
        if not is_postponed:
            self._streak.note(result.setup_fault)
        elif pause := self._slowdown.pause:
            self._log(f"Slowed down: no new attempt for {math.ceil(pause)} s.")


def _one_line(text: str) -> str:
    return " ".join(text.split())
