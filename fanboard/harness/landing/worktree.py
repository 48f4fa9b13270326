"""One attempt's worktree: what its agent changed there, and those changes on top of another commit."""

import json
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from uuid import UUID, uuid4

from fanboard.harness.landing.branch import REFUSAL_SECONDS, Branch
from fanboard.harness.landing.git import Git, GitError
from fanboard.harness.runner.guard import Guard
from fanboard_domain.board.evidence import excerpt
from fanboard_domain.work.attempts import MAX_DIFF_CHARS

_CONFLICT_CHARS = 7000


@dataclass(frozen=True, slots=True)
class Change:
    """A commit, and the paths in which it differs from its parent. With no paths it is that parent."""

    commit: str
    paths: list[str]


@dataclass(frozen=True, slots=True)
class MergeConflict:
    paths: list[str]
    shown: str


@asynccontextmanager
async def worktree_at_tip(branch: Branch, scratch: Path, guard: Guard) -> AsyncIterator["Worktree"]:
    """Git forgets the worktree afterwards. Its files go with `scratch`."""
    top, start = scratch / f"fanboard-{uuid4().hex[:12]}", await branch.tip()
    # `git worktree prune` only removes this folder, and would take the user's own stale ones too.
    records = branch.git_folder / "worktrees" / top.name
    with guard.watching(str(records)):
        try:
            adding = ["worktree", "add", "--quiet", "--detach", "--no-checkout", str(top), start]
            await branch.git.patiently(*adding, seconds=REFUSAL_SECONDS)
            worktree = Worktree(branch, top, records, start)
            await worktree.fill()
            yield worktree
        finally:
            shutil.rmtree(records, ignore_errors=True)


class Worktree:
    """Only the files count. An agent may commit, stage or hide what it likes: we keep an index of our own."""

    def __init__(self, branch: Branch, top: Path, records: Path, start: str) -> None:
        self.branch, self.start = branch, start
        self.folder = top / branch.subfolder
        self._git = Git(top, GIT_DIR=str(records), GIT_WORK_TREE=str(top), **branch.identity)
        self._index, self._own_index = records / "index", records / "fanboard-index"

    async def fill(self) -> None:
        await self._git("reset", "--quiet", "--hard", "--no-recurse-submodules")
        shutil.copy2(self._index, self._own_index)
        self.folder.mkdir(parents=True, exist_ok=True)

    async def snapshot(self, message: str) -> Change:
        """All that the agent changed, as one commit."""
        git = self._git.with_variables(GIT_INDEX_FILE=str(self._own_index))
        await git("add", "--all")
        return await self._commit(await git("write-tree"), self.start, message)

    async def rebuild(self, change: Change, base: str, message: str) -> Change | MergeConflict:
        """Leave exactly `change` on top of `base` here, with no ignored file and no leftover."""
        self._index.with_suffix(".lock").unlink(missing_ok=True)  # From an agent's git that was killed.
        shutil.copy2(self._own_index, self._index)
        await self._git("checkout", "--quiet", "--force", "--detach", "--no-recurse-submodules", base)
        await self._git("clean", "-ffdxq")
        candidate = Change(base, [])
        if change.paths:
            try:
                await self._git("cherry-pick", "--no-commit", change.commit)
            except GitError:
                if not (paths := _names(await self._git("diff", "--name-only", "--diff-filter=U", "-z"))):
                    raise
                shown = await self._git("diff", "--no-color", "--no-ext-diff", "--diff-filter=U")
                return MergeConflict(paths, excerpt(shown.replace("\0", " "), _CONFLICT_CHARS))
            candidate = await self._commit(await self._git("write-tree"), base, message)
            await self._git("update-ref", "--no-deref", "HEAD", candidate.commit)
        self.folder.mkdir(parents=True, exist_ok=True)
        return candidate

    async def diff(self, change: Change, session_id: UUID) -> str | None:
        """A patch for the service to keep. One that it could not keep exactly stays in this repository."""
        if not change.paths:
            return None
        patch = await self._git.raw(
            "diff-tree", "--patch", "--binary", "--full-index", self.start, change.commit
        )
        text = patch[:MAX_DIFF_CHARS].decode(errors="replace").replace("\0", " ")
        if text.encode() == patch and len(json.dumps(text)) <= MAX_DIFF_CHARS:
            return text
        ref = f"refs/fanboard/attempts/{session_id}"
        await self._git("update-ref", ref, change.commit)
        files = excerpt(await self._git("diff-tree", "--stat", self.start, change.commit))
        return f"The patch is too large, or not UTF-8. In its runner's repository: git show {ref}\n{files}"

    async def _commit(self, tree: str, parent: str, message: str) -> Change:
        if not (paths := _names(await self._git("diff-tree", "-r", "--name-only", "-z", parent, tree))):
            return Change(parent, [])
        return Change(await self._git("commit-tree", tree, "-p", parent, given=message), paths)


def _names(listed: str) -> list[str]:
    return [name for name in listed.split("\0") if name]
