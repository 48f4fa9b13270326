"""Landing the change: its turn in the queue, the check on exactly what would land, and the push.

While attempts ahead are still being checked, this one is built on their candidates and checked too. The
result counts only if its base then becomes the branch's tip. Otherwise it is built and checked again.
"""

import asyncio
from dataclasses import dataclass

from fanboard.runner.landing.branch import CheckedOut
from fanboard.runner.stages import check
from fanboard.runner.stages.inspect import if_protected
from fanboard.runner.stages.stage import Attempt, Outcome, failure
from fanboard.runner.workspace import patches
from fanboard.runner.workspace.change import Change, listed
from fanboard.runner.workspace.checkout import MergeConflict
from fanboard.runner.workspace.git import GitError
from fanboard.runner.workspace.setup import SetupFailed
from fanboard_domain.work.attempts import CheckRun, Ending

_CONFLICT_CHARS = 7000


@dataclass(frozen=True, slots=True)
class _Candidate:
    """The change as one commit on `base`, and the run of the check on it."""

    base: str
    commit: str
    run: CheckRun | None

    @property
    def passed(self) -> bool:
        return self.run is None or self.run.passed


async def land(attempt: Attempt, change: Change) -> Outcome:
    try:
        ended = await _take_turn(attempt, change)
    except CheckedOut as error:
        ended = Outcome(Ending.POSTPONED, str(error), keeps_change=True)
    except (GitError, OSError):
        await _leave(attempt)
        raise
    if isinstance(ended, _Candidate) and ended.passed:
        await _name_commit_in_diff(attempt, change, ended.commit)
        return Outcome(Ending.DONE, change.summary or "", commit=ended.commit)
    await _leave(attempt)
    if isinstance(ended, Outcome):
        return ended
    assert ended.run is not None
    return await check.failed(attempt, ended.run)


async def _take_turn(attempt: Attempt, change: Change) -> _Candidate | Outcome:
    """A candidate that passed has landed."""
    queue = attempt.queue
    place, base = await queue.join(change.paths), None
    trial: asyncio.Task[_Candidate | Outcome] | None = None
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


async def _try_on(attempt: Attempt, change: Change, base: str) -> _Candidate | Outcome:
    """If the change cannot land there, the attempt behind is told to build on `base` instead."""
    tried = await _build_and_check(attempt, change, base)
    if isinstance(tried, Outcome) or not tried.passed:
        await attempt.queue.publish(change.paths, base)
    return tried


async def _build_and_check(attempt: Attempt, change: Change, base: str) -> _Candidate | Outcome:
    clone = attempt.clone
    tree = await clone.tree_on(base, change)
    if isinstance(tree, MergeConflict):
        return _conflict(attempt, tree)
    paths = await clone.between(base, tree)
    if refusal := await if_protected(attempt, paths):  # A merge follows renames, so its paths may differ.
        return refusal
    commit = base
    if paths:
        commit = await clone.repository.commit(tree, base, change.message, as_the_user_would=True)
        await attempt.queue.hold(commit)
    await attempt.queue.publish(paths, commit)
    if attempt.site.options.check is None:
        return _Candidate(base, commit, None)
    await clone.check_out(commit)
    try:
        return _Candidate(base, commit, await check.run_for(attempt, commit))
    except SetupFailed as error:
        return failure(error.detail)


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


def _conflict(attempt: Attempt, conflict: MergeConflict) -> Outcome:
    text = (
        f"Its changes conflict with what landed on {attempt.queue.branch.name} meanwhile, in "
        f"{listed(conflict.paths)}. Make them again on the new tip, and keep what has landed.\n"
    )
    shown = conflict.shown[:_CONFLICT_CHARS].rpartition("\n")[0]
    return Outcome(Ending.CONFLICT, text + shown, conflicts=conflict.paths)


async def _cancel(trial: "asyncio.Task[_Candidate | Outcome] | None") -> None:
    if trial:
        trial.cancel()
        await asyncio.gather(trial, return_exceptions=True)
