"""Sending a program's output to the service as it comes, for `fanboard logs`."""

import asyncio
from typing import NoReturn

from fanboard.harness.leases import Lease
from fanboard_domain import operations
from fanboard_domain.work.attempts import AppendLog

# Of a longer log, the service gets the start and the end.
MAX_LOG_CHARS = 1_000_000
_PIECE_CHARS = 50_000
_END_CHARS = 20_000
_PAUSE_SECONDS = 1


class Log:
    def __init__(self, lease: Lease, secret: str) -> None:
        self._lease, self._secret = lease, secret
        self._sending: asyncio.Task[object] | None = None
        self._unsent, self._end = "", ""
        self._written = 0
        self._check_is_next = False

    def write(self, text: str) -> None:
        room = max(MAX_LOG_CHARS - self._written, 0)
        self._unsent += text[:room]
        self._end = (self._end + text[room:])[-_END_CHARS:]
        self._written += len(text)

    async def send_as_it_comes(self) -> NoReturn:
        while True:
            await asyncio.sleep(_PAUSE_SECONDS)
            await self._send(leaving=0)

    async def flush(self, *, check_is_next: bool = False) -> None:
        """Once the program has ended."""
        self._close()
        self._check_is_next = check_is_next
        await self._send(leaving=0)

    async def last_piece(self) -> str:
        """As `flush`, but the last piece is left for the caller to send along with something else."""
        self._close()
        await self._send(leaving=_END_CHARS)
        return self._take()

    def _close(self) -> None:
        if self._end:
            left_out = self._written - MAX_LOG_CHARS - len(self._end)
            self._unsent += f"\n[... {left_out:,} characters left out ...]\n" * (left_out > 0) + self._end
            self._end = ""

    async def _send(self, *, leaving: int) -> None:
        """One piece is on its way at a time, and goes on if its sender is cancelled."""
        while True:
            if self._sending and not self._sending.done():
                await asyncio.shield(self._sending)
            elif len(self._unsent) > leaving or self._check_is_next:
                piece = AppendLog(text=self._take(), check_is_next=self._check_is_next)
                self._check_is_next = False
                self._sending = asyncio.create_task(self._lease.perform(operations.APPEND_LOG, piece))
            else:
                return

    def _take(self) -> str:
        unsent = self._unsent.replace(self._secret, "[token]")
        piece, self._unsent = unsent[:_PIECE_CHARS], unsent[_PIECE_CHARS:]
        return piece
