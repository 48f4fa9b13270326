"""Taking one task's commit off the branch, as if it had never landed."""

from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from uuid import UUID

from fanboard.client import AsyncClient
from fanboard.jobs.landed import Landed, Step, open_landed
from fanboard.jobs.saved import saved_job, saved_split
from fanboard.runner.audit import commits_of_tasks, every_commit_of_tasks
from fanboard.runner.landing.branch import CheckedOut
from fanboard.runner.lease import perform
from fanboard.runner.workspace.change import listed
from fanboard_domain.errors import Conflict, NotFound
from fanboard_domain.operations import DROP_TASK
from fanboard_domain.work.jobs import DropTask
from fanboard_domain.work.subtasks import SubtaskStatus
from fanboard_domain.work.watching import SubtaskSummary

_BY_HAND = "Use `git revert`, and then drop it again."


async def drop(client: AsyncClient, group_id: UUID, task: SubtaskSummary, say: Callable[[str], None]) -> None:
    """Nothing changes unless all that came after it still applies, and all that passed still passes."""
    if task.status is SubtaskStatus.RUNNING:
        raise Conflict(f"Task {task.shown_name} is running. Drop it when it has ended.")
    async with AsyncExitStack() as cleanup:
        landed = await cleanup.enter_async_context(open_landed(client, group_id))
        git, branch, jobs, tip = landed.branch.git, landed.branch.name, [landed], landed.tip
        if own := (await every_commit_of_tasks(git, tip, group_id)).get(task.task_id):
            base = await git("rev-parse", f"{own[-1]}^")
            later = await _steps_to_keep(landed, own, base)
            for other in {group for step in later for group in step.groups} - {group_id}:
                with suppress(NotFound):  # A job that was deleted has no task to keep true.
                    await _require_known(client, other)
                    jobs.append(await cleanup.enter_async_context(open_landed(client, other)))
            tip = await _rewrite_without(jobs, task, later, base)
            say(f"{branch} has moved from {landed.tip[:12]} to {tip[:12]}.")
        elif task.status is not SubtaskStatus.DONE:
            raise Conflict(f"Task {task.shown_name} is {task.status}, and has no work on the branch.")
        else:
            say(f"No commit on {branch} is this task's, so the branch stays as it is.")
        moved = dict[UUID, str]()
        for job in jobs:
            commits = await commits_of_tasks(git, tip, job.group_id)
            moved |= {t.task_id: commits[t.task_id] for t in job.done if t.commit and t.task_id in commits}
        await perform(client, DROP_TASK, group_id, DropTask(task_id=task.task_id, moved=moved))
        if own and saved_split(group_id).tips:
            say("The branches that `fanboard split` made stay as they are, until you split again.")


async def _steps_to_keep(landed: Landed, own: list[str], base: str) -> list[Step]:
    git, name = landed.branch.git, landed.branch.name
    current = await git("branch", "--show-current")
    is_the_jobs = current in ("", name, *saved_split(landed.group_id).tips)
    if not is_the_jobs and await git.succeeds("merge-base", "--is-ancestor", own[-1], "HEAD"):
        raise Conflict(f"Its commit has been merged into {current}. Use `git revert {own[-1][:12]}` there.")
    is_squashed = any(len(landed.tasks.get(commit, ())) > 1 for commit in own)
    if is_squashed or await git("rev-list", "-1", "--merges", f"{base}..{landed.tip}"):
        raise Conflict(f"Its commit has been squashed, or a merge follows it. {_BY_HAND}")
    return [step for step in await landed.steps_since(base) if step.commit not in own]


async def _require_known(client: AsyncClient, group_id: UUID) -> None:
    await client.session(group_id).fanout()
    if saved_job(group_id) is None:
        raise Conflict(f"Work of {group_id} follows it, and its checks are not known here. {_BY_HAND}")


async def _rewrite_without(jobs: list[Landed], task: SubtaskSummary, later: list[Step], base: str) -> str:
    """`jobs` are the task's own, and then the others that have later commits. Gives the new tip."""
    landed, without = jobs[0], f"Without {task.shown_name}"
    replay = await landed.replay(later, base)
    # A task whose commit has nothing left to change would have none to show that it is done.
    if lost := [*replay.conflicts, *(step for step in replay.emptied if step.groups)]:
        raise _would_break(f"{without}, these would no longer apply", [step.name for step in lost])
    for job in jobs:
        failing = [each for each in job.done if each.task_id != task.task_id]
        failing = await job.failing_checks(failing, replay.tip)
        already = await job.failing_checks(failing, landed.tip)
        if broken := [str(each.name) for each in failing if each not in already]:
            raise _would_break(f"{without}, these would fail their checks", broken)
        if failure := await job.failing_suite(replay.tip, base):
            raise Conflict(f"{without}, the suite {failure.outcome}. Nothing has changed.\n{failure.output}")
    try:
        await landed.branch.advance(landed.tip, replay.tip, {})
    except CheckedOut as error:
        raise Conflict(str(error)) from None
    return replay.tip


def _would_break(how: str, names: list[str]) -> Conflict:
    return Conflict(f"{how}: {listed(names)}. Nothing has changed. Drop them first, the latest first.")
