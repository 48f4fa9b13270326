"""Taking one task's commit off the branch, as if it had never landed."""

from uuid import UUID

from fanboard.client import AsyncClient
from fanboard.jobs.landed import Landed, Replay, Step, open_landed
from fanboard.runner.landing.branch import CheckedOut
from fanboard.runner.lease import perform
from fanboard.runner.workspace.change import listed
from fanboard_domain.errors import Conflict
from fanboard_domain.operations import DROP_TASK
from fanboard_domain.work.jobs import DropTask
from fanboard_domain.work.watching import SubtaskSummary


async def drop(client: AsyncClient, group_id: UUID, task: SubtaskSummary) -> None:
    """Nothing changes unless all that came after it still applies, and passes."""
    if task.status != "done":
        raise Conflict(f"Task {task.shown_name} is {task.status}, so it has no work on the branch.")
    async with open_landed(client, group_id) as landed:
        own = (commit for commit, each in landed.tasks.items() if task.task_id in [t.task_id for t in each])
        moved = await _rewrite_without(landed, commit) if (commit := next(own, None)) else {}
        await perform(client, DROP_TASK, group_id, DropTask(task_id=task.task_id, moved=moved))


async def _rewrite_without(landed: Landed, commit: str) -> dict[UUID, str]:
    """Gives the later tasks' new commits."""
    git = landed.branch.git
    base = await git("rev-parse", f"{commit}^")
    if len(landed.tasks[commit]) > 1 or await git("rev-list", "-1", "--merges", f"{base}..{landed.tip}"):
        raise Conflict(
            "Its commit has been squashed, or a merge follows it. Use `git revert`, and resume the job."
        )
    own, *later = await landed.steps_since(base)
    replay = await landed.replay(later, base)
    await _require_sound(landed, own, replay, base)
    try:
        await landed.branch.advance(landed.tip, replay.tip, {})
    except CheckedOut as error:
        raise Conflict(str(error)) from None
    return {task.task_id: new for step, new in replay.commits.items() for task in step.tasks}


async def _require_sound(landed: Landed, own: Step, replay: Replay, base: str) -> None:
    if broken := replay.conflicts or await landed.failing_checks(replay.commits, replay):
        how = "no longer apply" if replay.conflicts else "fail their checks"
        raise Conflict(
            f"Without {own.name}, these would {how}: {listed([step.name for step in broken])}. "
            "Nothing has changed. Drop them first, the latest first."
        )
    if failure := await landed.failing_suite(replay.tip, base):
        raise Conflict(
            f"Without {own.name}, the suite {failure.outcome}. Nothing has changed.\n{failure.output}"
        )
