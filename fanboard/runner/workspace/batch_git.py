"""A git that keeps running, since starting one costs more than most answers do."""

import asyncio
import os
import socket
import tempfile
import weakref
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from fanboard.runner.process.plumbing import answering
from fanboard.runner.workspace.git import LONGEST_SECONDS, Git, GitError


class BatchGit:
    """It starts when first asked, and again after any fault or any change in the folder of `packs`."""

    def __init__(self, git: Git, packs: Path, *arguments: str) -> None:
        self._git, self._arguments, self._lock = git, arguments, asyncio.Lock()
        self._packs, self._packed_at = packs, 0
        self._line: _Line | None = None

    async def ask(self, questions: Sequence[bytes], *, has_content: bool = False) -> list[tuple[str, bytes]]:
        """Each answer is a line. If it `has_content`, as many bytes follow as a number at its end says."""

        async def answers() -> list[tuple[str, bytes]]:
            self._end_if_repacked()
            line, self._line = self._line or _Line(self._git, self._arguments), None
            try:
                async with asyncio.timeout(LONGEST_SECONDS):
                    found = await line.exchange(questions, has_content)
            except BaseException:
                line.close()
                raise
            self._line = line
            return found

        try:
            async with self._lock:
                return await answers() if questions else []
        except OSError as error:
            raise GitError(f"git {self._arguments[0]} failed: {str(error) or 'It took too long.'}") from None

    def _end_if_repacked(self) -> None:
        """Git keeps a deleted pack open, and would go on finding the objects that `git gc` has dropped."""
        with suppress(FileNotFoundError):
            before, self._packed_at = self._packed_at, self._packs.stat().st_mtime_ns
            if self._line and before != self._packed_at:
                self._line.close()
                self._line = None


class _Line:
    """To one process, which ends when this is closed or dropped."""

    def __init__(self, git: Git, arguments: Sequence[str]) -> None:
        ours, theirs = socket.socketpair()
        with theirs, ExitStack() as opened:
            self._socket, self._heard = opened.enter_context(ours), bytearray()
            self._errors = opened.enter_context(tempfile.TemporaryFile())
            opened.enter_context(
                answering(git.command(*arguments), git.folder, git.environment, theirs, self._errors)
            )
            self.close = weakref.finalize(self, opened.pop_all().close)
        ours.setblocking(False)

    async def exchange(self, questions: Sequence[bytes], has_content: bool) -> list[tuple[str, bytes]]:
        """It listens while it asks, or many answers would fill the socket and both sides would wait."""
        asking = asyncio.create_task(
            asyncio.get_running_loop().sock_sendall(self._socket, b"".join(questions))
        )
        try:
            return [await self._answer(has_content) for _ in questions]
        finally:
            if not asking.done() or asking.exception():
                asking.cancel()
                await asyncio.gather(asking, return_exceptions=True)

    async def _answer(self, has_content: bool) -> tuple[str, bytes]:
        while (end := self._heard.find(b"\n")) < 0:
            await self._hear()
        line = os.fsdecode(bytes(self._heard[:end]))
        size = line.rpartition(" ")[2]
        last = end + int(size) + 1 if has_content and size.isdecimal() else end
        while len(self._heard) <= last:
            await self._hear()
        content = bytes(self._heard[end + 1 : last])
        del self._heard[: last + 1]
        return line, content

    async def _hear(self) -> None:
        if not (more := await asyncio.get_running_loop().sock_recv(self._socket, 2**16)):
            self._errors.seek(0)
            raise OSError(self._errors.read()[-2000:].decode(errors="replace").strip() or "It has ended.")
        self._heard += more
