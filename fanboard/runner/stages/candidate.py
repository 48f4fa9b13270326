"""Making a change into the one commit that would land on a given base."""

from fanboard.runner.stages.inspect import if_forbidden
from fanboard.runner.stages.stage import Attempt, Outcome
from fanboard.runner.workspace.change import Candidate, Change, listed
from fanboard.runner.workspace.checkout import MergeConflict
from fanboard_domain.work.attempts import Ending

_CONFLICT_CHARS = 7000


async def build(attempt: Attempt, change: Change, base: str) -> Candidate | Outcome:
    """With nothing left to change, the candidate is `base` itself."""
    if change.candidate and change.candidate.base == base:
        return change.candidate
    clone = attempt.clone
    tree = await clone.tree_on(base, change)
    if isinstance(tree, MergeConflict):
        return _conflict(attempt, tree)
    paths = change.paths if base == change.base else await clone.between(base, tree)
    if refusal := await if_forbidden(attempt, paths):  # A merge follows renames, so its paths may differ.
        return refusal
    if not paths:
        return Candidate(base, base, paths)
    commit = await clone.repository.commit(tree, base, change.message, as_the_user_would=True)
    await attempt.queue.hold(commit)
    return Candidate(base, commit, paths)


def _conflict(attempt: Attempt, conflict: MergeConflict) -> Outcome:
    text = (
        f"Its changes conflict with what landed on {attempt.queue.branch.name} meanwhile, in "
        f"{listed(conflict.paths)}. Make them again on the new tip, and keep what has landed.\n"
    )
    shown = conflict.shown[:_CONFLICT_CHARS].rpartition("\n")[0]
    return Outcome(Ending.CONFLICT, text + shown, conflicts=conflict.paths)
