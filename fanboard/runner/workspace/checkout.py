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
from dataclasses import dataclass, replace
from pathlib import Path
from uuid import uuid4

from fanboard.concurrency import uninterrupted
from fanboard.runner.process.scratch import remove, removed
from fanboard.runner.workspace.git import GitError
from fanboard.runner.workspace.private_git import PrivateGit
from fanboard.runner.workspace.submodules import Submodules, declared_in

SUBMODULE_MODE = "160000"

# Whatever the user's settings are, every file is checked out, and every edit is seen.
_WHOLE_AND_WATCHFUL = {
    **dict.fromkeys(["core.bare", "core.sparseCheckout", "index.sparse", "core.splitIndex"], "false"),
    **dict.fromkeys(["core.ignoreStat", "core.untrackedCache", "core.ignoreCase", "core.safecrlf"], "false"),
    **dict.fromkeys(["core.trustctime", "core.fileMode", "core.symlinks"], "true"),
    "core.checkStat": "default",
    "submodule.recurse": "false",
}
_CHANGES_A_SUBMODULE = re.compile(rf"^:(\d+ )?{SUBMODULE_MODE} ", re.MULTILINE)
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
        self.commit, self._filled_at = "", 0.0
        # Each submodule's commit, and the checkouts of those that could be had.
        self.pointers: dict[str, str] = {}
        self.inner: dict[str, Checkout] = {}

    def checkout_of(self, path: str, source: PrivateGit) -> "Checkout":
        """For the submodule at `path`."""
        if (known := self.inner.get(path)) and known.source is source:
            return known
        return Checkout(source, self.top / path, self.own_folder, self.submodules, self._confining)

    async def fill(self, commit: str) -> None:
        """Afterwards it has exactly the files of `commit` and of its submodules, and no `.git`."""
        # Git restores a file whose permissions have changed, unless that was in the second that it wrote it.
        with_git = await self.survey(self.pointers, written_since=self._filled_at - _CLOCK_SECONDS)
        await removed(*(self.top / folder / ".git" for folder in with_git))
        self._filled_at = time.time()
        differing = ["diff-tree", "-r", "--no-renames", "--ignore-submodules=none", self.commit, commit]
        changes = await self.git(*differing) if self.commit not in ("", commit) else ""
        if ".gitattributes" in changes:
            self.index.unlink(missing_ok=True)  # Any file may now be written differently.
        await self.git("read-tree", "--reset", "-u", commit)
        await self.git("clean", "-ffdxq")
        if not self.commit or _CHANGES_A_SUBMODULE.search(changes):
            folders = (entry.split("\t", 1) for entry in await self.git.names("ls-tree", "-r", "-d", commit))
            self.pointers = {
                path: entry.split()[2] for entry, path in folders if entry.startswith(SUBMODULE_MODE)
            }
        self.commit = commit
        await self._fill_submodules()

    async def combine(self, base: str, one: str, other: str) -> str:
        """The merged tree, with no file touched. It fails if both sides have changed some path."""
        index = self.own_folder / f"index-{uuid4().hex}"
        git = self.git.with_variables(GIT_INDEX_FILE=str(index))
        try:
            await git("read-tree", "-i", "-m", "--aggressive", base, one, other)
            return await git("write-tree", "--missing-ok")
        finally:
            index.unlink(missing_ok=True)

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

    async def survey(self, passing_over: Collection[str], written_since: float = -math.inf) -> list[str]:
        """Undo what would hinder git or escape it. Gives the folders that have a `.git`, the top as "".

        Files' permissions, which are most of the cost, are read only in folders that were `written_since`.
        """
        return await uninterrupted(asyncio.to_thread(_survey, self.top, passing_over, written_since))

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


def _survey(top: Path, passing_over: Collection[str], written_since: float) -> list[str]:
    if top.is_symlink() or not top.is_dir():
        remove(top)
        top.mkdir(parents=True)
    top.chmod(0o755)
    with_git, folders = list[str](), [("", True)]
    while folders:
        folder, was_written = folders.pop()
        with os.scandir(top / folder) as entries:
            for entry in entries:
                if entry.name == ".git":
                    with_git.append(folder)
                elif entry.is_file(follow_symlinks=False):
                    if (
                        was_written
                        and (found := entry.stat()).st_mode & 0o600 != 0o600
                        and found.st_nlink == 1
                    ):
                        Path(entry).chmod(found.st_mode | 0o600)
                elif entry.is_dir(follow_symlinks=False):
                    if (found := entry.stat()).st_mode & 0o700 != 0o700:
                        Path(entry).chmod(found.st_mode | 0o700)
                    if (path := f"{folder}/{entry.name}".lstrip("/")) not in passing_over:
                        folders.append((path, found.st_ctime >= written_since))
                elif not entry.is_symlink():  # Git does not see a socket or a pipe.
                    Path(entry).unlink()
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
