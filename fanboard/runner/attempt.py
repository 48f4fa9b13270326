"""One attempt, from its lease to its ending. No attempt ends anywhere else."""

import asyncio
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, replace
from typing import NoReturn

from fanboard.concurrency import first_of, unless
from fanboard.runner.agents.agent import Agent, Judge
from fanboard.runner.halt import Halt
from fanboard.runner.landing.chain import storable_paths
from fanboard.runner.landing.lander import Lander
from fanboard.runner.lease import Lease, Leases, through_outages
from fanboard.runner.log import Log
from fanboard.runner.site import Site
from fanboard.runner.slots import Slots
from fanboard.runner.stages.baseline import baseline
from fanboard.runner.stages.check import check
from fanboard.runner.stages.doubt import doubt
from fanboard.runner.stages.hooks import run_hooks
from fanboard.runner.stages.inspect import inspect
from fanboard.runner.stages.land import land
from fanboard.runner.stages.lessons import share_lessons
from fanboard.runner.stages.prepare import prepare
from fanboard.runner.stages.review import review
from fanboard.runner.stages.stage import Attempt, Outcome, Stage
from fanboard.runner.stages.work import work
from fanboard.runner.workspace.change import Change
from fanboard.runner.workspace.git import GitError
from fanboard_domain import operations
from fanboard_domain.board.evidence import excerpt
from fanboard_domain.errors import FanboardError, Invalid
from fanboard_domain.sessions.sessions import SessionStatus
from fanboard_domain.work.attempts import Ending, FinishAttempt
from fanboard_domain.work.subtasks import Assignment, SubtaskStatus

IN_PLACE: list[Stage] = [prepare, baseline, work, check]
ON_A_BRANCH: list[Stage] = [prepare, baseline, work, inspect, run_hooks, check, doubt, review, land]

# What a program gets to wind up in, after it has ended its own attempt.
_WIND_UP_SECONDS = 30
# What the service and git get to hear of an attempt in, once the runner is stopping.
_LAST_WORD_SECONDS = 5
_BRIEF_CHARS = 300


@dataclass(frozen=True, slots=True)
class Result:
    """`said` is for the runner's log. `halt` is why the runner must take no more work."""

    said: str
    ending: Ending | None = None
    retry_in_seconds: float | None = None
    shared_fault: str | None = None
    halt: str | None = None
    audit_is_due: bool = False


async def see_through(
    leases: Leases,
    site: Site,
    agent: Agent,
    reviewer: Judge | None,
    slots: Slots,
    lander: Lander | None,
    assignment: Assignment,
    stop: asyncio.Event,
) -> Result:
    """Whatever goes wrong in it, it gives a result, and so stops no other attempt. It frees its slot."""
    lease = Lease(leases, assignment.session_id)
    log = Log(lease, site.sandbox.secrets)
    try:
        async with AsyncExitStack() as seat:
            seat.callback(slots.give_back)
            workspace = await seat.enter_async_context(site.workspace())
            attempt = Attempt(site, agent, reviewer, slots, lander, assignment, lease, log, workspace, seat)
            outcome = await _under_lease(attempt, stop)
            result = await unless(stop, lease.keep_during(_end(attempt, outcome)), grace=_LAST_WORD_SECONDS)
    except FanboardError as refusal:
        return Result(f"dropped: {refusal.detail}")
    except Exception as error:
        return Result(f"dropped: {site.sandbox.secrets.mask_output(_unexpected(error))}")
    return result or Result("stopped, and the service could not be told")


async def _run_stages(attempt: Attempt) -> Outcome:
    change = Change()
    for stage in ON_A_BRANCH if attempt.site.branch else IN_PLACE:
        change_or_outcome = await stage(attempt, change)
        if isinstance(change_or_outcome, Outcome):
            return replace(change_or_outcome, notes=await share_lessons(attempt, change_or_outcome))
        change = change_or_outcome
    return Outcome(Ending.DONE, change.summary or "")


async def _under_lease(attempt: Attempt, stop: asyncio.Event) -> Outcome | Halt | None:
    """Gives None if the runner was stopped first."""
    outcome: Outcome | Halt | None
    try:
        running = first_of(_run_stages(attempt), _keep_lease(attempt.lease), attempt.log.send_as_it_comes())
        outcome = await unless(stop, running)
    except Halt as halt:
        outcome = halt
    except (GitError, Invalid, OSError) as error:
        outcome = Outcome(Ending.FAILED, str(error), is_shared_fault=True, keeps_change=True)
    except FanboardError as loss:
        outcome = Outcome(Ending.FAILED, loss.detail, keeps_change=True)
    except Exception as error:
        outcome = Outcome(Ending.FAILED, _unexpected(error), is_shared_fault=True, keeps_change=True)
    else:
        # A service manager signals the program along with the runner, and that is no failure of the attempt.
        if outcome and (outcome.ending is Ending.DONE or not stop.is_set()):
            return outcome
        outcome = None
    return await _if_landed(attempt) or outcome


async def _keep_lease(lease: Lease) -> NoReturn:
    try:
        await lease.keep()
    except FanboardError:
        if await _own_ending(lease):
            await asyncio.sleep(_WIND_UP_SECONDS)
        raise


async def _own_ending(lease: Lease) -> str | None:
    """How the program itself ended the attempt, if it did."""
    with suppress(FanboardError, TimeoutError):
        async with asyncio.timeout(_LAST_WORD_SECONDS):
            if (await lease.session.get()).status is SessionStatus.COMPLETED:
                return "completed"
            if (await lease.session.worker_context()).status is SubtaskStatus.BLOCKED:
                return "blocked"
    return None


async def _if_landed(attempt: Attempt) -> Outcome | None:
    """From here on it cannot land. If git cannot say whether it has, the next attempt asks."""
    if attempt.site.branch:
        with suppress(GitError, TimeoutError):
            async with asyncio.timeout(_LAST_WORD_SECONDS):
                if commit := await attempt.queue.withdraw():
                    return Outcome(Ending.DONE, "It has landed.", commit=commit)
    return None


async def _end(attempt: Attempt, outcome: Outcome | Halt | None) -> Result:
    try:
        if isinstance(outcome, Outcome):
            return await _finish(attempt, outcome)
        await attempt.log.flush()
        await through_outages(attempt.lease.session.release_lease)
        return (
            Result(f"handed back: {outcome.detail}", halt=outcome.detail)
            if outcome
            else Result("handed back")
        )
    finally:
        if attempt.site.branch:
            await attempt.queue.clean_up()


async def _finish(attempt: Attempt, outcome: Outcome) -> Result:
    options, text = attempt.site.options, await attempt.text_to_send(outcome)
    rest = await attempt.log.last_piece()
    ending = FinishAttempt(
        ending=outcome.ending,
        text=text,
        commit=outcome.commit,
        conflicts=storable_paths(outcome.conflicts),
        doubts=list(outcome.doubts),
        audits=attempt.site.branch is not None,
        agent_finished=attempt.log.agent_finished,
        may_pause=bool(options.max_quick_failures),
        lessons_given=attempt.log.lessons_given,
        notes_shared=dict(outcome.notes),
        diff=rest.diff,
        log=rest.text,
        usage=rest.usage,
        backoff_seconds=options.backoff,
        max_wait_seconds=options.max_wait,
    )
    finished = await attempt.lease.perform(operations.FINISH_ATTEMPT, ending)
    if not outcome.keeps_change or (finished.ending is None and not await _may_have_lapsed(attempt.lease)):
        await attempt.workspace.forget(attempt.assignment.task_id)

    brief = excerpt(text, _BRIEF_CHARS)
    if finished.ending is None:
        result = Result(await _own_ending(attempt.lease) or f"stopped: {brief}")
    elif outcome.ending is Ending.DONE:
        landed = f", landed as {finished.commit[:12]}" if finished.commit else ""
        result = Result("completed" + (" and checked" if options.check else "") + landed, Ending.DONE)
    else:
        fault = brief if outcome.is_shared_fault else None
        result = Result(f"{finished.ending}: {brief}", outcome.ending, finished.retry_in_seconds, fault)
    return replace(result, audit_is_due=finished.audit_is_due)


async def _may_have_lapsed(lease: Lease) -> bool:
    return (await through_outages(lease.session.get)).status is SessionStatus.FAILED


def _unexpected(error: Exception) -> str:
    return f"The runner met an unexpected error, {type(error).__name__}: {error}"
