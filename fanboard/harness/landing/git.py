"""Running git."""

import asyncio
import os
import signal
import time
from collections.abc import Mapping
from pathlib import Path

from fanboard.harness.concurrency import uninterrupted
from fanboard.harness.runner.guard import signal_group

# These would point git, ours or an agent's, at the user's own checkout or index.
_OF_A_CHECKOUT = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"}
# A hook may act on the user's checkout. No one is there to answer a prompt.
_SETTINGS = ["-c", f"core.hooksPath={os.devnull}", "-c", "rerere.enabled=false", "-c", "core.fsmonitor=false"]
_VARIABLES = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"}
_LONGEST_SECONDS = 600


class GitError(Exception):
    """Its message names the command, and has what git said."""


def outside_any_checkout(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if name not in _OF_A_CHECKOUT}


class Git:
    """Git in one folder. A command is seen through to its end, since one that is killed leaves locks."""

    def __init__(self, folder: Path, **variables: str) -> None:
        self._folder, self._variables = folder, variables

    def with_variables(self, **variables: str) -> "Git":
        return Git(self._folder, **self._variables | variables)

    async def __call__(self, *arguments: str, given: str = "") -> str:
        return (await self.raw(*arguments, given=given)).decode(errors="replace").removesuffix("\n")

    async def raw(self, *arguments: str, given: str = "") -> bytes:
        return await uninterrupted(self._run(arguments, given))

    async def succeeds(self, *arguments: str) -> bool:
        try:
            await self(*arguments)
        except GitError:
            return False
        return True

    async def patiently(self, *arguments: str, seconds: float) -> str:
        """For a command that can meet a remote that is away, or another git's lock."""
        give_up_at, pause = time.monotonic() + seconds, 0.05
        while True:
            try:
                return await self(*arguments)
            except GitError:
                if time.monotonic() + pause > give_up_at:
                    raise
            await asyncio.sleep(pause)
            pause = min(pause * 2, 10)

    async def _run(self, arguments: tuple[str, ...], given: str) -> bytes:
        environment = outside_any_checkout(os.environ) | _VARIABLES | self._variables
        pipe = asyncio.subprocess.PIPE
        try:
            process = await asyncio.create_subprocess_exec(
                *("git", *_SETTINGS, *arguments),
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                cwd=self._folder,
                env=environment,
                start_new_session=True,  # Out of the reach of Ctrl-C.
            )
        except OSError as error:
            raise GitError(f"git could not be started: {error}") from None
        try:
            async with asyncio.timeout(_LONGEST_SECONDS):
                output, errors = await process.communicate(given.encode())
        except TimeoutError:
            signal_group(process.pid, signal.SIGTERM)
            raise GitError(f"git {arguments[0]} did not end within {_LONGEST_SECONDS} s.") from None
        if process.returncode:
            said = (output + errors).decode(errors="replace").replace("\0", " ").strip()
            raise GitError(f"git {arguments[0]} failed: {said[-2000:]}")
        return output
