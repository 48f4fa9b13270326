"""`--setup`: running it in a checkout, and knowing for which other commits what it made still holds.

Its inputs are the tracked files that it read, as their access times show, and the usual manifests.
"""

import asyncio
import os
import posixpath
import re
import tempfile
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from fanboard.runner.process.credentials import REGISTRIES
from fanboard.runner.process.program import Program, ProgramRun
from fanboard.runner.process.sandbox import Sandbox
from fanboard.runner.process.scratch import removed
from fanboard.runner.process.view import View
from fanboard.runner.workspace.checkout import Checkout
from fanboard.runner.workspace.local_files import LocalFiles, made_in, words_of
from fanboard_domain.errors import Invalid
from fanboard_domain.work.causes import as_typed

# Adding one of these can change what a package manager does, and no access time would show that.
_MANIFEST = re.compile(
    r"package\.json|.*[.-]lock(\.json|\.yaml|b|file)?|\.npmrc|\.yarnrc.*|pnpm-workspace\.yaml|pyproject\.toml"
    r"|setup\.(py|cfg)|(requirements|constraints).*\.(txt|in)|Pipfile|uv\.toml|Cargo\.toml|go\.(mod|sum|work)"
    r"|Gemfile|.*\.gemspec|composer\.json|pom\.xml|.*\.gradle(\.kts)?|mix\.exs|.*\.csproj"
)
_ABSENT = "000000"


class SetupFailed(Invalid):
    def __init__(self, command: str, ran: ProgramRun, advice: str | None) -> None:
        said = [f"The set-up {ran.how}.", as_typed(command), ran.output.strip()[-8000:], advice]
        super().__init__("\n".join(filter(None, said)))


@dataclass(frozen=True, slots=True)
class Inputs:
    """`unread` are the tracked files that it did not open, and `unlisted` the folders it did not list."""

    unread: frozenset[str]
    unlisted: frozenset[str]
    listed: frozenset[str]
    globs: frozenset[str]

    def include(self, path: str, *, is_new: bool) -> bool:
        if _MANIFEST.fullmatch(posixpath.basename(path)) or any(
            fnmatchcase(path, glob) for glob in self.globs
        ):
            return True
        if not is_new:
            return path not in self.unread
        folder = posixpath.dirname(path)
        while folder not in self.unlisted and folder not in self.listed:
            folder = posixpath.dirname(folder)
        return folder in self.listed


@dataclass(frozen=True, slots=True)
class _Made:
    files: LocalFiles
    inputs: Inputs
    commit: str


class Setup:
    """One runs at a time, so that attempts which start together share it."""

    def __init__(self, command: str, seconds: float, sandbox: Sandbox, most_kept: int) -> None:
        self._command, self._seconds, self._sandbox, self._most_kept = command, seconds, sandbox, most_kept
        self._made: list[_Made] = []
        self.lock = asyncio.Lock()

    async def made_for(self, checkout: Checkout) -> LocalFiles | None:
        for made in reversed(self._made[:]):
            changed = await checkout.objects.differences(made.commit, checkout.commit)
            if not await asyncio.to_thread(
                _any_input, made.inputs, {p: e.old_mode for p, e in changed.items()}
            ):
                return made.files
        return None

    async def run_in(self, view: View) -> None:
        async with self._sandbox.scratch() as scratch:
            program = Program(["sh", "-c", self._command], self._seconds, one_stream=True)
            ran = await self._sandbox.run(program, view, REGISTRIES, scratch)
        if ran.status != 0:
            raise SetupFailed(self._command, ran, self._sandbox.denied_write(ran.output))

    async def make(self, checkout: Checkout, view: View) -> LocalFiles:
        """Run it, and move all that is then untracked out of the checkout."""
        kept = Path(tempfile.mkdtemp(prefix="setup-", dir=self._sandbox.folder))
        tracked = await checkout.git.names("ls-files")
        folders = await asyncio.to_thread(_mark_unread, checkout.top, tracked)
        await self.run_in(replace(view, home_layer=kept / "home", fills_home_layer=True))
        inputs = await asyncio.to_thread(self._inputs, checkout.top, tracked, folders, view.subfolder)
        await checkout.survey()
        made = await made_in(checkout.git)
        for path in made.paths:
            (kept / "files" / path).parent.mkdir(parents=True, exist_ok=True)
            (checkout.top / path).rename(kept / "files" / path)
        files = replace(
            made, source=kept / "files", made_at=self._sandbox.top(view), home_layer=kept / "home"
        )
        self._made.append(_Made(files, inputs, checkout.commit))
        return files

    async def forget_old(self, in_use: list[LocalFiles]) -> None:
        for made in self._made[: -self._most_kept]:
            if made.files not in in_use:
                self._made.remove(made)
                await removed(made.files.source.parent)

    def _inputs(self, top: Path, tracked: list[str], folders: set[str], subfolder: str) -> Inputs:
        # Nearly any program lists the folder that it starts in.
        starts = {"", subfolder.rstrip("/")}
        is_shown = _shows_reading(self._sandbox.folder)
        unread = {path for path in (*tracked, *folders) if is_shown and _is_unread(top / path)} | starts
        globs = {posixpath.normpath(subfolder + word) for word in words_of([self._command]) if "*" in word}
        listed = folders - unread
        return Inputs(
            frozenset(unread - folders),
            frozenset(folders - listed | starts),
            frozenset(listed),
            frozenset(globs),
        )


def _any_input(inputs: Inputs, old_modes: dict[str, str]) -> bool:
    return any(inputs.include(path, is_new=mode == _ABSENT) for path, mode in old_modes.items())


def _mark_unread(top: Path, tracked: list[str]) -> set[str]:
    """Gives the folders that the files are in."""
    folders = {str(folder) for path in tracked for folder in Path(path).parents} - {"."}
    for path in (*tracked, *folders):
        os.utime(top / path, ns=(0, (top / path).lstat().st_mtime_ns), follow_symlinks=False)
    return folders


def _is_unread(path: Path) -> bool:
    return os.path.lexists(path) and path.lstat().st_atime_ns == 0


def _shows_reading(folder: Path) -> bool:
    """A file system mounted with `noatime` does not, and then every file counts as read."""
    with tempfile.NamedTemporaryFile(dir=folder, buffering=0) as file:
        file.write(b"?")
        os.utime(file.name, (0, 0))
        Path(file.name).read_bytes()
        return not _is_unread(Path(file.name))
