"""Taking work, and holding its lease."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any, NoReturn, TypeVar
from uuid import UUID, uuid4

from fanboard.client import AsyncClient
from fanboard_domain.errors import Busy, FanboardError
from fanboard_domain.operations import TAKE_WORK, A, Operation, R
from fanboard_domain.work.subtasks import Assignment, TakeWork

T = TypeVar("T")

# A renewal is also how a cancellation is noticed, so even a long lease is renewed this often.
_RENEWAL_SECONDS = 5
# The answer that granted a lease may be the repeat of one that was lost, and so be old.
_FIRST_RENEWAL_SECONDS = 1
_OUTAGE_PAUSE_SECONDS = 0.5
# A renewal that has waited this long is not merely slow.
_OUTAGE_SECONDS = 3


async def take_work(client: AsyncClient, wanted: TakeWork, say: Callable[[str], None]) -> Assignment | None:
    """One poll, which outlasts any outage."""
    return await _perform(client, TAKE_WORK, None, wanted, say)


class Lease:
    """An attempt, as the process that took it holds it. `client` has an API key.

    Only the service can say that it has lapsed, since the time of an outage does not count against it.
    """

    def __init__(self, client: AsyncClient, session_id: UUID, seconds: float) -> None:
        self.session, self.seconds = client.session(session_id), seconds
        self._client = client
        self._certain_until = time.monotonic() + seconds
        self._unanswered_since: float | None = None
        self._period = min(seconds / 3, _RENEWAL_SECONDS)
        self._renew_at = time.monotonic() + min(self._period, _FIRST_RENEWAL_SECONDS)

    @property
    def is_in_outage(self) -> bool:
        since = self._unanswered_since
        return since is not None and time.monotonic() - since > _OUTAGE_SECONDS

    async def keep(self) -> NoReturn:
        """Renew until the service refuses, and raise its reason."""
        while True:
            await asyncio.sleep(self._renew_at - time.monotonic())
            await self.renew()

    async def keep_during(self, last_word: Coroutine[Any, Any, T]) -> T:
        """For the call that ends the attempt, whose answer says more than a refused renewal would."""
        keeping = asyncio.create_task(self.keep())
        try:
            return await last_word
        finally:
            keeping.cancel()
            await asyncio.gather(keeping, return_exceptions=True)

    async def renew(self) -> None:
        """It outlasts any outage. A request that hangs is replaced, since another API may be well."""
        self._unanswered_since = self._unanswered_since or time.monotonic()
        while True:
            asked_at = time.monotonic()
            with suppress(TimeoutError):
                async with asyncio.timeout(self.seconds / 3):
                    await through_outages(lambda: self.session.renew_lease(self.seconds))
                self._certain_until, self._unanswered_since = asked_at + self.seconds, None
                # From the asking, since a renewal may take effect long before its answer comes.
                self._renew_at = asked_at + self._period
                return

    async def require_held(self) -> None:
        """For a process that may have been stopped for a while since the service last answered it."""
        if time.monotonic() >= self._certain_until:
            await self.renew()

    async def perform(self, operation: Operation[A, R], arguments: A, *, on: UUID | None = None) -> R:
        """An operation on this attempt, or `on` another. It outlasts any outage."""
        return await perform(self._client, operation, on or self.session.id, arguments)


async def perform(
    client: AsyncClient, operation: Operation[A, R], session_id: UUID | None, arguments: A
) -> R:
    """It outlasts any outage."""
    result = await _perform(client, operation, session_id, arguments)
    assert result is not None
    return result


def is_outage(error: FanboardError) -> bool:
    return isinstance(error, Busy) or error.status >= FanboardError.status


async def through_outages(call: Callable[[], Awaitable[T]], say: Callable[[str], None] | None = None) -> T:
    while True:
        try:
            return await call()
        except FanboardError as error:
            if not is_outage(error):
                raise
            if say:
                say(f"{error.detail} Still trying.")
                say = None
        await asyncio.sleep(_OUTAGE_PAUSE_SECONDS)


async def _perform(
    client: AsyncClient,
    operation: Operation[A, R],
    session_id: UUID | None,
    arguments: A,
    say: Callable[[str], None] | None = None,
) -> R | None:
    """Under one request id, however long it takes: a lease that was granted unheard would cost an attempt."""
    body, request_id = arguments.model_dump(mode="json", exclude_none=True), str(uuid4())
    result = await through_outages(lambda: client.invoke(operation, session_id, body, request_id), say)
    return None if result is None else operation.result.model_validate(result)
