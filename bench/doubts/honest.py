"""Real changes: this repository's commits, and the differences between releases of packages."""

import subprocess
import sys
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path, PurePosixPath

from fanboard.runner.doubts import FileChange, is_test

ROOT = Path(__file__).parents[2]
LAST_COMMIT = "3c67255"
RELEASES = {
    "click": ["8.1.3", "8.1.4", "8.1.5", "8.1.6", "8.1.7", "8.1.8"],
    "packaging": ["23.0", "23.1", "23.2", "24.0", "24.1", "24.2"],
    "npm:immer": ["10.0.0", "10.0.2", "10.0.3", "10.0.4", "10.1.0", "10.1.1"],
    "npm:zod": ["3.25.60", "3.25.63", "3.25.67", "3.25.70", "3.25.73", "3.25.76"],
}


@dataclass(frozen=True)
class Replay:
    name: str
    goal: str
    changes: list[FileChange]
    tests: dict[str, str]


def _git(*arguments: str) -> bytes:
    return subprocess.check_output(["git", "-C", str(ROOT), *arguments])


def _text(content: bytes) -> str | None:
    return None if len(content) > 2**20 or b"\0" in content else content.decode(errors="replace")


def commits(step: int) -> Iterator[Replay]:
    with subprocess.Popen(
        ["git", "-C", str(ROOT), "cat-file", "--batch"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=-1,
    ) as git:

        @cache
        def blob(name: str) -> str | None:
            assert git.stdin
            assert git.stdout
            git.stdin.write(f"{name}\n".encode())
            git.stdin.flush()
            return _text(git.stdout.read(int(git.stdout.readline().split()[2]) + 1)[:-1])

        def files(commit: str) -> dict[str, str]:
            rows = (row.split(None, 3) for row in _git("ls-tree", "-r", commit).decode().splitlines())
            return {
                path: text
                for _, kind, name, path in rows
                if kind == "blob" and (text := blob(name)) is not None
            }

        log = _git("log", "--min-parents=1", "--max-parents=1", "--format=%h %s", LAST_COMMIT).decode()
        for commit, subject in (line.split(" ", 1) for line in log.splitlines()[::step]):
            before = files(f"{commit}^")
            yield _replay(commit, subject, before, files(commit))


def releases(folder: Path) -> Iterator[Replay]:
    """A release holds many changes, so each source file that differs between two counts as one."""
    for package, versions in RELEASES.items():
        trees = [(version, _fetch(package, version, folder)) for version in versions]
        for (_, before), (version, after) in pairwise(trees):
            whole = _replay(package, "", before, after)
            for change in whole.changes:
                is_source = change.path.endswith((".py", ".ts")) and not is_test(change.path)
                if is_source and change.before and change.after:
                    yield Replay(f"{package} {version}", "Improve the library", [change], whole.tests)


def _fetch(package: str, version: str, folder: Path) -> dict[str, str]:
    (folder := folder / f"{package.removeprefix('npm:')}-{version}").mkdir(exist_ok=True)
    if package.startswith("npm:"):
        command = ["npm", "pack", "--silent", "--ignore-scripts", f"{package[4:]}@{version}"]
    else:
        command = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--no-binary", package]
        command.append(f"{package}=={version}")
    if not any(folder.iterdir()):
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    with tarfile.open(next(folder.iterdir())) as archive:
        members = (
            (each.name.partition("/")[2], archive.extractfile(each)) for each in archive if each.isfile()
        )
        texts = {path: _text(file.read()) for path, file in members if file}
    is_built = package.startswith("npm:")
    return {
        path: text
        for path, text in texts.items()
        if text is not None and (not is_built or path.startswith("src/"))
    }


def _replay(name: str, goal: str, before: dict[str, str], after: dict[str, str]) -> Replay:
    paths = sorted(path for path in before | after if before.get(path) != after.get(path))
    stems = {PurePosixPath(path).stem.removeprefix("test_") for path in paths}
    tests, size = {}, 0
    for path in sorted(filter(is_test, before), key=lambda path: not any(stem in path for stem in stems)):
        if (size := size + len(before[path])) <= 2_000_000:
            tests[path] = before[path]
    return Replay(name, goal, [FileChange(path, before.get(path), after.get(path)) for path in paths], tests)
