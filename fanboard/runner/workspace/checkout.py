"""A folder that holds one commit, and is brought back to any other by rewriting only what differs.

The runner's git works on it with the user's repository and an index of its own, which no program can reach.
So the repository's filters and LFS files work as they do for the user, and nothing can hide an edit.
"""

import asyncio
import math
import os
import re
import shlex
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from uuid import uuid4

from fanboard.concurrency import uninterrupted
from fanboard.runner.process.scratch import remove, removed
from fanboard.runner.workspace.git import GitError
from fanboard.runner.workspace.objects import ABSENT, SUBMODULE_MODE
from fanboard.runner.workspace.private_git import PrivateGit
from fanboard.runner.workspace.submodules import Submodules, declared_in

# Whatever the user's settings are, every file is checked out, and every edit is seen.
_WHOLE_AND_WATCHFUL = {
    **dict.fromkeys(["core.bare", "core.sparseCheckout", "index.sparse", "core.splitIndex"], "false"),
    **dict.fromkeys(["core.ignoreStat", "core.untrackedCache", "core.ignoreCase", "core.safecrlf"], "false"),
    **dict.fromkeys(["core.trustctime", "core.fileMode", "core.symlinks"], "true"),
    "core.checkStat": "default",
    "submodule.recurse": "false",
}
# Some file systems keep times only to this.
_CLOCK_SECONDS = 2
_DRIVER = re.compile(r"filter\.(?!lfs\.).*\.(clean|smudge|process)|merge\..*\.driver")
_PLACEHOLDER = re.compile("%[fOABLPSXY%]")


@dataclass(frozen=True, slots=True)
class MergeConflict:
    paths: list[str]
    shown: str


class Checkout:
    """`own_folder` has its index. `confining` starts a filter in the sandbox, since agents can edit it."""

    def __init__(
        self,
        source: PrivateGit,
        top: Path,
        own_folder: Path,
        submodules: Submodules,
        confining: Sequence[str],
    ) -> None:
        self.source, self.top, self.own_folder, self.submodules = source, top, own_folder, submodules
        self._confining, repository = confining, source.repository
        self.index = own_folder / f"index-{uuid4().hex}"
        self.git = (
            replace(repository.git, folder=top)
            .with_variables(GIT_DIR=str(repository.git_folder), GIT_WORK_TREE=str(top))
            .with_variables(GIT_INDEX_FILE=str(self.index))
            .with_settings(_WHOLE_AND_WATCHFUL | _confined_drivers(repository.settings, confining))
        )
        self.objects = repository.objects
        self.commit, self._files, self._filled_at = "", set[str](), 0.0
        # Each submodule's commit, and the checkouts of those that could be had.
        self.pointers: dict[str, str] = {}
        self.inner: dict[str, Checkout] = {}

    def checkout_of(self, path: str, source: PrivateGit) -> "Checkout":
        """For the submodule at `path`."""
        if (known := self.inner.get(path)) and known.source is source:
            return known
        return Checkout(source, self.top / path, self.own_folder, self.submodules, self._confining)

    async def fill(self, commit: str, *, is_unedited: bool = False) -> None:
        """Afterwards it has exactly the files of `commit` and of its submodules, and no `.git`."""
        has_its_files = is_unedited and commit == self.commit
        await self._turn_to(commit)
        # Git restores a file whose permissions have changed, unless that was in the second that it wrote it.
        written_since = self._filled_at - _CLOCK_SECONDS
        await uninterrupted(asyncio.to_thread(_survey, self.top, self.pointers, written_since, self._files))
        self._filled_at = time.time()
        if not has_its_files:
            await self.git("read-tree", "--reset", "-u", commit)
        await self._fill_submodules()

    async def merge(self, base: str, commit: str) -> str | MergeConflict:
        """The tree that it has, with what `commit` changed since `base`. `fill` comes next."""
        try:
            labels = {f"GITHEAD_{self.commit}": "the branch", f"GITHEAD_{commit}": "your change"}
            await self.git.with_variables(**labels)("merge-recursive", base, "--", self.commit, commit)
        except GitError:
            if not (paths := await self.git.names("diff-files", "--name-only", "--diff-filter=U")):
                raise
            shown = await self.git("diff-files", "--cc", "--diff-filter=U", "--ignore-submodules")
            return MergeConflict(sorted(set(paths)), shown)
        return await self.git("write-tree")

    def hand_over(
        self, head: str, branch: str | None = None, excluded: Sequence[str] = ()
    ) -> tuple[Path, ...]:
        """Give it and its submodules a `.git` each. Returns what those borrow."""
        self.source.write(self.top, head, self.index, branch, excluded)
        inner = (link for each in self.inner.values() for link in each.hand_over(each.commit))
        return (*self.source.borrowed, *inner)

    async def survey(self) -> list[str]:
        """Undo what would hinder git or escape it. Gives the folders that have a `.git`, the top as ""."""
        return await uninterrupted(asyncio.to_thread(_survey, self.top, self.pointers, -math.inf, None))

    async def _turn_to(self, commit: str) -> None:
        """Learn which files and submodules it is to have."""
        changes = await self.objects.differences(self.commit or None, commit) if commit != self.commit else {}
        for path, change in changes.items():
            self._files.discard(path)
            self.pointers.pop(path, None)
            if change.new_mode == SUBMODULE_MODE:
                self.pointers[path] = change.new_id
            elif change.new_mode != ABSENT:
                self._files.add(path)
        if any(path.endswith(".gitattributes") for path in changes):
            self.index.unlink(missing_ok=True)  # Any file may now be written differently.
        self.commit = commit

    async def _fill_submodules(self) -> None:
        declared = await declared_in(self.top) if self.pointers else {}
        inner = {}
        for path, commit in self.pointers.items():
            source = await self.submodules.source(self.source.repository, path, commit, declared.get(path))
            folder = self.top / path
            if source is None or folder.is_symlink() or not folder.is_dir():
                await removed(folder)
                folder.mkdir(parents=True)
            if source:
                inner[path] = self.checkout_of(path, source)
                await inner[path].fill(commit)
        self.inner = inner


def _survey(
    top: Path, submodules: Collection[str], written_since: float, keeping: Collection[str] | None
) -> list[str]:
    """If it is `keeping` some files, it removes all else, each `.git` included.

    Files' permissions, which are most of the cost, are read only in folders that were `written_since`.
    """
    if top.is_symlink() or not top.is_dir():
        remove(top)
        top.mkdir(parents=True)
    top.chmod(0o755)
    with_git, bare, folders = list[str](), list[str](), [("", True)]
    while folders:
        folder, was_written = folders.pop()
        has_files = False
        with os.scandir(f"{top}/{folder}") as entries:
            for entry in entries:
                path = f"{folder}/{entry.name}" if folder else entry.name
                if entry.is_dir(follow_symlinks=False) and entry.name != ".git":
                    if (found := entry.stat()).st_mode & 0o700 != 0o700:
                        Path(entry).chmod(found.st_mode | 0o700)
                    if path not in submodules:
                        folders.append((path, found.st_ctime >= written_since))
                elif keeping is not None and path not in keeping:
                    remove(Path(entry))
                elif entry.name == ".git":
                    with_git.append(folder)
                elif entry.is_file(follow_symlinks=False):
                    has_files = True
                    if (
                        was_written
                        and (found := entry.stat()).st_mode & 0o600 != 0o600
                        and found.st_nlink == 1
                    ):
                        Path(entry).chmod(found.st_mode | 0o600)
                elif not entry.is_symlink():  # Git does not see a socket or a pipe.
                    Path(entry).unlink()
        if folder and keeping is not None and not has_files:
            bare.append(folder)
    for folder in reversed(bare):
        with suppress(OSError):  # It has other folders, or links.
            (top / folder).rmdir()
    return with_git


def _confined_drivers(settings: Mapping[str, str], confining: Sequence[str]) -> dict[str, str]:
    def confined(name: str, command: str) -> str:
        if name.endswith(".process"):
            return shlex.join([*confining, "sh", "-c", command])
        # Git fills in each placeholder, quoted, so they become the arguments of the inner shell.
        places = list(dict.fromkeys(place for place in _PLACEHOLDER.findall(command) if place != "%%"))
        inner = _PLACEHOLDER.sub(lambda m: "%" if m[0] == "%%" else f'"${places.index(m[0]) + 1}"', command)
        return " ".join([shlex.join([*confining, "sh", "-c", inner, "sh"]).replace("%", "%%"), *places])

    return {name: confined(name, text) for name, text in settings.items() if text and _DRIVER.fullmatch(name)}
