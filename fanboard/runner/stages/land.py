"""Landing the change: its turn in the queue, the check on exactly what would land, and the push.

While attempts ahead are still being checked, this one is built on their candidates and checked too. The
result counts only if its base then becomes the branch's tip. Otherwise it is built and checked again.
"""

import asyncio

from fanboard.runner.landing.branch import CheckedOut
from fanboard.runner.stages import check
from fanboard.runner.stages.candidate import build
from fanboard.runner.stages.stage import Attempt, Outcome
from fanboard.runner.workspace import patches
from fanboard.runner.workspace.change import Candidate, Change
from fanboard.runner.workspace.git import GitError
from fanboard_domain.work.attempts import Ending


async def land(attempt: Attempt, change: Change) -> Outcome:
    try:
        ended = await _take_turn(attempt, change)
    except CheckedOut as error:
        ended = Outcome(Ending.POSTPONED, str(error), keeps_change=True)
    except (GitError, OSError):
        await _leave(attempt)
        raise
    if isinstance(ended, Candidate) and ended.passed:
        await _name_commit_in_diff(attempt, change, ended.commit)
        return Outcome(Ending.DONE, change.summary or "", commit=ended.commit)
    await _leave(attempt)
    if isinstance(ended, Outcome):
        return ended
    assert ended.run is not None
    return await check.failed(attempt, ended.run)


async def _take_turn(attempt: Attempt, change: Change) -> Candidate | Outcome:
    """A candidate that passed has landed."""
    queue = attempt.queue
    place, base = await queue.join(change.paths), None
    trial: asyncio.Task[Candidate | Outcome] | None = None
    try:
        while True:
            if (latest := await queue.base_at(place)) and latest != base:
                await _cancel(trial)
                base, trial = latest, asyncio.create_task(_try_on(attempt, change, latest))
            if place.ahead:
                place = await queue.next_place(place)
                continue
            assert trial is not None
            tried = await trial
            if isinstance(tried, Outcome) or not tried.passed:
                return tried
            if tried.run:
                await check.record(attempt, tried.run)
            if await queue.push(tried.base, tried.commit, change.summary or ""):
                return tried
    finally:
        await _cancel(trial)


async def _try_on(attempt: Attempt, change: Change, base: str) -> Candidate | Outcome:
    """If the change cannot land there, the attempt behind is told to build on `base` instead."""
    tried = await _build_and_check(attempt, change, base)
    if isinstance(tried, Outcome) or not tried.passed:
        await attempt.queue.publish(change.paths, base)
    return tried


async def _build_and_check(attempt: Attempt, change: Change, base: str) -> Candidate | Outcome:
    candidate = await build(attempt, change, base)
    if isinstance(candidate, Outcome):
        return candidate
    if candidate is change.candidate and candidate.paths:
        await attempt.queue.hold(candidate.commit)
    await attempt.queue.publish(candidate.paths, candidate.commit)
    return await check.checked(attempt, change, candidate)


async def _leave(attempt: Attempt) -> None:
    if await attempt.queue.withdraw() is None:
        await attempt.queue.leave()


async def _name_commit_in_diff(attempt: Attempt, change: Change, commit: str) -> None:
    """A change that was too large for the service needs its ref no longer."""
    repository, ref = attempt.clone.repository, patches.attempts_ref(attempt.lease.session.id)
    if await repository.has(ref):
        attempt.log.changed(
            await patches.pointer_to(repository, change, commit, attempt.site.sandbox.secrets)
        )
        await repository.git("update-ref", "-d", ref)


async def _cancel(trial: "asyncio.Task[Candidate | Outcome] | None") -> None:
    if trial:
        trial.cancel()
        await asyncio.gather(trial, return_exceptions=True)
