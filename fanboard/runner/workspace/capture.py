"""Turning what a program left in a checkout into a tree, and naming whatever that tree could not take.

The files count, whatever was committed. The program's index only says which ignored files it added, and which
files it stopped tracking.
"""

import asyncio
import hashlib
import os
import shutil
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from fanboard.runner.process.scratch import removed, scratch_in
from fanboard.runner.workspace.change import is_within, listed
from fanboard.runner.workspace.checkout import Checkout
from fanboard.runner.workspace.git import Git, GitError, nul_separated
from fanboard.runner.workspace.objects import ABSENT, SUBMODULE_MODE, Difference
from fanboard.runner.workspace.submodules import Declared, declared_in

MAX_FILE_BYTES = 50 * 2**20


@dataclass(frozen=True, slots=True)
class Captured:
    tree: str
    paths: list[str]
    left_out: list[str]


async def capture(
    checkout: Checkout, base: str, *, apart: Sequence[str] = (), takes_new_files: bool = True
) -> Captured:
    """It takes away every `.git`. Paths `apart` stay as they are in `base`."""
    async with scratch_in(checkout.own_folder) as scratch:
        git = checkout.git.with_variables(GIT_INDEX_FILE=str(scratch / "index"))
        if base == checkout.commit:
            shutil.copy2(checkout.index, scratch / "index")
        else:
            await git("read-tree", base)
        with_git = await checkout.survey()
        staged = await _staged(checkout, base)
        pointers, left_out = await _submodules(checkout, with_git, staged)
        used = _moved(checkout.top / ".git", scratch / "used")
        repositories = [folder for folder in with_git if folder and not is_within(folder, list(pointers))]
        await removed(*(checkout.top / folder / ".git" for folder in ("", *repositories)))

        found = await git.names(
            "ls-files", "--modified", *["--others", "--exclude-standard"] * takes_new_files
        )
        touched = {path.rstrip("/") for path in (*found, *staged)}
        present, gone = await asyncio.to_thread(_by_presence, checkout.top, touched, [*apart, *pointers])
        # A file that is still there but ignored was untracked on purpose.
        gone += await _ignored(git, [path for path in present if _is_unstaged(staged.get(path))])
        too_large = await _too_large(git, checkout.top, present)
        await _update(git, sorted({*present} - {*gone, *too_large}), gone, pointers, checkout.pointers)
        tree, paths, seeming = await _settled(git, checkout, base, staged)

        if too_large:
            left_out.append(
                f"A file of over {MAX_FILE_BYTES // 2**20} MB needs Git LFS: {listed(too_large)}."
            )
        if inner := [folder for folder in repositories if any(is_within(path, [folder]) for path in paths)]:
            left_out.append(
                f"It left a git repository of its own in {listed(sorted(inner))}. "
                "Delete that folder, or only its .git if its files should land."
            )
        edits = [path for path, entry in staged.items() if _is_edit(entry) and path not in pointers]
        elsewhere = {*await checkout.source.paths_set_aside(used), *edits} - {*paths, *seeming, *too_large}
        if aside := sorted(path for path in elsewhere if not is_within(path, apart)):
            left_out.append(
                f"Its changes to {listed(aside)} are only in a stash, on another branch or in the index. "
                "Only the files in its folder land."
            )
        if forced := [
            path for path, entry in staged.items() if entry.old_mode == ABSENT and is_within(path, apart)
        ]:
            left_out.append(f"It added {listed(forced)} to git, but installed and local files never land.")
    return Captured(tree, paths, left_out)


async def _staged(checkout: Checkout, base: str) -> dict[str, Difference]:
    """An index holds no command, so it is safe to read."""
    index = checkout.top / ".git" / "index"
    if index.is_file() and not index.parent.is_symlink():
        with suppress(GitError, OSError):
            if base == checkout.commit and await asyncio.to_thread(_is_same, index, checkout.index):
                return {}
            theirs = checkout.git.with_variables(GIT_INDEX_FILE=str(index))
            asked = ["--raw", "--no-renames", "--ignore-submodules=none", "--cached", base]
            fields = await theirs.names("diff-index", *asked)
            entries = (Difference(*entry[1:].split()[:4]) for entry in fields[::2])
            return dict(zip(fields[1::2], entries, strict=True))
    return {}


def _is_same(one: Path, other: Path) -> bool:
    return one.stat().st_size == other.stat().st_size and one.read_bytes() == other.read_bytes()


async def _submodules(
    checkout: Checkout, with_git: list[str], staged: Mapping[str, Difference]
) -> tuple[dict[str, str], list[str]]:
    """The commit of each submodule that is still there, and what is wrong with any."""
    declared = await declared_in(checkout.top)
    paths = {*checkout.pointers, *(path for path in with_git if path in declared)}
    pointers, left_out = {}, []
    for path in sorted(paths):
        if _is_unstaged(staged.get(path)) and path not in declared:
            await removed(checkout.top / path / ".git")  # Any files in it are the project's own now.
        elif _is_folder(checkout.top, path):
            pointers[path], fault = await _submodule(checkout, path, declared.get(path), staged.get(path))
            left_out += [fault] if fault else []
    return {path: commit for path, commit in pointers.items() if commit}, left_out


async def _submodule(
    checkout: Checkout, path: str, declared: Declared | None, staged: Difference | None
) -> tuple[str, str | None]:
    folder, before = checkout.top / path, checkout.pointers.get(path, "")
    head = before
    if (folder / ".git").exists():
        with suppress(GitError):
            head = await Git(folder, {"GIT_DIR": str(folder / ".git")})("rev-parse", "--verify", "HEAD")
    commit = staged.new_id if head == before and staged and staged.new_mode == SUBMODULE_MODE else head
    repository, submodules = checkout.source.repository, checkout.submodules
    if commit != before and not await submodules.source(repository, path, commit, declared):
        return before, f"It moved the submodule {path} to {commit[:12]}, which that repository does not have."
    if source := head and await submodules.source(repository, path, head, declared):
        inside = await capture(checkout.checkout_of(path, source), head)
        has_edits = bool(inside.paths or inside.left_out)
    else:
        has_edits = not (folder / ".git").exists() and any(folder.iterdir())
    return (
        commit,
        f"It changed files in the submodule {path}, which is another repository." if has_edits else None,
    )


def _is_folder(top: Path, path: str) -> bool:
    return (top / path).is_dir() and (top / path).resolve() == top / path


def _is_unstaged(entry: Difference | None) -> bool:
    return entry is not None and entry.new_mode == ABSENT


def _is_edit(entry: Difference) -> bool:
    return ABSENT not in (entry.old_mode, entry.new_mode) and entry.old_id != entry.new_id


def _moved(folder: Path, place: Path) -> Path:
    if folder.is_dir() and not folder.is_symlink():
        folder.chmod(0o700)
        folder.rename(place)
    return place


def _by_presence(top: Path, paths: Collection[str], apart: Sequence[str]) -> tuple[list[str], list[str]]:
    present, gone = list[str](), list[str]()
    for path in (path for path in paths if not is_within(path, apart)):
        is_file = os.path.islink(file := top / path) or file.is_file()  # noqa: PTH114
        (present if is_file and _is_folder(top, os.path.dirname(path)) else gone).append(path)  # noqa: PTH120
    return present, gone


async def _ignored(git: Git, paths: list[str]) -> list[str]:
    with suppress(GitError):  # Its status is 1 if none is.
        return (
            await git.names("check-ignore", "--no-index", "--stdin", given=nul_separated(paths))
            if paths
            else []
        )
    return []


async def _too_large(git: Git, top: Path, paths: list[str]) -> list[str]:
    """They are never read."""
    large = await asyncio.to_thread(lambda: [p for p in paths if (top / p).lstat().st_size > MAX_FILE_BYTES])
    if not large:
        return []
    filters = await git.names("check-attr", "--stdin", "filter", given=nul_separated(large))
    return sorted(path for path, name in zip(filters[::3], filters[2::3], strict=True) if name != "lfs")


async def _update(
    git: Git, present: list[str], gone: list[str], pointers: Mapping[str, str], before: Mapping[str, str]
) -> None:
    if gone := [*gone, *(path for path in before if path not in pointers)]:
        await git.names("update-index", "--force-remove", "--stdin", given=nul_separated(gone))
    if present:
        await git.names("update-index", "--add", "--replace", "--stdin", given=nul_separated(present))
    await _set(
        git,
        {path: (SUBMODULE_MODE, commit) for path, commit in pointers.items() if before.get(path) != commit},
    )


async def _set(git: Git, entries: Mapping[str, tuple[str, str]]) -> None:
    if entries:
        lines = (f"{mode} {object_id}\t{path}" for path, (mode, object_id) in entries.items())
        await git.names("update-index", "--add", "--replace", "--index-info", given=nul_separated(lines))


async def _settled(
    git: Git, checkout: Checkout, base: str, staged: Mapping[str, Difference]
) -> tuple[str, list[str], list[str]]:
    """The tree, the paths that have changed, and those that only seemed to have."""
    changed = await checkout.objects.differences(base, tree := await git("write-tree"))
    corrections = await asyncio.to_thread(_corrections, checkout.top, changed, staged)
    if corrections:
        await _set(git, corrections)
        changed = await checkout.objects.differences(base, tree := await git("write-tree"))
    return tree, list(changed), list(corrections)


def _corrections(
    top: Path, changed: Mapping[str, Difference], staged: Mapping[str, Difference]
) -> dict[str, tuple[str, str]]:
    # A blob that is older than its attributes is cleaned to another, although no one has touched the file.
    normalises = any(path.endswith(".gitattributes") for path in changed)
    corrections = {
        path: (entry.new_mode, entry.old_id)
        for path, entry in changed.items()
        if _is_edit(entry) and not (normalises and path in staged) and _holds(top / path, entry.old_id)
    }
    # `git update-index --chmod` leaves the file as it is.
    for path, entry in staged.items():
        now = changed.get(path, Difference(entry.old_mode, entry.old_mode, entry.old_id, entry.old_id))
        if {entry.old_mode, entry.new_mode} == {"100644", "100755"} and now.new_mode == entry.old_mode:
            corrections[path] = (entry.new_mode, corrections.get(path, ("", now.new_id))[1])
    return corrections


def _holds(file: Path, blob: str) -> bool:
    """Whether the file has exactly the bytes of that blob."""
    if file.is_symlink() or not file.is_file() or (size := file.stat().st_size) > MAX_FILE_BYTES:
        return False
    digest = hashlib.new("sha1" if len(blob) == 40 else "sha256", b"blob %d\0" % size)
    digest.update(file.read_bytes())
    return digest.hexdigest() == blob
