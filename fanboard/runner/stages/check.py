"""The task's own check, and telling the service what it showed."""

from contextlib import suppress
from dataclasses import replace

from fanboard.runner.stages.candidate import build
from fanboard.runner.stages.stage import Attempt, Outcome
from fanboard.runner.workspace.change import Candidate, Change
from fanboard.runner.workspace.checking import check_commit, run_check
from fanboard.runner.workspace.git import GitError
from fanboard_domain import operations
from fanboard_domain.work.attempts import CheckRun, Ending
from fanboard_domain.work.causes import as_typed

# A shell's statuses for a command that it cannot run.
_NO_SUCH_COMMAND = (126, 127)


async def check(attempt: Attempt, change: Change) -> Change | Outcome:
    """On a branch it runs on the change as it would land now, before that joins the queue."""
    if attempt.site.branch is None:
        return await _check_in_place(attempt, change)
    candidate = await build(attempt, change, await attempt.site.branch.tip())
    if isinstance(candidate, Outcome):
        return candidate
    candidate = await _checked(attempt, change, candidate)
    if candidate.run and not candidate.run.passed:
        return await failed(attempt, candidate.run)
    return replace(change, candidate=candidate)


async def _checked(attempt: Attempt, change: Change, candidate: Candidate) -> Candidate:
    if attempt.site.options.check is None:
        return candidate
    if (
        change.is_trusted
        and change.baseline
        and change.baseline.passed
        and change.baseline.commit == candidate.commit
    ):
        return replace(candidate, run=change.baseline)
    return replace(candidate, run=_after(change, await run_for(attempt, candidate.commit, candidate.base)))


async def _check_in_place(attempt: Attempt, change: Change) -> Change | Outcome:
    if attempt.site.options.check is None:
        return change
    run = (
        change.baseline
        if change.is_trusted and change.baseline
        else _after(change, await run_for(attempt, None, None))
    )
    if not run.passed:
        return await failed(attempt, run)
    await record(attempt, run)
    return change


def _after(change: Change, run: CheckRun) -> CheckRun:
    """One that ran out of time before has not shown that anything was wrong."""
    before = change.baseline
    return run.model_copy(
        update={"failed_before": bool(before and not before.passed and before.exit_status is not None)}
    )


async def run_for(attempt: Attempt, commit: str | None, base: str | None) -> CheckRun:
    site, seconds, variables = attempt.site, attempt.check_seconds, attempt.variables
    assert site.options.check is not None
    if commit and base:
        return await check_commit(site.options.check, attempt.clone, commit, base, seconds, variables)
    if site.repository:
        with suppress(GitError):  # It has no commit yet.
            variables["FANBOARD_BASE"] = await site.repository.git("rev-parse", "--verify", "HEAD")
    return await run_check(
        site.options.check, site.sandbox, await attempt.workspace.view(), seconds, variables, None
    )


async def record(attempt: Attempt, run: CheckRun) -> None:
    """The check may run several times, and only the run that decides is recorded."""
    await attempt.lease.perform(operations.RECORD_CHECK, run)


async def failed(attempt: Attempt, run: CheckRun) -> Outcome:
    await record(attempt, run)
    text = f"The check {run.outcome}.\n{as_typed(run.command)}\n{run.output}"
    return Outcome(Ending.FAILED, text, is_shared_fault=run.exit_status in _NO_SUCH_COMMAND)
