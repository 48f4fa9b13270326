import asyncio
import gc
import os
import random
import subprocess
import tempfile
from functools import partial

import psutil
import pytest

from fanboard.runner.landing.branch import Branch
from fanboard.runner.workspace.git import GitError
from fanboard.runner.workspace.repository import Repository as Opened
from tests.repository import Repository

NAMES = ["a", "a.b", "a0", "b c", "é\n", os.fsdecode(b"\xff")]


def git(folder, *arguments, given=""):
    done = subprocess.run(["git", *arguments], cwd=folder, input=os.fsencode(given), capture_output=True)
    return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")


def gits_in(folder):
    every = psutil.process_iter(["cwd", "ppid"])
    return [each for each in every if each.info == {"cwd": str(folder), "ppid": os.getpid()}]


def edited(files, chance, entries):
    """A file may become a folder, and a folder a file."""
    files = dict(files)
    for _ in range(chance.randint(1, 4)):
        path = "/".join(chance.choices(NAMES[: chance.choice([2, 6])], k=chance.randint(1, 3)))
        for other in [p for p in files if f"{p}/".startswith(f"{path}/") or path.startswith(f"{p}/")]:
            del files[other]
        if chance.random() < 0.8:
            files[path] = chance.choice(entries)
    return files


def merged(base, ours, theirs):
    """None if both have changed a path, or if one has a file where the other has a folder."""
    files = {}
    for path in {*base, *ours, *theirs}:
        if len(new := {ours.get(path), theirs.get(path)} - {base.get(path)}) > 1:
            return None
        if entry := new.pop() if new else base[path]:
            files[path] = entry
    return None if any(other.startswith(f"{path}/") for path in files for other in files) else files


def tree_of(folder, files):
    (folder / ".git" / "index").unlink(missing_ok=True)
    git(folder, "update-index", "-z", "--index-info", given="".join(f"{e}\t{p}\0" for p, e in files.items()))
    return git(folder, "write-tree")


@pytest.mark.parametrize("hashes", ["sha1", "sha256"])
def test_trees_are_compared_as_git_does_it_and_combined_path_by_path(tmp_path, hashes):
    git(tmp_path, "init", f"--object-format={hashes}")
    one, other = (git(tmp_path, "hash-object", "-w", "--stdin", given=text) for text in "12")
    entries = [f"100644 {one}", f"100644 {other}", f"100755 {one}", f"120000 {one}", f"160000 {one[::-1]}"]
    chance, combined = random.Random(1), []

    async def compare():
        objects = (await Opened.open(tmp_path)).objects
        for _ in range(30):
            files = edited(edited({}, chance, entries), chance, entries)
            sides = files, edited(files, chance, entries), edited(files, chance, entries)
            base, ours, theirs = (tree_of(tmp_path, side) for side in sides)
            found = await objects.differences(base, ours)
            listed = git(tmp_path, "diff-tree", "-r", "-z", base, ours).split("\0")
            assert [
                (tuple(raw[1:].split()[:4]), path)
                for raw, path in zip(listed[::2], listed[1::2], strict=False)
            ] == [(difference, path) for path, difference in found.items()]
            combined.append(await objects.combined(base, ours, theirs))
            # What it declines is left to a real merge.
            assert combined[-1] in (None, (both := merged(*sides)) is not None and tree_of(tmp_path, both))

    asyncio.run(compare())
    assert 5 < combined.count(None) < 25


def test_git_that_has_died_is_started_again_and_sees_what_was_packed_meanwhile(tmp_path):
    project = Repository.create(tmp_path, {"a": "one"})

    async def read():
        objects = (await Opened.open(tmp_path)).objects
        assert {content for _, content in await objects.read(["main:a"] * 20_000)} == {b"one"}
        project.commit({"a": "two"})
        project.git("gc", "--prune=now")
        assert (await objects.read(["main:a"]))[0][1] == b"two"
        with pytest.raises(GitError, match="main:b missing"):
            await objects.read(["main:b"])
        (reader,) = gits_in(tmp_path)
        reader.kill()
        with pytest.raises(GitError, match="git cat-file failed"):
            await objects.read(["main:a"])
        assert (await objects.read(["main:a"]))[0][1] == b"two"

    asyncio.run(read())
    gc.collect()
    assert gits_in(tmp_path) == []


def test_long_lived_gits_keep_neither_the_trees_that_they_read_nor_what_gc_drops(tmp_path, monkeypatch):
    project = Repository.create(tmp_path, {"a": "one"})
    base, blob = project.git("rev-parse", "main", "main:a").split()
    wide = "".join(f"100644 blob {blob}\t{number:0200}\n" for number in range(2000))
    trees = "".join(f"{wide}100644 blob {blob}\tz{number}\n\n" for number in range(30))
    first, *others = git(tmp_path, "mktree", "--batch", given=trees).split()
    monkeypatch.setattr("tempfile.TemporaryFile", partial(tempfile.TemporaryFile, dir=tmp_path))
    monkeypatch.setattr("tempfile.tempdir", "/nowhere")  # What is written there, any agent could change.

    async def use():
        objects, used = (await Opened.open(tmp_path)).objects, []
        for tree in others:
            commit = await objects.commit(tree, base, "Mine")
            assert len(await objects.differences(first, f"{commit}^{{tree}}")) == 2
            used.append(sum(each.memory_info().rss for each in gits_in(tmp_path)))
        assert used[-1] - used[3] < 10 * len(wide)

        git(tmp_path, "pack-objects", ".git/objects/pack/pack", given=f"{commit}\n")
        project.git("prune-packed")
        assert await objects.find([commit]) != [None]
        project.git("gc", "--prune=now")
        assert await objects.find([commit]) == [None]

    asyncio.run(use())


def test_new_branch_is_made_though_its_name_ends_like_a_commits(tmp_path):
    project = Repository.create(tmp_path, {"a": "one"})
    name = f"agents-v1-3-g{project.git('rev-parse', '--short', 'main')}"
    project.commit({"a": "two"})

    async def open_branch():
        await Branch.open(await Opened.open(tmp_path), name, None)

    asyncio.run(open_branch())
    assert project.git("branch", "--points-at", "main", "--format=%(refname:short)").split() == [name, "main"]
