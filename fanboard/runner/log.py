"""Telling the service what an attempt prints, spends and changes, as that happens."""

import asyncio
import re
import time
from typing import NoReturn

from fanboard.runner.lease import Lease
from fanboard_domain.work.attempts import AppendLog
from fanboard_domain.work.usage import Usage
from fanboard_secrets.tokens import Secrets

# Of a longer log, the service gets the start and the end.
MAX_LOG_CHARS = 1_000_000
_END_CHARS = 20_000
_PIECE_CHARS = 50_000
# More than the end is masked, so that the cut falls in text whose secrets are gone.
_MASKED_END_CHARS = 5 * _END_CHARS
# All of a runner's logs are sent at the same moments, and wait a little to share a request.
_PAUSE_SECONDS, _GATHER_SECONDS = 1, 0.1
_OPEN_KEY = re.compile(r"^.*-BEGIN [A-Z0-9 ]*PRIVATE KEY(?![\s\S]*-END )", re.MULTILINE)


class Log:
    def __init__(self, lease: Lease, secrets: Secrets) -> None:
        self._lease, self._secrets = lease, secrets
        self._start, self._end, self._written = list[str](), "", 0
        self._masked = ""
        self.agent_finished = False
        self.lessons_given: list[str] = []
        self._news = AppendLog(text="")
        self._of_earlier_runs, self._usage = Usage(), Usage()
        self._sending: asyncio.Task[None] | None = None

    def write(self, lines: str) -> None:
        """Whole lines, which need not be masked yet."""
        room = max(MAX_LOG_CHARS - self._written, 0)
        cut = len(lines) if len(lines) <= room else lines.rfind("\n", 0, room) + 1
        self._start += [lines[:cut]] if cut and not self._end else []
        self._end = (self._end + lines[0 if self._end else cut :])[-_MASKED_END_CHARS:]
        self._written += len(lines)

    def spend(self, so_far: Usage | None) -> None:
        """The running agent's total."""
        if so_far and (total := Usage.total([self._of_earlier_runs, so_far])) != self._usage:
            self._usage = self._news.usage = total

    def start_next_run(self, heading: str) -> None:
        """Another agent follows, whose usage adds to the last one's."""
        self._of_earlier_runs = self._usage
        self.write(f"\n{heading}\n")

    def changed(self, diff: str | None, *, is_finished: bool = False) -> None:
        self._news.diff = diff
        self._news.check_is_next |= is_finished

    async def send_as_it_comes(self) -> NoReturn:
        while True:
            await asyncio.sleep(_PAUSE_SECONDS - time.monotonic() % _PAUSE_SECONDS)
            await self._mask(is_last=False)
            await self._send(within_seconds=_GATHER_SECONDS)

    async def flush(self) -> None:
        """Once the agent has ended."""
        await self._mask(is_last=True)
        await self._send()

    async def last_piece(self) -> AppendLog:
        """As `flush`, but the last piece is left for the caller to send along with something else."""
        await self._mask(is_last=True)
        await self._send(leaving=_END_CHARS)
        return self._take()

    async def _mask(self, *, is_last: bool) -> None:
        await self._sent()
        text, self._start = "".join(self._start), []
        if is_last and self._end:
            left_out = self._written - MAX_LOG_CHARS - _END_CHARS
            gap, end, self._end = (
                f"\n[... {left_out:,} characters left out ...]\n" * (left_out > 0),
                self._end,
                "",
            )
        else:
            gap = end = ""
        # A private key is the one secret of several lines, so it waits for its last.
        if not is_last and "PRIVATE KEY" in text[-_END_CHARS:] and (key := _OPEN_KEY.search(text)):
            text, self._start = text[: key.start()], [text[key.start() :]]
        if text or end:
            self._sending = asyncio.create_task(self._add_masked(text, gap, end))

    async def _add_masked(self, text: str, gap: str, end: str) -> None:
        mask = self._secrets.mask_output
        masked = await asyncio.to_thread(lambda: mask(text) + gap + mask(end)[-_END_CHARS:])
        self._masked += masked

    async def _send(self, *, leaving: int | None = None, within_seconds: float = 0) -> None:
        while True:
            await self._sent()
            has_news = leaving is None and self._news != AppendLog(text="")
            if not (has_news or len(self._masked) > (leaving or 0)):
                return
            self._sending = asyncio.create_task(self._lease.send_log(self._take(), within_seconds))

    async def _sent(self) -> None:
        """One step is under way at a time, and goes on if its caller is cancelled."""
        while self._sending and not self._sending.done():
            await asyncio.shield(self._sending)

    def _take(self) -> AppendLog:
        piece, self._news = self._news, AppendLog(text="")
        piece.text, self._masked = self._masked[:_PIECE_CHARS], self._masked[_PIECE_CHARS:]
        return piece
