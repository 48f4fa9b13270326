"""Before an agent is paid: is the work already done, or at least written, and could it land at all?"""

from contextlib import suppress
from dataclasses import replace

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
    work = await attempt.context() if assignment.has_earlier_attempts else None
    if work and site.branch and (commit := await attempt.queue.settle_earlier_attempts(assignment, work)):
        return Outcome(Ending.DONE, "An earlier attempt had landed.", commit=commit)
    change = await _kept_here(attempt, work) if work else None
    if site.branch is None:
        return change or nothing

    tip = await site.branch.tip()
    if work and change is None:
        change = await _kept_by_the_service(attempt, work, tip)
    if change is None and assignment.accepted:
        return Outcome(Ending.POSTPONED, "The accepted change is kept in another clone. Run a runner there.")
    if change is None:
        await try_message(
            site, attempt.clone, tip, trial_message(site, assignment.name, assignment.goal, assignment.vars)
        )
        change = Change(tip, tip)
    await attempt.clone.check_out(change.commit)
    return change


async def _kept_here(attempt: Attempt, work: WorkerContext) -> Change | None:
    task_id, accepted = attempt.assignment.task_id, attempt.assignment.accepted
    if not (work.earlier_attempts and (found := await attempt.workspace.kept(task_id))):
        return None
    (change, kept), last = found, work.earlier_attempts[-1]
    if kept.doubted_in:
        is_wanted = kept.doubted_in == accepted
    else:  # An agent that gave up, was blocked or was cancelled may still have exited as if it had finished.
        is_wanted = bool(last.ending or last.was_interrupted) and kept.messages == len(work.operator_messages)
    if is_wanted:
        return replace(kept.onto(change), is_trusted=kept.doubted_in is not None)
    await attempt.workspace.forget(task_id)
    return None


async def _kept_by_the_service(attempt: Attempt, work: WorkerContext, tip: str) -> Change | None:
    """The finished work of a runner in another clone: it was stopped, or a person has accepted the change."""
    source = attempt.assignment.accepted
    if not source and work.earlier_attempts and not work.operator_messages:
        last = work.earlier_attempts[-1]
        source = last.session_id if last.was_interrupted or last.ending is Ending.POSTPONED else None
    if source is None:
        return None
    with suppress(NotFound):  # Its runner kept no record.
        details = await attempt.lease.perform(operations.GET_ATTEMPT, operations.Nothing(), on=source)
        change = await patches.applied(attempt.clone, tip, details.diff) if details.diff else Change(tip, tip)
        if details.agent_is_done and change:
            is_accepted = attempt.assignment.accepted is not None
            return replace(
                change, summary="An earlier attempt had finished the work.", is_trusted=is_accepted
            )
    return None
