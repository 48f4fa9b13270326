"""Making a commit again on top of another, with its message and its author."""

from dataclasses import dataclass, replace
from typing import Self

from fanboard.runner.workspace.change import Candidate, Change
from fanboard.runner.workspace.checkout import MergeConflict
from fanboard.runner.workspace.clone import Clone
from fanboard.runner.workspace.repository import Repository

_FORMAT = "%P%x00%an%x00%ae%x00%ad%x00%B"


@dataclass(frozen=True, slots=True)
class Original:
    """Of a merge, `change` is what it brought to its first parent."""

    change: Change
    author: dict[str, str]

    @classmethod
    async def read(cls, repository: Repository, commit: str) -> Self:
        asked = [
            "-1",
            "--no-show-signature",
            "--date=raw",
            f"--format={_FORMAT}",
            "--diff-merges=first-parent",
        ]
        listed = ["--name-only", "--no-renames", "--no-relative", "--ignore-submodules=none"]
        parents, name, email, date, message, *paths = await repository.git.names(
            "log", *asked, *listed, commit
        )
        paths[:1] = [path.removeprefix("\n") for path in paths[:1]]
        author = {"GIT_AUTHOR_NAME": name, "GIT_AUTHOR_EMAIL": email, "GIT_AUTHOR_DATE": date}
        return cls(Change(parents.partition(" ")[0], commit, paths, message=message), author)

    async def again_on(self, clone: Clone, base: str) -> Candidate | MergeConflict:
        """With nothing left to change, the candidate is `base` itself."""
        change, repository = self.change, clone.repository
        if change.base == base:
            return Candidate(base, change.commit, change.paths)
        tree = await clone.tree_on(base, change)
        if isinstance(tree, MergeConflict):
            return tree
        if not (paths := await clone.between(base, tree)):
            return Candidate(base, base, paths)
        as_its_author = replace(repository, git=repository.git.with_variables(**self.author))
        return Candidate(
            base, await as_its_author.commit(tree, base, change.message, as_the_user_would=True), paths
        )


async def base_without(clone: Clone, commit: str, later: str) -> str:
    """`FANBOARD_BASE` for a check on a `later` commit: all that it has, but for the change of `commit`."""
    own = (await Original.read(clone.repository, commit)).change
    if commit == later or not own.base:
        return own.base or commit
    tree = await clone.tree_on(later, Change(commit, own.base, own.paths))
    return (
        own.base if isinstance(tree, MergeConflict) else await clone.repository.commit(tree, later, "A base")
    )
