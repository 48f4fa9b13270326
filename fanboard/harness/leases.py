"""Taking work and holding its lease, for the runner and the built-in crew alike."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import NoReturn, TypeVar
from uuid import UUID

from fanboard.client import AsyncClient
from fanboard_domain.errors import Busy, Conflict, FanboardError
from fanboard_domain.operations import TAKE_WORK, A, Operation, R
from fanboard_domain.work.subtasks import Assignment, TakeWork

T = TypeVar("T")

# A renewal is also how a cancellation is noticed, so even a long lease is renewed this often.
_RENEWAL_SECONDS = 5
_OUTAGE_PAUSE_SECONDS = 0.5


async def take_work(client: AsyncClient, wanted: TakeWork, say: Callable[[str], None]) -> Assignment | None:
    """One poll, which outlasts any outage."""
    return await through_outages(lambda: _perform(client, TAKE_WORK, None, wanted), say)


class Lease:
    """An attempt, as the process that took it holds it. `client` has an API key."""

    def __init__(self, client: AsyncClient, session_id: UUID, seconds: float) -> None:
        self.session, self.seconds = client.session(session_id), seconds
        self._client = client
        self._lapses_at = time.monotonic() + seconds

    async def keep(self) -> NoReturn:
        """Renew until the attempt is over, and raise the reason.

        A lease that runs out in an outage is over too, since another runner may have the work.
        """
        try:
            while True:
                async with asyncio.timeout(self._lapses_at - time.monotonic()):
                    await asyncio.sleep(min(self.seconds / 3, _RENEWAL_SECONDS))
                    await through_outages(self.renew)
        except TimeoutError:
            raise _not_renewed() from None

    async def renew(self) -> None:
        asked_at = time.monotonic()
        await self.session.renew_lease(self.seconds)
        self._lapses_at = asked_at + self.seconds

    def require_held(self) -> None:
        """For a process that may have been stopped for a while since the service last answered it."""
        if time.monotonic() >= self._lapses_at:
            raise _not_renewed()

    async def perform(self, operation: Operation[A, R], arguments: A, *, on: UUID | None = None) -> R:
        """An operation on this attempt, or `on` another. It outlasts any outage."""
        subject = on or self.session.id
        result = await through_outages(lambda: _perform(self._client, operation, subject, arguments))
        assert result is not None
        return result


async def through_outages(call: Callable[[], Awaitable[T]], say: Callable[[str], None] | None = None) -> T:
    while True:
        try:
            return await call()
        except FanboardError as error:
            if not (isinstance(error, Busy) or error.status >= FanboardError.status):
                raise
            if say:
                say(f"{error.detail} Still trying.")
                say = None
        await asyncio.sleep(_OUTAGE_PAUSE_SECONDS)


async def _perform(
    client: AsyncClient, operation: Operation[A, R], session_id: UUID | None, arguments: A
) -> R | None:
    result = await client._invoke(operation, session_id, arguments.model_dump(mode="json", exclude_none=True))
    return None if result is None else operation.result.model_validate(result)


def _not_renewed() -> Conflict:
    return Conflict("Its lease could not be renewed in time.")
