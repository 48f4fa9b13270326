"""Landing the change: it joins the branch's queue, and waits there for the lander's verdict."""

from fanboard.runner.landing.chain import storable_paths
from fanboard.runner.stages import check
from fanboard.runner.stages.stage import Attempt, Outcome
from fanboard.runner.workspace import patches
from fanboard.runner.workspace.change import Candidate, Change
from fanboard_domain import operations
from fanboard_domain.work.attempts import Ending
from fanboard_domain.work.landing import QueueToLand, StartLanding, Verdict


async def land(attempt: Attempt, change: Change) -> Outcome:
    candidate, summary = change.candidate, change.summary or ""
    assert candidate is not None
    if not candidate.paths:
        if candidate.run:
            await check.record(attempt, candidate.run)
        nothing = StartLanding(commit=candidate.commit, summary=summary, changed_nothing=True)
        await attempt.lease.perform(operations.START_LANDING, nothing)
        return Outcome(Ending.DONE, summary, commit=candidate.commit)

    verdict = await _wait_in_queue(attempt, candidate, summary)
    if commit := verdict.commit or await attempt.queue.withdraw():
        await _name_commit_in_diff(attempt, change, commit)
        return Outcome(Ending.DONE, summary, commit=commit)
    await attempt.queue.leave()
    if verdict.check:
        return await check.failed(attempt, verdict.check)
    return Outcome(
        verdict.ending,
        verdict.text,
        conflicts=verdict.conflicts,
        is_shared_fault=verdict.is_refused,
        keeps_change=verdict.is_refused or verdict.ending is Ending.POSTPONED,
    )


async def _wait_in_queue(attempt: Attempt, candidate: Candidate, summary: str) -> Verdict:
    lander = attempt.lander
    assert lander is not None
    entry = QueueToLand(
        paths=storable_paths(candidate.paths),
        candidate=candidate.commit,
        queue=lander.line.name,
        terms=lander.line.terms,
        check=candidate.run,
        summary=summary or None,
    )
    if lander.may_keep_waiting:
        await attempt.seat.aclose()
    await attempt.queue.join(entry)
    return await lander.expect(attempt.lease.session.id)


async def _name_commit_in_diff(attempt: Attempt, change: Change, commit: str) -> None:
    """A change that was too large for the service needs its ref no longer."""
    repository, ref = attempt.clone.repository, patches.attempts_ref(attempt.lease.session.id)
    if await repository.has(ref):
        attempt.log.changed(
            await patches.pointer_to(repository, change, commit, attempt.site.sandbox.secrets)
        )
        await repository.git("update-ref", "-d", ref)
