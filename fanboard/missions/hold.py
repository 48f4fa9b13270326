"""One process at a time runs a mission, since two would both append to the one history.

A file's lock keeps apart the processes of a machine, and a hold at the service keeps machines apart. The
holder's id stays on the machine, so a process that follows one that was killed has the hold at once.

A process that was suspended may have lost the hold, so it sends no request until it has renewed it.
"""

import asyncio
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn, TypeVar
from uuid import UUID, uuid4

import httpx
from filelock import FileLock, Timeout

from fanboard.client import AsyncClient
from fanboard.concurrency import first_of
from fanboard.home import home
from fanboard.runner.lease import through_outages
from fanboard_domain.errors import Conflict, FanboardError
from fanboard_domain.operations import HOLD_MISSION

T = TypeVar("T")

HOLD_SECONDS = 60
# A renewal is also how a process that was cut off learns that another has taken over.
_RENEWAL_SECONDS = 5
_LET_GO_SECONDS = 5
_HOLD_PATH = HOLD_MISSION.path.rpartition("}")[2]


async def run_alone(client: AsyncClient, mission_id: UUID, run: Callable[[], Coroutine[Any, Any, T]]) -> T:
    """Raises `Conflict` if another process has the mission, and stops `run` if one takes it over.

    `run` must send its requests through `client`.
    """
    folder = home() / "missions"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / f"{mission_id}.lock").acquire(blocking=False)
    except Timeout:
        raise Conflict(f"Another process on this machine is running mission {mission_id}.") from None

    held_at = 0.0

    async def hold(seconds: float, *, is_renewal: bool = True) -> None:
        nonlocal held_at
        asked_at = time.time()  # The monotonic clock may stand still while the machine sleeps.
        asked = {"holder": str(holder), "seconds": seconds, "is_renewal": is_renewal}
        await client.invoke(HOLD_MISSION, mission_id, asked)
        held_at = asked_at

    async def confirm(request: httpx.Request) -> None:
        while abs(time.time() - held_at) > HOLD_SECONDS / 2 and not request.url.path.endswith(_HOLD_PATH):
            await hold(HOLD_SECONDS)

    async def keep() -> NoReturn:
        while True:
            await asyncio.sleep(_RENEWAL_SECONDS)
            with suppress(TimeoutError):  # A request that hangs is replaced.
                async with asyncio.timeout(HOLD_SECONDS / 3):
                    await through_outages(lambda: hold(HOLD_SECONDS))

    with lock:
        holder = _holder_in(folder / f"{mission_id}.holder")
        await hold(HOLD_SECONDS, is_renewal=False)
        (before_requests := client._http.event_hooks["request"]).append(confirm)
        try:
            return await first_of(run(), keep())
        finally:
            before_requests.remove(confirm)
            with suppress(FanboardError, TimeoutError):  # Then it lapses by itself.
                async with asyncio.timeout(_LET_GO_SECONDS):
                    await hold(0)


def _holder_in(file: Path) -> UUID:
    with suppress(FileNotFoundError, ValueError):
        return UUID(file.read_text())
    file.write_text(str(holder := uuid4()))
    return holder
