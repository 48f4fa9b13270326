"""Running git."""

import asyncio
import os
import shutil
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from fanboard.runner.process.environment import OF_A_CHECKOUT
from fanboard.runner.process.plumbing import run_plumbing

# A hook may act on the user's checkout. No one is there to answer a prompt.
_SETTINGS = {"core.hooksPath": os.devnull, "rerere.enabled": "false", "core.fsmonitor": "false"}
_VARIABLES = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"}
LONGEST_SECONDS = 600


class GitError(Exception):
    """Its message names the command, and has what git said."""


def nul_separated(names: Iterable[str]) -> str:
    return "".join(f"{name}\0" for name in names)


def _own_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in OF_A_CHECKOUT} | _VARIABLES


@dataclass(frozen=True, slots=True)
class Git:
    """Git in one folder. Text goes in and out as the names of files do, so no byte is lost."""

    folder: Path
    variables: Mapping[str, str] = field(default_factory=dict)
    settings: Mapping[str, str] = field(default_factory=_SETTINGS.copy)
    # Read once, since a task takes dozens of calls.
    _environment: Mapping[str, str] = field(default_factory=_own_environment, repr=False)
    _program: str = field(default_factory=lambda: shutil.which("git") or "git")

    def with_variables(self, **variables: str) -> "Git":
        return replace(self, variables={**self.variables, **variables})

    def with_settings(self, settings: Mapping[str, str]) -> "Git":
        return replace(self, settings={**self.settings, **settings})

    @property
    def environment(self) -> dict[str, str]:
        return {**self._environment, **self.variables}

    def command(self, *arguments: str) -> list[str]:
        settings = [word for pair in self.settings.items() for word in ("-c", "=".join(pair))]
        return [self._program, *settings, *arguments]

    async def __call__(self, *arguments: str, given: str = "") -> str:
        return os.fsdecode(await self.raw(*arguments, given=given)).removesuffix("\n")

    async def names(self, command: str, *arguments: str, given: str = "") -> list[str]:
        """For a command that takes `-z`."""
        return (await self(command, "-z", *arguments, given=given)).split("\0")[:-1]

    async def raw(self, *arguments: str, given: str = "") -> bytes:
        try:
            done = await run_plumbing(
                self.command(*arguments), self.folder, self.environment, os.fsencode(given), LONGEST_SECONDS
            )
        except OSError as error:
            raise GitError(f"git could not be started: {error}") from None
        if done.returncode:
            said = (done.stdout[-2000:] + done.stderr).decode(errors="replace").replace("\0", " ").strip()
            raise GitError(f"git {arguments[0]} failed: {said[-2000:]}")
        return done.stdout

    async def succeeds(self, *arguments: str) -> bool:
        try:
            await self(*arguments)
        except GitError:
            return False
        return True

    async def patiently(self, *arguments: str, seconds: float, given: str = "") -> str:
        """For a command that can meet a remote that is away, or another git's lock."""
        give_up_at, pause = time.monotonic() + seconds, 0.05
        while True:
            try:
                return await self(*arguments, given=given)
            except GitError:
                if time.monotonic() + pause > give_up_at:
                    raise
            await asyncio.sleep(pause)
            pause = min(pause * 2, 10)
