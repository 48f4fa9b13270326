"""Taking work, and holding its leases."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from itertools import accumulate
from typing import Any, NamedTuple, NoReturn, TypeVar
from uuid import UUID, uuid4

from pydantic import ValidationError

from fanboard.client import AsyncClient
from fanboard_domain.errors import Busy, FanboardError, Invalid
from fanboard_domain.operations import RENEW_LEASES, TAKE_WORK, A, Operation, R
from fanboard_domain.work.attempts import AppendLog
from fanboard_domain.work.renewals import MAX_LEASES, MAX_PIECES, MAX_RENEWAL_BYTES, LogPiece, RenewLeases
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


class Leases:
    """All that one runner holds. One request renews them together, and carries their logs.

    Only the service can say that one has lapsed, since the time of an outage does not count against it. A
    request that hangs is joined by another, since another API may be well. `client` has an API key.
    """

    def __init__(self, client: AsyncClient, seconds: float) -> None:
        self.client, self.seconds = client, seconds
        self.period = min(seconds / 3, _RENEWAL_SECONDS)
        self._kept: dict[Lease, asyncio.Future[Exception]] = {}
        self._pieces: list[_Piece] = []
        self._under_way: set[asyncio.Task[None]] = set()
        self._timer: asyncio.TimerHandle | None = None
        self._unanswered_since: float | None = None

    @property
    def is_in_outage(self) -> bool:
        since = self._unanswered_since
        return since is not None and time.monotonic() - since > _OUTAGE_SECONDS

    async def keep(self, lease: "Lease") -> NoReturn:
        loss = self._kept[lease] = asyncio.Future[Exception]()
        self._plan()
        try:
            raise await loss
        finally:
            del self._kept[lease]
            if not self._kept:
                self._unanswered_since = None

    async def send_log(self, piece: LogPiece, within_seconds: float) -> None:
        """It outlasts any outage."""
        self._pieces.append(waiting := _Piece(piece, time.monotonic() + within_seconds, asyncio.Future()))
        self._plan()
        if refusal := await waiting.refusal:
            raise refusal

    async def close(self) -> None:
        """Once its attempts have ended."""
        for piece in self._pieces:
            piece.refusal.cancel()
        self._pieces.clear()
        for request in self._under_way:
            request.cancel()
        await asyncio.gather(*self._under_way, return_exceptions=True)

    def _plan(self) -> None:
        if self._timer:
            self._timer.cancel()
        if due := [*(lease.renew_at for lease in self._kept), *(piece.send_at for piece in self._pieces)]:
            self._timer = asyncio.get_running_loop().call_later(
                min(due) - time.monotonic(), self._send_what_is_due
            )

    def _send_what_is_due(self) -> None:
        """Logs may wait behind a flood, so renewals ride with them only while nothing is unanswered."""
        now, pieces = time.monotonic(), self._take_pieces()
        rides = bool(pieces) and not self._under_way
        soon = now + (self.period / 4 if rides else 0)
        leases = list(self._kept) if any(lease.renew_at <= soon for lease in self._kept) else []
        for lease in leases:
            lease.renew_at = now + self.period / 2  # Unless it is answered by then.
        for first in range(0, len(leases), MAX_LEASES):
            self._start(leases[first : first + MAX_LEASES], pieces if rides else [])
            pieces = [] if rides else pieces
        if pieces:
            self._start([], pieces)
        self._plan()

    def _take_pieces(self) -> list["_Piece"]:
        """As many as one request holds. A character takes up to six bytes."""
        sizes = accumulate(
            len(each.log.text) + len(each.log.diff or "") for each in self._pieces[:MAX_PIECES]
        )
        count = max(sum(size <= MAX_RENEWAL_BYTES // 7 for size in sizes), 1)
        taken, self._pieces = self._pieces[:count], self._pieces[count:]
        return taken

    def _start(self, leases: list["Lease"], pieces: list["_Piece"]) -> None:
        self._under_way.add(request := asyncio.create_task(self._ask(leases, pieces)))
        request.add_done_callback(self._under_way.discard)

    async def _ask(self, leases: list["Lease"], pieces: list["_Piece"]) -> None:
        """Logs are repeated until they are answered. A plain renewal is given up, since others follow it."""
        asked_at, session_ids = time.monotonic(), [lease.session.id for lease in leases]
        self._unanswered_since = self._unanswered_since or asked_at
        asked = RenewLeases(
            lease_seconds=self.seconds, session_ids=session_ids, logs=[piece.log for piece in pieces]
        )
        try:
            async with asyncio.timeout(None if pieces else 2 * self.period):
                answer = await perform(self.client, RENEW_LEASES, None, asked)
        except TimeoutError:
            return
        except asyncio.CancelledError:
            for piece in pieces:
                piece.refusal.cancel()
            raise
        except Exception as error:
            # If the logs may be the cause, the plain renewal that follows decides.
            leases, lost = [] if pieces else leases, dict.fromkeys(session_ids, error)
            refused = {piece.log.session_id: error for piece in pieces}
        else:
            lost = {each: problem.as_error() for each, problem in answer.lost.items()}
            refused = {each: problem.as_error() for each, problem in answer.refused_logs.items()}
        self._unanswered_since = None
        for lease in leases:
            # From the asking, since a renewal may take effect long before its answer comes.
            lease.renew_at = max(lease.renew_at, asked_at + self.period)
            if (loss := self._kept.get(lease)) and not loss.done() and lease.session.id in lost:
                loss.set_result(lost[lease.session.id])
        for piece in pieces:
            if not piece.refusal.done():
                piece.refusal.set_result(refused.get(piece.log.session_id))
        self._plan()


class _Piece(NamedTuple):
    log: LogPiece
    send_at: float
    refusal: asyncio.Future[Exception | None]


class Lease:
    """An attempt, as the process that took it holds it."""

    def __init__(self, leases: Leases, session_id: UUID) -> None:
        self.session, self._leases = leases.client.session(session_id), leases
        self.renew_at = time.monotonic() + min(leases.period, _FIRST_RENEWAL_SECONDS)

    @property
    def is_in_outage(self) -> bool:
        return self._leases.is_in_outage

    async def keep(self) -> NoReturn:
        """Renew until the service refuses, and raise its reason."""
        await self._leases.keep(self)

    async def keep_during(self, last_word: Coroutine[Any, Any, T]) -> T:
        """For the call that ends the attempt, whose answer says more than a refused renewal would."""
        keeping = asyncio.create_task(self.keep())
        try:
            return await last_word
        finally:
            keeping.cancel()
            await asyncio.gather(keeping, return_exceptions=True)

    async def send_log(self, piece: AppendLog, within_seconds: float) -> None:
        """It is checked here, so that a bad piece does not fail a request that it shares."""
        try:
            checked = LogPiece(session_id=self.session.id, **piece.model_dump())
        except ValidationError as error:
            raise Invalid.from_validation(error) from None
        await self._leases.send_log(checked, within_seconds)

    async def perform(self, operation: Operation[A, R], arguments: A, *, on: UUID | None = None) -> R:
        """An operation on this attempt, or `on` another. It outlasts any outage."""
        return await perform(self._leases.client, operation, on or self.session.id, arguments)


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
