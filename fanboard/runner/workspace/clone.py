"""Under `--merge-into`, an attempt's workspace is a private clone. A later attempt uses it again."""

import asyncio
import filecmp
import os
import tempfile
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self
from uuid import UUID

from fanboard.concurrency import uninterrupted
from fanboard.runner.process.sandbox import Sandbox
from fanboard.runner.process.scratch import removed
from fanboard.runner.process.view import View
from fanboard.runner.workspace import copying
from fanboard.runner.workspace.capture import capture
from fanboard.runner.workspace.change import Change, listed
from fanboard.runner.workspace.checkout import Checkout, MergeConflict
from fanboard.runner.workspace.git import GitError
from fanboard.runner.workspace.local_files import (
    LocalFiles,
    dotenv_secrets,
    local_files,
    words_of,
)
from fanboard.runner.workspace.other_copies import refuse_other_copies
from fanboard.runner.workspace.private_git import PrivateGit
from fanboard.runner.workspace.repository import Repository
from fanboard.runner.workspace.setup import Setup
from fanboard.runner.workspace.submodules import Submodules
from fanboard.runner.workspace.workspace import KEPT_DAYS, Kept

_KEPT_REFS = ("refs/fanboard/changes", "refs/fanboard/attempts", "refs/fanboard/candidates")


@dataclass(frozen=True, slots=True)
class Clones:
    """What a runner's clones share."""

    source: PrivateGit
    branch: str
    sandbox: Sandbox
    files: LocalFiles
    setup: Setup | None
    other_places: tuple[Path, ...]
    submodules: Submodules
    _all: list["Clone"] = field(default_factory=list)
    _free: list["Clone"] = field(default_factory=list)

    @classmethod
    async def open(
        cls,
        repository: Repository,
        branch: str,
        sandbox: Sandbox,
        setup: Setup | None,
        checks: Sequence[str],
        commands: Sequence[str],
    ) -> Self:
        """`commands` are the others that will run in a clone."""
        if checks:
            has = {"has_sandbox": bool(sandbox.bubblewrap), "has_setup": bool(setup)}
            await refuse_other_copies(repository, words_of(checks), **has)
        await _delete_old_refs(repository)
        files = await local_files(repository, [*checks, *commands])
        sandbox.secrets.known.update(await asyncio.to_thread(dotenv_secrets, files))
        return cls(
            await PrivateGit.of(repository, sandbox.folder),
            branch,
            sandbox,
            files,
            setup,
            tuple(await repository.other_places()),
            Submodules(sandbox.folder),
        )

    @asynccontextmanager
    async def one(self) -> AsyncIterator["Clone"]:
        if not self._free:
            self._all.append(Clone(self))
            self._free.append(self._all[-1])
        clone = self._free.pop()
        try:
            yield clone
        finally:
            self._free.append(clone)

    @property
    def files_in_use(self) -> list[LocalFiles]:
        return [clone.files for clone in self._all]


class Clone:
    def __init__(self, clones: Clones) -> None:
        self._clones, self.repository, self.sandbox = clones, clones.source.repository, clones.sandbox
        self.own_folder = Path(tempfile.mkdtemp(prefix="", dir=clones.sandbox.folder))
        # With the checkout's name, since some tools call a project by its folder.
        self.top = self.own_folder / "clone" / (self.repository.top.name or "top")
        self._checkout = self._new_checkout()
        # A fresh one has only its commit's files. In an unedited one, those are as they were.
        self._is_fresh = self._is_unedited = False
        self.files = clones.files
        self._laid: list[str] = []

    async def check_out(self, commit: str) -> None:
        """Afterwards it is a fresh copy of that commit, whatever was done to it before."""
        if self._is_fresh and self._checkout.commit == commit:
            return
        is_unedited, self._is_fresh, self._is_unedited, self._laid = self._is_unedited, False, False, []
        try:
            await self._checkout.fill(commit, is_unedited=is_unedited)
        except (GitError, OSError):  # A program may have left it in a state that git cannot mend.
            await removed(self.top, self._checkout.index)
            self._checkout = self._new_checkout()
            await self._checkout.fill(commit)
        self._is_fresh = True

    async def view(self, *, head: str | None = None) -> View:
        """With a `head`, the files seem to be staged on top of that commit."""
        commit, clones = self._checkout.commit, self._clones
        await self.check_out(commit)
        if setup := clones.setup:
            if not (made := await setup.made_for(self._checkout)):
                async with setup.lock:
                    made = await setup.made_for(self._checkout) or await self._set_up(setup)
                await self.check_out(commit)
            self.files = made
            await setup.forget_old(clones.files_in_use)
        return await self._handed_over(self.files, head or commit, copies=clones.sandbox.bubblewrap is None)

    async def change(self, *, apart: Sequence[str] = (), takes_new_files: bool = True) -> Change:
        base, self._is_fresh = self._checkout.commit, False
        edited = [path for path in self._laid if path in self.files.watched and self._is_edited(path)]
        await removed(*(path for name in self._laid if (path := self._inside(name))))
        apart = [*apart, *self._laid, *self._allowed_within()]
        found = await capture(self._checkout, base, apart=apart, takes_new_files=takes_new_files)
        left_out = found.left_out
        if edited:
            left_out.append(f"It changed {listed(edited)}, which git does not track on the branch.")
        if found.paths and not any(self.top.iterdir()) and len(found.paths) > 1:
            left_out.append("It deleted its whole workspace.")
        commit = (
            await self.repository.objects.commit(found.tree, base, "An agent's change")
            if found.paths
            else base
        )
        return Change(base, commit, found.paths, left_out=left_out)

    async def edited_files(self) -> Sequence[str]:
        """The tracked ones that the programs since `view` have changed. It is quick if none has."""
        seeming = await self._checkout.git.names("diff-files", "--name-only", "--ignore-submodules")
        self._is_unedited = not seeming
        return (await self.change(takes_new_files=False)).paths if seeming else ()

    async def between(self, base: str, commit: str) -> list[str]:
        return list(await self.repository.objects.differences(base, commit))

    async def tree_on(self, base: str, change: Change) -> str | MergeConflict:
        """That of `change`, made on top of `base`."""
        if base == change.base or not change.paths:
            return f"{change.commit if change.paths else base}^{{tree}}"
        if tree := await self.repository.objects.combined(change.base, base, change.commit):
            return tree
        await self.check_out(base)
        self._is_fresh = False
        return await self._checkout.merge(change.base, change.commit)

    async def keep(self, task_id: UUID, change: Change, doubted_in: UUID | None = None) -> None:
        kept = Kept.of(change, doubted_in)
        record = await self.repository.objects.commit(change.commit, change.base, kept.model_dump_json())
        await self.repository.git("update-ref", _ref(task_id), record)

    async def kept(self, task_id: UUID) -> tuple[Change, Kept] | None:
        asked = ["for-each-ref", "--format=%(objectname) %(parent) %(contents)", _ref(task_id)]
        if not (found := await self.repository.git(*asked)):
            return None
        commit, base, said = found.split(" ", 2)
        return Change(base, commit, await self.between(base, commit)), Kept.model_validate_json(said)

    async def forget(self, task_id: UUID) -> None:
        await self.repository.delete_refs([_ref(task_id)])

    def place_for(self, name: str) -> Path | None:
        """An empty place with its folders made, unless a link would lead the way out of the clone."""
        path = self._inside(name)
        if path is None or any(folder.is_file() for folder in path.parents):
            return None
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def _inside(self, name: str) -> Path | None:
        path = self.top / name
        return path if os.path.realpath(path.parent) == str(path.parent) else None

    def _new_checkout(self) -> Checkout:
        clones, repository = self._clones, self.repository
        (scratch := self.own_folder / "filters" / "own").mkdir(parents=True, exist_ok=True)
        users = (repository.top, repository.common_folder, *clones.other_places)
        confining = clones.sandbox.confining(View(self.top, self.top, read_only=users), scratch)
        return Checkout(clones.source, self.top, self.own_folder, clones.submodules, confining)

    async def _set_up(self, setup: Setup) -> LocalFiles:
        """On copies of the checkout's own dependencies, which it may then replace or delete."""
        view = await self._handed_over(self._clones.files, self._checkout.commit, copies=True)
        return await setup.make(self._checkout, view)

    async def _handed_over(self, files: LocalFiles, head: str, *, copies: bool) -> View:
        self._is_fresh = False
        return await uninterrupted(asyncio.to_thread(self._hand_over, files, head, copies))

    def _hand_over(self, files: LocalFiles, head: str, copies: bool) -> View:
        clones, repository = self._clones, self.repository
        view = View(self.top, repository.top, repository.subfolder, home_layer=files.home_layer)
        layers, self._laid = {}, []
        for name in files.folders:
            if (place := self.place_for(name)) and not os.path.lexists(place):
                place.mkdir()
        for name in files.paths:
            source = files.source / name
            if name in files.installed and not (self.top / name).parent.exists():
                continue
            if (place := self.place_for(name)) is None or os.path.lexists(place):
                continue  # The commit has its own.
            if source.is_symlink() and files is not clones.files:  # The runner follows only the user's links.
                place.symlink_to(source.readlink())
            elif source.is_dir() and not copies:
                place.mkdir()
                layers[name] = source.resolve()
            elif source.is_dir() or source.is_file():
                copying.copy(source, place, files.made_at, clones.sandbox.top(view))
            else:
                continue
            self._laid.append(name)
        if start := repository.subfolder and self.place_for(repository.subfolder):
            start.mkdir(exist_ok=True)
        borrowed = self._checkout.hand_over(head, clones.branch, self._laid)
        hidden = (repository.common_folder, *repository.secret_files)
        return replace(view, layers=layers, borrowed=borrowed, read_only=clones.other_places, hidden=hidden)

    def _is_edited(self, name: str) -> bool:
        source, place = self.files.source / name, self._inside(name)
        return bool(place and place.is_file() and source.is_file() and not filecmp.cmp(source, place))

    def _allowed_within(self) -> list[str]:
        """What `--allow-write` opens of the user's own checkout."""
        top, allowed = self.repository.top, self._clones.sandbox.allowed
        return [str(path.relative_to(top)) for path in allowed if path.is_relative_to(top)]


def _ref(task_id: UUID) -> str:
    return f"refs/fanboard/changes/{task_id}"


async def _delete_old_refs(repository: Repository) -> None:
    found = await repository.git("for-each-ref", "--format=%(committerdate:unix) %(refname)", *_KEPT_REFS)
    oldest = time.time() - KEPT_DAYS * 86_400
    await repository.delete_refs(
        [ref for made, ref in map(str.split, found.splitlines()) if int(made) < oldest]
    )
