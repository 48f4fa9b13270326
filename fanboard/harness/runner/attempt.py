"""One attempt, from its lease to its ending."""

import asyncio
import math
import os
import time
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NoReturn

from fanboard.client import AsyncClient
from fanboard.harness.concurrency import first_of, unless
from fanboard.harness.landing.branch import Branch
from fanboard.harness.landing.git import GitError, outside_any_checkout
from fanboard.harness.landing.isolation import IsolatedAttempt
from fanboard.harness.leases import Lease, through_outages
from fanboard.harness.named_agents.choice import AgentChoice
from fanboard.harness.runner import agent_output, launch, prompt
from fanboard.harness.runner.check import Check
from fanboard.harness.runner.guard import Guard
from fanboard.harness.runner.log import Log
from fanboard.harness.runner.options import DEFAULT_TIMEOUT_SECONDS, RunnerOptions
from fanboard.harness.runner.program import Launch, ProgramRun, run_program, tail
from fanboard.harness.runner.slowdown import TRY_LATER_STATUS
from fanboard.harness.runner.streak import QUICK_SECONDS
from fanboard_domain import operations
from fanboard_domain.board.evidence import excerpt
from fanboard_domain.errors import FanboardError, Invalid
from fanboard_domain.sessions.sessions import SessionStatus
from fanboard_domain.work.attempts import AgentUsage, Ending, FinishAttempt
from fanboard_domain.work.subtasks import Assignment, SubtaskStatus, WorkerContext

# What a program gets to wind up in, after it has ended its own attempt.
_WIND_UP_SECONDS = 30
# What the service and git get to hear of an attempt in, once the runner is stopping.
_LAST_WORD_SECONDS = 5
# A shell's statuses for a command that it cannot run.
_NO_SUCH_COMMAND = (126, 127)
_BRIEF_CHARS = 300


@dataclass(frozen=True, slots=True)
class Setup:
    """What all of a runner's attempts share. With `agent`, `command` is only the program."""

    client: AsyncClient
    options: RunnerOptions
    command: Sequence[str]
    agent: AgentChoice | None
    folder: Path
    branch: Branch | None
    guard: Guard
    stop: asyncio.Event


@dataclass(frozen=True, slots=True)
class Result:
    """`said` is for the log. `setup_fault` is set if every other task would probably fail in the same way."""

    said: str
    ending: Ending | None = None
    retry_in_seconds: float | None = None
    setup_fault: str | None = None


class Attempt:
    def __init__(self, setup: Setup, assignment: Assignment) -> None:
        self._setup, self._assignment = setup, assignment
        # A job's own globs hold whoever runs it. They can only forbid more.
        protect = tuple(dict.fromkeys([*setup.options.protect, *assignment.protect]))
        self._options = replace(setup.options, protect=protect)
        self._lease = Lease(setup.client, assignment.session_id, setup.options.lease_seconds)
        self._log = Log(self._lease, secret=assignment.token)
        self._isolated: IsolatedAttempt | None = None
        self._check: Check | None = None
        self.usage: AgentUsage | None = None
        self._setup_fault: str | None = None

    async def run(self) -> Result:
        setup = self._setup
        async with AsyncExitStack() as cleanup:
            scratch = await cleanup.enter_async_context(setup.guard.scratch())
            if setup.branch:
                self._isolated = IsolatedAttempt(
                    self._lease,
                    self._assignment,
                    setup.branch,
                    self._options.protect,
                    setup.guard,
                    scratch,
                    cleanup,
                )
            ending = await self._under_lease(scratch)
            try:
                telling = self._lease.keep_during(self._finish(ending) if ending else self._hand_back())
                result = await unless(setup.stop, telling, grace=_LAST_WORD_SECONDS)
            except FanboardError as refusal:
                return Result(f"dropped: {refusal.detail}")
        return result or Result("stopped, and the service could not be told")

    async def _under_lease(self, scratch: Path) -> FinishAttempt | None:
        """Gives None if the runner was stopped first."""
        working = first_of(self._work(scratch), self._keep_lease(), self._log.send_as_it_comes())
        try:
            ending = await unless(self._setup.stop, working)
        except (GitError, Invalid, OSError) as error:
            self._setup_fault = str(error)
            return FinishAttempt(ending=Ending.FAILED, text=str(error))
        except FanboardError as loss:
            return await self._if_landed() or FinishAttempt(ending=Ending.FAILED, text=loss.detail)
        # A service manager signals the program along with the runner, and that is no failure of the attempt.
        if ending is None or (self._setup.stop.is_set() and ending.ending is not Ending.DONE):
            return await self._if_landed()
        return ending

    async def _work(self, scratch: Path) -> FinishAttempt:
        work = await through_outages(self._lease.session.worker_context)
        inherited = outside_any_checkout(os.environ) if self._isolated else os.environ
        environment = launch.check_environment(inherited, self._assignment, scratch)
        agent = partial(self._run_agent, work, environment, scratch)
        if self._isolated:
            return await self._isolated.run(work, agent, partial(self._check_in, environment))

        word = await agent(self._setup.folder, None)
        if word.ending is Ending.DONE and (check := self._check_in(environment, self._setup.folder)):
            if not (run := await check.run()).passed:
                return await check.fail(run)
            await check.record(run)
        return word

    async def _run_agent(
        self,
        work: WorkerContext,
        environment: dict[str, str],
        scratch: Path,
        folder: Path,
        earlier_diff: str | None,
    ) -> FinishAttempt:
        setup, earlier_changes = self._setup, None
        environment = environment | launch.program_environment(
            setup.client.url, self._assignment, work, folder, scratch
        )
        if earlier_diff:
            patch = launch.write_private(scratch / "earlier.patch", earlier_diff)
            environment["FANBOARD_EARLIER_PATCH"] = str(patch)
            earlier_changes = prompt.describe_changes(earlier_diff, patch)
        start = Launch(setup.command, folder, environment, self._time_limit)
        start = launch.with_prompt(start, prompt.prompt_for(work, self._options, earlier_changes), scratch)
        if agent := setup.agent:  # Only now, so that nothing in a definition is taken for a placeholder.
            arguments = [*setup.command, *agent.for_worker(work.agent, work.host_tools, scratch)]
            start = replace(start, arguments=arguments, environment=environment | agent.variables(os.environ))

        began = time.monotonic()
        ran = await run_program(start, setup.guard, self._log.write)
        self.usage = agent_output.usage_of(ran.output, ran.errors)
        word = _word_of(ran)
        if word.ending is Ending.FAILED and self._lease.is_in_outage:  # It may have needed the service.
            text = f"It failed while Fanboard was not answering. {word.text}"
            word = FinishAttempt(ending=Ending.POSTPONED, text=text)
        if word.ending is Ending.FAILED and time.monotonic() - began < min(
            QUICK_SECONDS, start.seconds or math.inf
        ):
            self._setup_fault = agent_output.reason_for(ran, _BRIEF_CHARS)
        if self._options.check:  # Its output comes after the program's.
            await self._log.flush(check_is_next=word.ending is Ending.DONE)
        return word

    def _check_in(self, environment: dict[str, str], folder: Path) -> Check | None:
        if command := self._options.check:
            seconds = self._options.check_timeout or self._time_limit or DEFAULT_TIMEOUT_SECONDS
            name = self._assignment.name or str(self._assignment.task_id)
            self._check = Check(command, folder, environment, seconds, self._setup.guard, self._lease, name)
        return self._check

    @property
    def _time_limit(self) -> float | None:
        of_a_job = DEFAULT_TIMEOUT_SECONDS if self._assignment.name else None
        return self._assignment.timeout_seconds or self._options.timeout or of_a_job

    async def _keep_lease(self) -> NoReturn:
        try:
            await self._lease.keep()
        except FanboardError:
            if await self._own_ending():
                await asyncio.sleep(_WIND_UP_SECONDS)
            raise

    async def _own_ending(self) -> str | None:
        """How the program itself ended the attempt, if it did."""
        with suppress(FanboardError, TimeoutError):
            async with asyncio.timeout(_LAST_WORD_SECONDS):
                if (await self._lease.session.get()).status is SessionStatus.COMPLETED:
                    return "completed"
                if (await self._lease.session.worker_context()).status is SubtaskStatus.BLOCKED:
                    return "blocked"
        return None

    async def _if_landed(self) -> FinishAttempt | None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_LAST_WORD_SECONDS):
                return await self._isolated.abandon() if self._isolated else None
        return None

    async def _finish(self, ending: FinishAttempt) -> Result:
        is_done = ending.ending is Ending.DONE
        more = {
            "diff": await self._isolated.diff(ending) if self._isolated else None,
            "log": await self._log.last_piece(),
            "usage": self.usage,
            "backoff_seconds": self._options.backoff,
            "max_wait_seconds": self._options.max_wait,
        }
        finished = await self._lease.perform(operations.FINISH_ATTEMPT, ending.model_copy(update=more))
        brief = self._setup_fault or excerpt(ending.text, _BRIEF_CHARS)
        if finished.ending is None:
            return Result(await self._own_ending() or f"stopped: {brief}")
        if is_done:
            landed = f", landed as {ending.commit[:12]}" if ending.commit else ""
            return Result("completed" + (" and checked" if self._options.check else "") + landed, Ending.DONE)
        run = self._check and self._check.deciding_run
        fault = brief if run and run.exit_status in _NO_SUCH_COMMAND else self._setup_fault
        return Result(f"{finished.ending}: {brief}", ending.ending, finished.retry_in_seconds, fault)

    async def _hand_back(self) -> Result:
        await through_outages(self._lease.session.release_lease)
        await self._log.flush()
        return Result("handed back")


def _word_of(ran: ProgramRun) -> FinishAttempt:
    """What the program's exit says of its attempt."""
    if ran.status == 0:
        summary = tail(agent_output.summary_of(ran.output).strip())
        return FinishAttempt(
            ending=Ending.DONE, text=summary or "The program exited with status 0 and printed nothing."
        )
    if ran.status == TRY_LATER_STATUS:
        return FinishAttempt(ending=Ending.POSTPONED, text=ran.reason())
    if quota := agent_output.quota_message(ran.output, ran.errors):
        return FinishAttempt(ending=Ending.POSTPONED, text=tail(quota))
    return FinishAttempt(ending=Ending.FAILED, text=agent_output.reason_for(ran))
