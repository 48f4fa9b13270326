"""One attempt's worktree: what its agent changed there, and those changes on top of another commit."""

import asyncio
import json
import os
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from uuid import UUID, uuid4

from fanboard.harness.concurrency import uninterrupted
from fanboard.harness.landing.branch import Branch
from fanboard.harness.landing.git import Git, GitError
from fanboard.harness.runner.guard import Guard
from fanboard_domain.board.evidence import excerpt
from fanboard_domain.work.attempts import MAX_DIFF_CHARS

_CONFLICT_CHARS = 7000
_SUBMODULE_MODE = "160000"


@dataclass(frozen=True, slots=True)
class Change:
    """A commit, and the paths in which it differs from its parent. With no paths it is that parent."""

    commit: str
    paths: list[str]
    # Folders that were repositories of their own. The commit has their files.
    repositories: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class MergeConflict:
    paths: list[str]
    shown: str


@asynccontextmanager
async def worktree_at_tip(branch: Branch, scratch: Path, guard: Guard) -> AsyncIterator["Worktree"]:
    """Git forgets the worktree afterwards. Its files go with `scratch`."""
    top, start = scratch / f"fanboard-{uuid4().hex[:12]}", await branch.tip()
    records = branch.records_of(top)
    with guard.watching(str(records)):
        try:
            await branch.add_worktree(top, start)
            worktree = Worktree(branch, top, records, start)
            await worktree.fill()
            yield worktree
        finally:
            shutil.rmtree(records, ignore_errors=True)


class Worktree:
    """Only the files count. An agent may commit, stage or hide what it likes: we keep an index of our own."""

    def __init__(self, branch: Branch, top: Path, records: Path, start: str) -> None:
        self.branch, self.start = branch, start
        self._top, self.folder = top, top / branch.subfolder
        self._git = Git(top, GIT_DIR=str(records), GIT_WORK_TREE=str(top), **branch.identity)
        self._index, self._own_index = records / "index", records / "fanboard-index"

    async def fill(self) -> None:
        await self._git("reset", "--quiet", "--hard", "--no-recurse-submodules")
        shutil.copy2(self._index, self._own_index)
        self.folder.mkdir(parents=True, exist_ok=True)

    @property
    def exists(self) -> bool:
        return self._top.is_dir() and self._own_index.exists()

    async def snapshot(self, message: str) -> Change:
        """All that the agent changed, as one commit."""
        git = self._git.with_variables(GIT_INDEX_FILE=str(self._own_index))
        repositories: list[str] = []
        while found := await self._inner_repositories(git):
            repositories += found
            for folder in found:
                await _remove(self._top / folder / ".git")
        await git("add", "--all")
        change = await self._commit(await git("write-tree"), self.start, message)
        return replace(
            change, repositories=tuple(path.encode(errors="replace").decode() for path in repositories)
        )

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
        await self._empty_submodules(candidate.commit)
        self.folder.mkdir(parents=True, exist_ok=True)
        return candidate

    async def diff(self, change: Change, session_id: UUID, *, landed_as: str | None) -> str | None:
        """A patch for the service to keep. One that it could not keep exactly stays in this repository."""
        if not change.paths:
            return None
        patch = await self._git.raw(
            "diff-tree", "--patch", "--binary", "--full-index", self.start, change.commit
        )
        text = patch[:MAX_DIFF_CHARS].decode(errors="replace").replace("\0", " ")
        if text.encode() == patch and len(json.dumps(text)) <= MAX_DIFF_CHARS:
            return text
        ref = landed_as or f"refs/fanboard/attempts/{session_id}"
        if not landed_as:
            await self._git("update-ref", ref, change.commit)
        files = excerpt(await self._git("diff-tree", "--stat", self.start, change.commit))
        return f"The patch is too large, or not UTF-8. In its runner's repository: git show {ref}\n{files}"

    async def _inner_repositories(self, git: Git) -> list[str]:
        """Git would add each as a pointer, without its files. A declared submodule is meant to be one."""
        untracked = _names(os.fsdecode(await git.raw("ls-files", "--others", "--exclude-standard", "-z")))
        found = [name.removesuffix("/") for name in untracked if name.endswith("/")]
        if found:
            with suppress(GitError):  # None is declared.
                settings = await git("config", "--file=.gitmodules", "-z", "--get-regexp", r"\.path$")
                declared = {setting.partition("\n")[2] for setting in _names(settings)}
                return [folder for folder in found if folder not in declared]
        return found

    async def _empty_submodules(self, commit: str) -> None:
        """What an agent put in one is in no commit, and git neither resets nor cleans it."""
        for entry in _names(os.fsdecode(await self._git.raw("ls-tree", "-r", "-d", "-z", commit))):
            if entry.startswith(_SUBMODULE_MODE):
                folder = self._top / entry.partition("\t")[2]
                await _remove(folder)
                folder.mkdir(parents=True)

    async def _commit(self, tree: str, parent: str, message: str) -> Change:
        if not (paths := _names(await self._git("diff-tree", "-r", "--name-only", "-z", parent, tree))):
            return Change(parent, [])
        return Change(await self._git("commit-tree", tree, "-p", parent, given=message), paths)


async def _remove(path: Path) -> None:
    def remove() -> None:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)

    await uninterrupted(asyncio.to_thread(remove))


def _names(listed: str) -> list[str]:
    return [name for name in listed.split("\0") if name]
