"""Getting a caller its lease and the lease's token, or handing the lease back if the caller has gone."""

import asyncio
from contextlib import suppress
from datetime import timedelta
from uuid import uuid4

import structlog

from fanboard.api.requests import Request
from fanboard.api.service import Service
from fanboard_domain.credentials import Caller
from fanboard_domain.errors import Conflict, FanboardError
from fanboard_domain.operations import RENEW_LEASE
from fanboard_domain.version import VERSION
from fanboard_domain.work.subtasks import Assignment, LeasedWork, TakeWork
from store.db.engine import Connection
from store.tenants import credentials
from store.work import handover

log = structlog.get_logger()

# A caller that only lost its connection repeats the request at once, and should find its lease still there.
_SECONDS_TO_REPEAT = 2
_CLOCK_ERROR = timedelta(milliseconds=100)


def refuse_other_versions(asked: TakeWork) -> None:
    """An older runner would skip checks that a job now relies on. A host of the user's own has no version."""
    if (runner := asked.runner) is None:
        return
    # The one version that does not name itself is known by how it asks.
    is_unnamed = asked.wait_seconds == 2 and runner.model_fields_set - {"merge_into"} == {
        "has_check",
        "has_remote",
    }
    if (version := runner.version or ("0.1.0" if is_unnamed else VERSION)) != VERSION:
        raise Conflict(
            f"This runner is Fanboard {version}, and the service is {VERSION}. Install {VERSION} here."
        )


async def assign(service: Service, request: Request, seconds: float) -> Assignment | None:
    """A queued request cannot be called back, so it is seen through even if this is cancelled."""
    taking = service.see_through(_take(service, request, seconds))
    try:
        taken = await asyncio.shield(taking)
    except asyncio.CancelledError:
        service.see_through(_hand_back(service, request, taking))
        raise
    return taken[0] if taken else None


async def _take(service: Service, request: Request, seconds: float) -> tuple[Assignment, Caller] | None:
    """The token is made here, after the commit, so that it enters no request record."""
    asked_at, leased = service.database.now(), (await service.queue(request, None)).json
    if leased is None:
        return None
    work = LeasedWork.model_validate_json(leased)
    is_of_an_earlier_try = work.expires_at - timedelta(seconds=seconds) < asked_at - _CLOCK_ERROR
    if is_of_an_earlier_try and not await _started_again(service, request, work, seconds):
        return None

    def hand_over(connection: Connection) -> tuple[str, Caller]:
        token, holder = handover.hand_over(connection, request.caller, request.key, work)
        credentials.tie_to_key(connection, holder, request.caller)
        return token, holder

    token, holder = await service.database.autocommit(request.caller.tenant_id, hand_over)
    service.callers.remember(token, holder, work.group_id)
    return Assignment(token=token, **dict(work)), holder


async def _started_again(service: Service, request: Request, work: LeasedWork, seconds: float) -> bool:
    """A lease that no caller has heard of gets all its time. False if it has lapsed unheard."""
    if await service.database.autocommit(request.caller.tenant_id, lambda db: handover.has_token(db, work)):
        return True
    renewal = Request(uuid4(), request.caller, RENEW_LEASE, work.session_id, {"lease_seconds": seconds})
    try:
        await service.queue(renewal, work.group_id)
    except Conflict:
        return False
    return True


async def _hand_back(
    service: Service, request: Request, taking: asyncio.Task[tuple[Assignment, Caller] | None]
) -> None:
    """If this fails too, the lease lapses in its own time."""
    with suppress(FanboardError):
        if (taken := await taking) is None:
            return
        work, holder = taken
        await asyncio.sleep(_SECONDS_TO_REPEAT if request.key else 0)
        effects = await service.write(
            request, lambda call: handover.hand_back(call, request.key, work, undelivered=holder)
        )
        log.info("A caller hung up on a lease", session_id=work.session_id, handed_back=effects is not None)
        service.wakeups.wake(effects.wakeups if effects else ())
