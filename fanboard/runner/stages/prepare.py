"""Before an agent is paid: is the work already done, or at least written, and could it land at all?"""

from contextlib import suppress
from dataclasses import replace

from fanboard.runner.lease import through_outages
from fanboard.runner.stages.hooks import trial_message, try_message
from fanboard.runner.stages.stage import Attempt, Outcome
from fanboard.runner.workspace import patches
from fanboard.runner.workspace.change import Change
from fanboard_domain import operations
from fanboard_domain.errors import NotFound
from fanboard_domain.work.attempts import Ending
from fanboard_domain.work.subtasks import WorkerContext


async def prepare(attempt: Attempt, nothing: Change) -> Change | Outcome:
    """It gives a kept change, or leaves the workspace ready for the agent."""
    assignment, site = attempt.assignment, attempt.site
    work = await through_outages(attempt.lease.session.worker_context)
    if site.branch and (commit := await attempt.queue.settle_earlier_attempts(assignment, work)):
        return Outcome(Ending.DONE, "An earlier attempt had landed.", commit=commit)
    if kept := await _kept_here(attempt, work):
        return kept
    if site.branch is None:
        return nothing

    tip = await site.branch.tip()
    if kept := await _kept_by_the_service(attempt, work, tip):
        return kept
    await try_message(
        site, attempt.clone, tip, trial_message(site, assignment.name, assignment.goal, assignment.vars)
    )
    await attempt.clone.check_out(tip)
    return Change(tip, tip)


async def _kept_here(attempt: Attempt, work: WorkerContext) -> Change | None:
    """An agent that gave up, was blocked or was cancelled may still have exited as if it had finished."""
    if not work.earlier_attempts:
        return None
    last, task_id = work.earlier_attempts[-1], attempt.assignment.task_id
    if (last.ending or last.was_interrupted) and (
        kept := await attempt.workspace.take_up(task_id, len(work.operator_messages))
    ):
        return kept
    await attempt.workspace.forget(task_id)
    return None


async def _kept_by_the_service(attempt: Attempt, work: WorkerContext, tip: str) -> Change | None:
    """The finished work of a runner in another clone, which was stopped before it could land it."""
    if not (work.earlier_attempts and work.earlier_attempts[-1].was_interrupted) or work.operator_messages:
        return None
    with suppress(NotFound):  # Its runner kept no record.
        last = work.earlier_attempts[-1].session_id
        details = await attempt.lease.perform(operations.GET_ATTEMPT, operations.Nothing(), on=last)
        if (
            details.agent_is_done
            and details.diff
            and (change := await patches.applied(attempt.clone, tip, details.diff))
        ):
            return replace(change, summary="An earlier attempt had finished the work.")
    return None
