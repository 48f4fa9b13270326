"""A runner's part in its branch's queue. It waits for verdicts, or lands for everyone if no other does."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from uuid import UUID

from fanboard.client import AsyncClient
from fanboard.concurrency import first_of, uninterrupted
from fanboard.runner.halt import Halt
from fanboard.runner.landing.batches import Batches
from fanboard.runner.landing.branch import Branch, CheckedOut
from fanboard.runner.landing.line import Line, digest
from fanboard.runner.landing.suite import Suite
from fanboard.runner.options import RunnerOptions
from fanboard.runner.workspace.checking import as_stored
from fanboard.runner.workspace.clone import Clones
from fanboard.runner.workspace.git import GitError
from fanboard_domain.arguments import made_storable
from fanboard_domain.errors import Conflict
from fanboard_domain.work.attempts import CheckRun, Ending
from fanboard_domain.work.landing import Verdict

_POLL_SECONDS = 0.4
# How long it holds the queue with nothing of its own in it, in case more comes.
_LINGER_SECONDS = 2


class Lander:
    def __init__(
        self,
        client: AsyncClient,
        branch: Branch,
        clones: Clones,
        options: RunnerOptions,
        runs: int,
        say: Callable[[str], None],
    ) -> None:
        commands = map(as_stored, [options.check, options.suite, options.setup])
        terms = digest(branch.repository.subfolder, *commands)
        self.line = Line(
            client, digest(branch.home, branch.name), terms, options.lease_seconds, self._deliver
        )
        self._suite = Suite(options.suite, clones, options.check_timeout, say) if options.suite else None
        self._batches = Batches(self.line, branch, clones, options, self._suite, runs, say)
        self._branch, self._mask = branch, clones.sandbox.secrets.mask_output
        self._waiting: dict[UUID, asyncio.Future[Verdict]] = {}
        self._has_news, self._has_room = asyncio.Event(), asyncio.Event()
        self._attending: asyncio.Task[None] | None = None
        self._trying_base: asyncio.Task[None] | None = None
        self._base_run: CheckRun | None = None
        # With one slot and no suite a change lands at once, so the next task waits to build on it.
        self.may_keep_waiting = bool(self._suite) or runs > 1

    async def require_green_base(self, session_id: UUID) -> None:
        """Before this runner pays its first agent. Raises `Halt`."""
        if self._suite:
            if self._trying_base is None or _has_failed(self._trying_base):
                self._trying_base = asyncio.create_task(self._try_base(self._suite, session_id))
            await asyncio.shield(self._trying_base)

    async def failure_of_suite(self, commit: str, base: str) -> CheckRun | None:
        return await self._suite.confirmed_failure(commit, base, self.line.memory) if self._suite else None

    async def wait_for_room(self) -> None:
        """Agents start from the tip. So the more changes wait, the more of theirs will conflict."""
        while len(self._waiting) >= 2 * max(self._batches.size, self._batches.runs):
            self._has_room.clear()
            await self._has_room.wait()

    def expect(self, session_id: UUID) -> "asyncio.Future[Verdict]":
        """For an attempt that has joined the queue. Cancel it to stop waiting."""
        verdict = self._waiting[session_id] = asyncio.get_running_loop().create_future()
        verdict.add_done_callback(lambda _: self._forget(session_id))
        self._has_news.set()
        if self._attending is None or self._attending.done():
            self._attending = asyncio.create_task(self._attend())
        return verdict

    async def close(self) -> None:
        if tasks := [task for task in (self._attending, self._trying_base) if task]:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _try_base(self, suite: Suite, session_id: UUID) -> None:
        tip, memory = await self._branch.tip(), (await self.line.read()).memory
        if memory.green != digest(self.line.terms, tip):
            memory.suite_seconds = None
            self._base_run = await suite.require_green(
                tip, memory, partial(self.line.report_flaky, session_id)
            )

    def _forget(self, session_id: UUID) -> None:
        self._waiting.pop(session_id, None)
        self._has_room.set()

    def _deliver(self, verdict: Verdict) -> None:
        if (expected := self._waiting.pop(verdict.session_id, None)) and not expected.done():
            expected.set_result(verdict)

    async def _attend(self) -> None:
        while self._waiting:
            try:
                state = await self.line.read()
                if not state.is_held and state.next_terms == self.line.terms and await self.line.take():
                    await self._hold()
                elif self._waiting:
                    await asyncio.sleep(_POLL_SECONDS)
            except Conflict:  # It has lost the queue to another runner, which goes on.
                await asyncio.sleep(_POLL_SECONDS)
            except (CheckedOut, GitError, OSError) as error:
                for session_id in list(self._waiting):
                    text = made_storable(self._mask(str(error)))
                    self._deliver(Verdict(session_id=session_id, ending=Ending.POSTPONED, text=text))
            except Exception as error:
                halt = error if isinstance(error, Halt) else Halt(f"Landing has stopped. {error!r}")
                while self._waiting:
                    if not (expected := self._waiting.popitem()[1]).done():
                        expected.set_exception(halt)

    async def _hold(self) -> None:
        if self._base_run:
            self._batches.note_green(self._base_run)
            self._base_run = None
        try:
            await first_of(self._land(), self.line.keep())
        finally:
            self._batches.forget()
            await uninterrupted(self.line.let_go())

    async def _land(self) -> None:
        wanted_until = time.monotonic() + _LINGER_SECONDS
        while self._waiting or time.monotonic() < wanted_until:
            self._has_news.clear()
            has_own, state = bool(self._waiting), await self.line.read(as_lander=True)
            if state.next_terms not in (None, self.line.terms) and not self._batches.is_searching:
                return
            if state.entries:
                await self._batches.step(state.entries)
            else:
                with suppress(TimeoutError):
                    async with asyncio.timeout(_POLL_SECONDS):
                        await self._has_news.wait()
            if has_own:
                wanted_until = time.monotonic() + _LINGER_SECONDS


def _has_failed(task: "asyncio.Task[None]") -> bool:
    """A red base stays red for this runner. After any other fault, the next attempt tries again."""
    return task.done() and (task.cancelled() or not isinstance(task.exception(), Halt | None))
