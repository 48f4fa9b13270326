"""The agent's turn. Whatever it changed is taken the moment that it ends, however it ends."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from fanboard.concurrency import uninterrupted
from fanboard.runner import prompt
from fanboard.runner.agents.agent import Brief, Report
from fanboard.runner.options import QUICK_SECONDS
from fanboard.runner.process.scratch import write_private
from fanboard.runner.process.view import View
from fanboard.runner.stages.lessons import lessons_for
from fanboard.runner.stages.stage import Attempt, Outcome, failure
from fanboard.runner.workspace import patches
from fanboard.runner.workspace.change import Change, listed
from fanboard.runner.workspace.git import GitError
from fanboard_domain import operations
from fanboard_domain.errors import NotFound
from fanboard_domain.work.attempts import Ending
from fanboard_domain.work.subtasks import WorkerContext


async def work(attempt: Attempt, change: Change) -> Change | Outcome:
    if change.summary is None:
        result = await _have_it_made(attempt, change)
        if isinstance(result, Outcome):
            return result
        change = result
    await record(attempt, change)
    if attempt.site.options.check or attempt.site.branch:
        await attempt.log.flush()
    return change


async def record(attempt: Attempt, change: Change) -> None:
    """A patch that the service could not keep stays in this repository."""
    patch = None
    if change.paths:
        repository, secrets = attempt.clone.repository, attempt.site.sandbox.secrets
        if (patch := await patches.patch_of(repository, change, secrets)) is None:
            await repository.git(
                "update-ref", ref := patches.attempts_ref(attempt.lease.session.id), change.commit
            )
            patch = await patches.pointer_to(repository, change, ref, secrets)
    attempt.log.changed(patch, is_finished=change.summary is not None and not change.left_out)


async def _have_it_made(attempt: Attempt, before: Change) -> Change | Outcome:
    view = await attempt.workspace.view()
    context = await attempt.context()
    async with attempt.site.sandbox.scratch() as scratch:
        brief, began_at = await _brief(attempt, context, before, view, scratch), time.time()
        try:
            report = await attempt.agent.run(brief)
        except BaseException:
            with suppress(GitError, OSError):
                await uninterrupted(_record_unfinished(attempt))
            raise
        return await uninterrupted(_take_change(attempt, before, brief, report, began_at))


async def _take_change(
    attempt: Attempt, before: Change, brief: Brief, report: Report, began_at: float
) -> Change | Outcome:
    if report.ending is not Ending.DONE:
        outcome = _not_done(attempt, report, time.time() - began_at)
        await _record_unfinished(attempt)
        return outcome
    attempt.log.agent_finished = True
    denied = await asyncio.to_thread(_never_written, attempt, brief.view, report, began_at)
    made = await attempt.workspace.change()
    change = replace(before, commit=made.commit, paths=made.paths, left_out=made.left_out)
    if denied:
        await record(attempt, change)
        return failure(f"It was denied leave to write {listed(denied)}, and did not. It said: {report.text}")
    if report.hindrance and attempt.site.branch and not change.paths:
        return failure(f"It changed nothing. {report.hindrance}")
    change = replace(change, summary=report.text, messages=len(brief.work.operator_messages))
    if not change.left_out and (attempt.site.options.check or attempt.site.branch):
        await attempt.workspace.keep(attempt.assignment.task_id, change)
    return change


def _not_done(attempt: Attempt, report: Report, seconds: float) -> Outcome:
    text = "\n".join(filter(None, [report.text, report.hindrance]))
    if report.ending is Ending.FAILED and attempt.lease.is_in_outage:  # It may have needed the service.
        return Outcome(Ending.POSTPONED, f"It failed while Fanboard was not answering. {text}")
    is_quick = seconds < min(QUICK_SECONDS, attempt.agent_seconds or QUICK_SECONDS)
    return Outcome(report.ending, text, is_shared_fault=is_quick and not report.is_own_choice)


async def _record_unfinished(attempt: Attempt) -> None:
    await record(attempt, await attempt.workspace.change())


def _never_written(attempt: Attempt, view: View, report: Report, began_at: float) -> list[str]:
    """The files of its workspace that it was denied, and then did not write in another way."""
    top = attempt.site.sandbox.top(view)
    paths = (top / view.subfolder / name for name in report.denied_files)
    inside = {str(path.relative_to(top)) for path in paths if path.is_relative_to(top)}
    files = {name: view.folder / name for name in inside}
    return sorted(
        name for name, file in files.items() if not (file.exists() and file.stat().st_ctime > began_at)
    )


async def _brief(
    attempt: Attempt, context: WorkerContext, before: Change, view: View, scratch: Path
) -> Brief:
    variables, earlier_changes = attempt.variables, None
    if attempt.site.branch and (diff := await _earlier_diff(attempt, context)):
        patch = write_private(scratch / "earlier.patch", diff)
        variables["FANBOARD_EARLIER_PATCH"] = str(patch)
        earlier_changes = prompt.describe_changes(diff, patch)
    options = replace(attempt.site.options, protect=tuple(attempt.protect))
    task = attempt.assignment
    lessons = (
        prompt.what_fits(await lessons_for(attempt, before.baseline))
        if options.check or options.merge_into
        else None
    )
    attempt.log.lessons_given = [lesson.cause for lesson in lessons.lessons] if lessons else []
    known = prompt.Circumstances(
        options, task.paths, earlier_changes, before.baseline, task.undone_because, lessons
    )
    return Brief(
        prompt=prompt.prompt_for(context, known, is_builtin=attempt.agent.is_builtin),
        assignment=attempt.assignment,
        work=context,
        variables=variables,
        seconds=attempt.agent_seconds,
        sandbox=attempt.site.sandbox,
        view=view,
        scratch=scratch,
        log=attempt.log,
        slots=attempt.slots,
    )


async def _earlier_diff(attempt: Attempt, context: WorkerContext) -> str | None:
    """Any number of attempts may have been postponed since, most of them before they changed a thing."""
    for earlier in reversed(context.earlier_attempts):
        with suppress(NotFound):  # Its runner kept no record.
            details = await attempt.lease.perform(
                operations.GET_ATTEMPT, operations.Nothing(), on=earlier.session_id
            )
            if details.diff:
                return details.diff
    return None
