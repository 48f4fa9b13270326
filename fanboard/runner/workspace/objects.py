"""Reading, comparing, combining and committing the objects of a repository, with no checkout or index."""

import os
import re
import stat
import tempfile
import time
from collections.abc import AsyncIterator, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from fanboard.runner.workspace.batch_git import BatchGit
from fanboard.runner.workspace.git import Git, GitError

ABSENT, SUBMODULE_MODE, _FOLDER = "000000", "160000", "040000"
NOBODY = "Fanboard", "fanboard@localhost"
_TREES_REMEMBERED = 16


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


# Each entry's mode, name and id, as stored. Only those that differ need be decoded.
_Tree = frozenset[tuple[bytes, bytes, bytes]]


class _BothChanged(Exception):
    pass


class Objects:
    """A name is any that git knows an object by, on one line. What is compared must be named by its id."""

    def __init__(self, git: Git, folder: Path) -> None:
        self._folder, packs = folder, folder / "pack"
        self._describing = BatchGit(git, packs, "cat-file", "--batch-check")
        self._reading = BatchGit(git, packs, "cat-file", "--batch")
        self._writing = {
            kind: BatchGit(
                git, packs, "hash-object", "-w", "-t", kind, "--literally", "--no-filters", "--stdin-paths"
            )
            for kind in ("tree", "commit")
        }
        self._recent_trees: dict[str, _Tree] = {}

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
            return await self._combined(base, one, other) or await self._write("tree", b"")
        except _BothChanged:
            return None

    async def commit(self, tree: str, parent: str, message: str) -> str:
        """One of the runner's own, which never lands. A commit may stand for its `tree`."""
        found = await self.find([_tree_of(tree), parent])
        if not (found[0] and found[1]):
            raise GitError(f"The tree {tree} or the commit {parent} is missing.")
        who = f"{NOBODY[0]} <{NOBODY[1]}> {int(time.time())} +0000"
        text = f"tree {found[0].id}\nparent {found[1].id}\nauthor {who}\ncommitter {who}\n\n{message}"
        return await self._write("commit", os.fsencode(text))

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
        gone, come = _by_name(before - theirs), _by_name(theirs - before)
        names = {os.fsencode(name) for name in gone.keys() | come.keys()}
        entries = [entry for entry in ours if entry[1] not in names]
        touched = _by_name(ours.difference(entries))
        for name in gone.keys() | come.keys():
            sides = was, now, wanted = gone.get(name), touched.get(name), come.get(name)
            if now not in (was, wanted):
                if any(side and side.mode != _FOLDER for side in sides):
                    raise _BothChanged
                tree = await self._combined(*(side.id if side else None for side in sides))
                wanted = _Entry(_FOLDER, tree) if tree else None
            if wanted:
                entries.append(
                    (wanted.mode.lstrip("0").encode(), os.fsencode(name), bytes.fromhex(wanted.id))
                )
        entries.sort(key=lambda entry: entry[1] + b"/" * entry[0].endswith(b"40000"))
        return (
            await self._write("tree", b"".join(b"%b %b\0%b" % each for each in entries)) if entries else None
        )

    async def _write(self, kind: str, content: bytes) -> str:
        # Programs can write to the temporary folder, but not here. `git gc` clears away old files named so.
        with tempfile.NamedTemporaryFile(prefix="tmp_", dir=self._folder) as file:
            file.write(content)
            file.flush()
            ((made, _),) = await self._writing[kind].ask([os.fsencode(f"{file.name}\n")])
        return made

    async def _trees(self, *ids: str | None) -> list[_Tree]:
        """Of commits or trees. None stands for an empty one."""
        known = {each: tree for each in ids if each and (tree := self._recent_trees.pop(each, None))}
        new = [each for each in ids if each and each not in known]
        for each, (own_id, content) in zip(
            new, await self.read([_tree_of(each) for each in new]), strict=True
        ):
            known[each] = frozenset(re.findall(rb"(?s)(\d+) ([^\0]+)\0(.{%d})" % (len(own_id) // 2), content))
        self._recent_trees = dict([*self._recent_trees.items(), *known.items()][-_TREES_REMEMBERED:])
        return [known[each] if each else frozenset() for each in ids]


def _tree_of(name: str) -> str:
    """Git keeps each tree that is named with `^{tree}` in memory until it exits."""
    return name.removesuffix("^{tree}") + ":"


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
