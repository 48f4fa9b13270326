"""Making a change into the one commit that would land on a given base."""

from fanboard.runner.landing.chain import describe_conflict
from fanboard.runner.stages.inspect import if_forbidden
from fanboard.runner.stages.stage import Attempt, Outcome
from fanboard.runner.workspace.change import Candidate, Change
from fanboard.runner.workspace.checkout import MergeConflict
from fanboard_domain.work.attempts import Ending


async def build(attempt: Attempt, change: Change, base: str) -> Candidate | Outcome:
    """With nothing left to change, the candidate is `base` itself."""
    clone = attempt.clone
    tree = await clone.tree_on(base, change)
    if isinstance(tree, MergeConflict):
        return Outcome(
            Ending.CONFLICT, describe_conflict(attempt.queue.branch.name, tree), conflicts=tree.paths
        )
    paths = change.paths if base == change.base else await clone.between(base, tree)
    if refusal := await if_forbidden(attempt, paths):  # A merge follows renames, so its paths may differ.
        return refusal
    if not paths:
        return Candidate(base, base, paths)
    commit = await clone.repository.commit(tree, base, change.message)
    await attempt.queue.hold(commit)
    return Candidate(base, commit, paths)
