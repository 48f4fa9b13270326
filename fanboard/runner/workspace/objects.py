"""Reading, comparing, combining and committing the objects of a repository, with no checkout or index."""

import os
import re
import stat
import tempfile
import time
from collections.abc import AsyncIterator, Iterable, Sequence
from typing import NamedTuple

from fanboard.runner.workspace.batch_git import BatchGit
from fanboard.runner.workspace.git import Git, GitError

ABSENT, SUBMODULE_MODE, _FOLDER = "000000", "160000", "040000"
NOBODY = "Fanboard", "fanboard@localhost"


class Found(NamedTuple):
    id: str
    kind: str
    size: int


class Difference(NamedTuple):
    """One path's, as git's raw format gives it."""

    old_mode: str
    new_mode: str
    old_id: str
    new_id: str


class _Entry(NamedTuple):
    mode: str
    id: str


class _BothChanged(Exception):
    pass


class Objects:
    """A name is any that git knows an object by, on one line."""

    def __init__(self, git: Git) -> None:
        self._describing = BatchGit(git, "cat-file", "--batch-check")
        self._reading = BatchGit(git, "cat-file", "--batch")
        self._making = BatchGit(git, "mktree", "-z", "--missing", "--batch")
        self._committing = BatchGit(git, "hash-object", "-w", "-t", "commit", "--no-filters", "--stdin-paths")

    async def find(self, names: Sequence[str]) -> list[Found | None]:
        answers = await self._describing.ask([os.fsencode(f"{name}\n") for name in names])
        return [_found(line) for line, _ in answers]

    async def read(self, names: Sequence[str]) -> list[tuple[str, bytes]]:
        """The id and the content of each."""
        answers = await self._reading.ask([os.fsencode(f"{name}\n") for name in names], has_content=True)
        if missing := [line for line, _ in answers if not _found(line)]:
            raise GitError(f"git cat-file failed: {missing[0]}")
        return [(line.partition(" ")[0], content) for line, content in answers]

    async def differences(self, old: str | None, new: str) -> dict[str, Difference]:
        """The files and submodules that differ between two commits or trees, in git's order."""
        found = [each async for each in self._differences("", old, new)]
        return dict(sorted(found, key=lambda each: os.fsencode(each[0])))

    async def combined(self, base: str, one: str, other: str) -> str | None:
        """The tree with what both have changed since `base`. None if they have changed the same path."""
        try:
            return await self._combined(base, one, other) or await self._made([])
        except _BothChanged:
            return None

    async def commit(self, tree: str, parent: str, message: str) -> str:
        """One of the runner's own, which never lands."""
        found = await self.find([f"{tree}^{{tree}}", parent])
        if not (found[0] and found[1]):
            raise GitError(f"The tree {tree} or the commit {parent} is missing.")
        who = f"{NOBODY[0]} <{NOBODY[1]}> {int(time.time())} +0000"
        text = f"tree {found[0].id}\nparent {found[1].id}\nauthor {who}\ncommitter {who}\n\n{message}"
        with tempfile.NamedTemporaryFile(buffering=0) as file:
            file.write(os.fsencode(text))
            ((commit, _),) = await self._committing.ask([os.fsencode(f"{file.name}\n")])
        return commit

    async def _differences(
        self, folder: str, old: str | None, new: str | None
    ) -> AsyncIterator[tuple[str, Difference]]:
        before, after = await self._trees(old, new)
        gone, come = _by_name(before - after), _by_name(after - before)
        for name in gone.keys() | come.keys():
            sides = gone.get(name), come.get(name)
            trees = [side.id if side and side.mode == _FOLDER else None for side in sides]
            was, now = (side if side and side.mode != _FOLDER else None for side in sides)
            if trees[0] != trees[1]:
                async for each in self._differences(f"{folder}{name}/", *trees):
                    yield each
            if was != now and (either := was or now):
                nothing = _Entry(ABSENT, "0" * len(either.id))
                was, now = was or nothing, now or nothing
                yield folder + name, Difference(was.mode, now.mode, was.id, now.id)

    async def _combined(self, base: str | None, one: str | None, other: str | None) -> str | None:
        """None for a tree that would be empty."""
        before, ours, theirs = await self._trees(base, one, other)
        entries, gone, come = _by_name(ours), _by_name(before - theirs), _by_name(theirs - before)
        for name in gone.keys() | come.keys():
            sides = was, now, wanted = gone.get(name), entries.pop(name, None), come.get(name)
            if now not in (was, wanted):
                if any(side and side.mode != _FOLDER for side in sides):
                    raise _BothChanged
                tree = await self._combined(*(side.id if side else None for side in sides))
                wanted = _Entry(_FOLDER, tree) if tree else None
            if wanted:
                entries[name] = wanted
        return await self._made(entries.items()) if entries else None

    async def _made(self, entries: Iterable[tuple[str, _Entry]]) -> str:
        kinds = {_FOLDER: "tree", SUBMODULE_MODE: "commit"}
        listed = "".join(f"{e.mode} {kinds.get(e.mode, 'blob')} {e.id}\t{name}\0" for name, e in entries)
        ((tree, _),) = await self._making.ask([os.fsencode(f"{listed}\0")])
        return tree

    async def _trees(self, *names: str | None) -> list[set[tuple[bytes, bytes, bytes]]]:
        """Each entry's mode, name and id, as stored. Only those that differ need be decoded."""
        trees = (
            set(re.findall(rb"(?s)(\d+) ([^\0]+)\0(.{%d})" % (len(tree) // 2), content))
            for tree, content in await self.read([f"{name}^{{tree}}" for name in names if name])
        )
        return [next(trees) if name else set() for name in names]


def _found(line: str) -> Found | None:
    parts = re.fullmatch(r"([0-9a-f]+) (\w+) (\d+)", line)
    return Found(parts[1], parts[2], int(parts[3])) if parts else None


def _by_name(entries: Iterable[tuple[bytes, bytes, bytes]]) -> dict[str, _Entry]:
    return {os.fsdecode(name): _Entry(_usual(int(mode, 8)), raw.hex()) for mode, name, raw in entries}


def _usual(mode: int) -> str:
    """Old trees have other permissions too, which git ignores."""
    if stat.S_ISREG(mode):
        return "100755" if mode & stat.S_IXUSR else "100644"
    return f"{stat.S_IFMT(mode):06o}"
