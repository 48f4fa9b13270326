"""Making a commit again on top of another, with its message and its author."""

import os
import re
from dataclasses import dataclass, replace
from typing import Self

from fanboard.runner.workspace.change import Candidate, Change
from fanboard.runner.workspace.checkout import MergeConflict
from fanboard.runner.workspace.clone import Clone
from fanboard.runner.workspace.git import GitError
from fanboard.runner.workspace.repository import Repository

_HEADERS = re.compile(
    r"tree \w+\n(?:parent (?P<parent>\w+)\n)?(?:parent \w+\n)*"
    r"author (?P<name>.*?) ?<(?P<email>.*)> (?P<date>.*)"
)


@dataclass(frozen=True, slots=True)
class Original:
    """Of a merge, `change` is what it brought to its first parent."""

    change: Change
    author: dict[str, str]

    @classmethod
    async def read(cls, repository: Repository, commit: str) -> Self:
        ((_, content),) = await repository.objects.read([f"{commit}^{{commit}}"])
        headers, _, message = os.fsdecode(content).partition("\n\n")
        if not (found := _HEADERS.match(headers)):
            raise GitError(f"The commit {commit} names no author.")
        # A shallow clone may end here.
        parent = found["parent"] if found["parent"] and await repository.has(found["parent"]) else ""
        paths = list(await repository.objects.differences(parent or None, commit))
        author = {f"GIT_AUTHOR_{part.upper()}": found[part] for part in ("name", "email", "date")}
        return cls(Change(parent, commit, paths, message=message), author)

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
        return Candidate(base, await as_its_author.commit(tree, base, change.message), paths)


async def base_without(clone: Clone, commit: str, later: str) -> str:
    """`FANBOARD_BASE` for a check on a `later` commit: all that it has, but for the change of `commit`."""
    own = (await Original.read(clone.repository, commit)).change
    if commit == later or not own.base:
        return own.base or commit
    tree = await clone.tree_on(later, Change(commit, own.base, own.paths))
    return (
        own.base
        if isinstance(tree, MergeConflict)
        else await clone.repository.objects.commit(tree, later, "A base")
    )
