"""What a workspace has besides its commit: the checkout's dependencies, and its other untracked files."""

import os
import re
import shlex
import shutil
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from io import StringIO
from pathlib import Path

from dotenv import dotenv_values

from fanboard.runner.workspace.change import is_within
from fanboard.runner.workspace.git import Git, GitError, nul_separated
from fanboard.runner.workspace.repository import Repository
from fanboard_secrets.environment import secret_values

# What a package manager installs, whether or not git ignores it.
_INSTALLED = ("node_modules", "bower_components", "__pypackages__", ".pixi", "*.egg-info")
_MARKS_OF_AN_ENVIRONMENT = ("pyvenv.cfg", "conda-meta")
# These may be a project's own, so they count only if git ignores them.
_INSTALLED_IF_IGNORED = """
    vendor vendor/bundle .bundle deps Pods .yarn .yarn/* .pnp.* .tox .nox .eggs .terraform .dart_tool
    elm-stuff _version.py
""".split()  # noqa: SIM905
# What is built from the checkout's sources would be tested in the place of an attempt's.
_BUILT = {"build", "_build", "dist", "out", "target", "__pycache__"}
_WORD_ENDS = re.compile(r"""[\s;&|<>()=:,`'"]+""")


@dataclass(frozen=True, slots=True)
class LocalFiles:
    """`paths` are files and folders below `source`. Absolute paths within them were written for `made_at`."""

    source: Path
    paths: Sequence[str]
    made_at: Path
    home_layer: Path | None = None
    # Those of the paths that git would add. An edit to one is work that cannot land.
    watched: Collection[str] = ()
    # Those that belong to a tracked folder, and go when it goes.
    installed: Collection[str] = ()
    # Folders that are only made, so that what an agent puts in them lands.
    folders: Sequence[str] = ()


def words_of(commands: Iterable[str]) -> set[str]:
    """Anything in these shell commands that could be a path."""
    words = set[str]()
    for command in commands:
        words.update([command], _WORD_ENDS.split(command))
        with suppress(ValueError):
            words.update(shlex.split(command))
    return words - {""}


async def local_files(repository: Repository, commands: Sequence[str]) -> LocalFiles:
    untracked = [
        path.rstrip("/") for path in await repository.git.names("ls-files", "--others", "--directory")
    ]
    ignored = await ignored_of(repository.git, untracked)
    installed = [path for path in untracked if _is_installed(repository.top, path, path in ignored)]
    wanted = sorted({*installed, *await _included(repository), *await _named_files(repository, commands)})
    outermost = [path for path in wanted if not is_within(os.path.dirname(path), wanted)]  # noqa: PTH120
    watched = {*outermost} - {*installed} - await ignored_of(repository.git, outermost)
    return LocalFiles(repository.top, outermost, repository.top, None, watched, {*installed})


async def made_in(git: Git) -> LocalFiles:
    """All that is untracked in a checkout in which the set-up has run."""
    listed = await git.names("ls-files", "--others", "--directory")
    untracked = [path.rstrip("/") for path in listed if not path.endswith("__pycache__/")]
    ignored = await ignored_of(git, untracked)
    installed = {path for path in untracked if _is_installed(git.folder, path, path in ignored)}
    own = [path for path in untracked if path not in ignored and path not in installed]
    folders = [path for path in own if f"{path}/" in listed]
    literally = git.with_variables(GIT_LITERAL_PATHSPECS="1")
    within = await literally.names("ls-files", "--others", "--", *folders) if folders else []
    files = [*(path for path in own if path not in folders), *(path.rstrip("/") for path in within)]
    watched = {*files} - await ignored_of(git, files)
    return LocalFiles(
        git.folder, [*ignored | installed, *files], git.folder, None, watched, installed, folders
    )


def dotenv_secrets(files: LocalFiles) -> dict[str, str]:
    """Those in the `.env` files that a workspace is given."""
    found = dict[str, str]()
    for file in (files.source / path for path in files.paths):
        if re.fullmatch(r"\.env(\..*|rc)?|.*\.env", file.name) and file.is_file():
            values = dotenv_values(stream=StringIO(os.fsdecode(file.read_bytes())), interpolate=False)
            found |= secret_values({name: value for name, value in values.items() if value})
    return found


async def _named_files(repository: Repository, commands: Iterable[str]) -> list[str]:
    """The untracked files that these name, one by one or by their folder."""
    named = {path for word in words_of(commands) for path in _paths_in(repository, word)}
    # A folder that has tracked files is named for their sake.
    literally = repository.git.with_variables(GIT_LITERAL_PATHSPECS="1")
    tracked = await literally.names("ls-files", "--", *named) if named else []
    untracked = [path for path in named if not any(is_within(each, [path]) for each in tracked)]
    found = await _whole_or_by_file(repository, untracked)
    ignored = await ignored_of(repository.git, found)
    return [path for path in found if path not in ignored or _BUILT.isdisjoint(path.split("/"))]


def _paths_in(repository: Repository, word: str) -> Iterator[str]:
    top, start = repository.top, repository.top / repository.subfolder
    word = re.sub(r"^\$(PWD|\{PWD\})/", "", word)
    with suppress(OSError, ValueError):  # Such as a whole script, which is too long for a name.
        for found in filter(None, [word, shutil.which(word)]):
            path = Path(os.path.normpath(start / found))
            path = path if path.is_relative_to(top) else path.parent.resolve() / path.name
            if path != top and path.is_relative_to(top) and path.exists():
                parts = path.relative_to(top).parts
                # What is in `.git` or in a submodule is not the checkout's own.
                if ".git" not in parts and not any(
                    (top.joinpath(*parts[:n]) / ".git").exists() for n in range(1, len(parts))
                ):
                    yield "/".join(parts)


def _is_installed(top: Path, path: str, is_ignored: bool) -> bool:
    names = [*_INSTALLED, *(_INSTALLED_IF_IGNORED if is_ignored else ())]
    return any(fnmatchcase(f"/{path}", f"*/{name}") for name in names) or any(
        os.path.exists(top / path / mark)  # noqa: PTH110
        for mark in _MARKS_OF_AN_ENVIRONMENT
    )


async def _included(repository: Repository) -> list[str]:
    if not (file := repository.top / ".worktreeinclude").is_file():
        return []
    asked = ["--others", "--ignored", f"--exclude-from={file}"]
    found = await repository.git.names("ls-files", *asked)
    ignored = await ignored_of(
        repository.git,
        [path.rstrip("/") for path in await repository.git.names("ls-files", *asked, "--directory")],
    )
    folders = [path for path in ignored if (repository.top / path).is_dir()]
    return [*folders, *(path.rstrip("/") for path in found if not is_within(path, folders))]


async def _whole_or_by_file(repository: Repository, paths: list[str]) -> list[str]:
    """What an agent adds to a whole folder is thrown away, which is right only if git ignores that folder."""
    ignored = await ignored_of(repository.git, paths)
    folders = [path for path in paths if path not in ignored and (repository.top / path).is_dir()]
    literally = repository.git.with_variables(GIT_LITERAL_PATHSPECS="1")
    files = (
        await literally.names("ls-files", "--others", "--exclude-standard", "--", *folders) if folders else []
    )
    return [*(path for path in paths if path not in folders), *(path.rstrip("/") for path in files)]


async def ignored_of(git: Git, paths: list[str]) -> set[str]:
    with suppress(GitError):  # Its status is 1 if none is.
        return set(await git.names("check-ignore", "--stdin", given=nul_separated(paths)))
    return set()
