"""One attempt, from its lease to its result."""

import asyncio
import os
import tempfile
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from fanboard.client import AsyncClient
from fanboard.harness.runner.guard import Guard
from fanboard.harness.runner.launch import prepare
from fanboard.harness.runner.program import Outcome, run_program
from fanboard_domain.errors import Busy, Conflict, FanboardError
from fanboard_domain.sessions.sessions import SessionStatus
from fanboard_domain.work.subtasks import Assignment, SubtaskStatus

R = TypeVar("R")

# A renewal is also how a cancellation is noticed, so even a long lease is renewed this often.
_RENEWAL_SECONDS = 5
# What a program gets to wind up in, after it has called worker_complete or worker_block.
_WIND_UP_SECONDS = 30
_HAND_BACK_SECONDS = 5


def is_outage(error: FanboardError) -> bool:
    return isinstance(error, Busy) or error.status >= FanboardError.status


class Attempt:
    """`failure` is what the program left, if its exit is what failed the attempt."""

    def __init__(self, client: AsyncClient, assignment: Assignment, lease_seconds: float) -> None:
        self._url, self._assignment, self._lease_seconds = client.url, assignment, lease_seconds
        self._session = client.session(assignment.session_id)
        self._stop = asyncio.Future[None]()
        self._loss: str | None = None
        self.failure: str | None = None

    def stop(self) -> None:
        """End the program. Work whose lease still holds is handed back."""
        if not self._stop.done():
            self._stop.set_result(None)

    async def run(self, command: Sequence[str], guard: Guard) -> str:
        """Gives what became of the attempt, for the log."""
        keeper = asyncio.create_task(self._keep_lease())
        try:
            if outcome := await self._execute(command, guard):
                return await self._report(outcome)
            return self._loss or await self._hand_back()
        except FanboardError as refusal:
            return f"dropped: {refusal.detail}"
        finally:
            keeper.cancel()

    async def _execute(self, command: Sequence[str], guard: Guard) -> Outcome | None:
        work = await self._unless_stopped(self._session.worker_context)
        if work is None or work.status is not SubtaskStatus.RUNNING or self._stop.done():
            return None
        with tempfile.TemporaryDirectory(dir=guard.folder, ignore_cleanup_errors=True) as folder:
            launch = prepare(command, os.environ, self._url, self._assignment, work, Path(folder))
            return await run_program(launch, guard, self._stop)

    async def _report(self, outcome: Outcome) -> str:
        if outcome.status == "failed":
            session = await self._unless_stopped(self._session.get)
            if session and session.status is SessionStatus.ACTIVE:
                self.failure = outcome.text[-300:]
        try:
            ended = await self._unless_stopped(
                lambda: self._session.end(outcome.status, outcome.text), grace=_HAND_BACK_SECONDS
            )
        except Conflict as refusal:
            return await self._own_ending() or f"stopped: {refusal.detail}"
        if ended is None:
            return f"{outcome.status}, but the service could not be told"
        return "completed" if outcome.status == "completed" else f"failed: {outcome.text[-300:]}"

    async def _hand_back(self) -> str:
        try:
            async with asyncio.timeout(_HAND_BACK_SECONDS):
                await self._session.release_lease()
        except TimeoutError:
            return "stopped, and its lease will lapse"
        return "handed back"

    async def _keep_lease(self) -> None:
        """A lease that lapses in an outage stops the program too: another runner may have the work."""
        pause = min(self._lease_seconds / 3, _RENEWAL_SECONDS)
        try:
            while True:
                async with asyncio.timeout(self._lease_seconds):
                    await asyncio.sleep(pause)
                    await _through_outages(lambda: self._session.renew_lease(self._lease_seconds))
        except TimeoutError:
            self._loss = "stopped: its lease could not be renewed in time."
        except FanboardError as refusal:
            own_ending = await self._own_ending()
            self._loss = own_ending or f"stopped: {refusal.detail}"
            if own_ending:
                await asyncio.sleep(_WIND_UP_SECONDS)
        self.stop()

    async def _own_ending(self) -> str | None:
        """How the program itself ended the attempt, if it did."""
        with suppress(FanboardError, TimeoutError):
            async with asyncio.timeout(_RENEWAL_SECONDS):
                if (await self._session.get()).status is SessionStatus.COMPLETED:
                    return "completed"
                if (await self._session.worker_context()).status is SubtaskStatus.BLOCKED:
                    return "blocked"
        return None

    async def _unless_stopped(self, call: Callable[[], Awaitable[R]], *, grace: float = 0) -> R | None:
        return await unless(self._stop, _through_outages(call), grace=grace)


async def unless(stop: asyncio.Future[Any], work: Awaitable[R], *, grace: float) -> R | None:
    """Gives None if `work` is still not done `grace` seconds after `stop`."""
    task = asyncio.ensure_future(work)
    try:
        await asyncio.wait([task, stop], return_when=asyncio.FIRST_COMPLETED)
        await asyncio.wait([task], timeout=grace)
        return task.result() if task.done() else None
    finally:
        task.cancel()


async def _through_outages(call: Callable[[], Awaitable[R]]) -> R:
    while True:
        try:
            return await call()
        except FanboardError as error:
            if not is_outage(error):
                raise
        await asyncio.sleep(0.5)
