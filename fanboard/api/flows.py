"""Carrying out a request. Most are one queued mutation or one read; those that wait have their own flow."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from contextlib import nullcontext, suppress
from dataclasses import replace
from typing import Any
from uuid import UUID, uuid4

from fanboard.api import health, leasing, renewing
from fanboard.api.requests import Answer, Request
from fanboard.api.service import Service
from fanboard.for_model import answer_for_model
from fanboard_domain import operations
from fanboard_domain.board.notes import EventRef
from fanboard_domain.board.sharing import BoardPage, ListChanges, TakeTurn, TakeUpdate, Turn
from fanboard_domain.credentials import Caller, Role
from fanboard_domain.errors import Busy, Invalid, NotFound, Unavailable
from fanboard_domain.ledger.arguments import CreateUnit, IndexArtifacts, RegisterSession
from fanboard_domain.ledger.envelope import parse_call
from fanboard_domain.messages import attempt_wakeup, board_wakeup, ready_wakeup, work_wakeup
from fanboard_domain.sessions.sessions import Event, Token
from fanboard_domain.work.landing import WatchQueue
from fanboard_domain.work.subtasks import (
    OVER,
    Assignment,
    Delegated,
    DelegateTask,
    Outlook,
    Progress,
    TakeWork,
    WaitTasks,
    WorkerContext,
    wait_is_over,
)
from store import dispatch
from store.board import notes, shown
from store.db.transaction import Call
from store.sessions import sessions
from store.tenants import credentials
from store.work import landing, leases, listing

_Flow = Callable[[Service, Request, Any, Any], Awaitable[Answer]]

# A look reads every task waited for, and each one's end asks for another. Resting in between bounds the cost.
_REST_SECONDS_A_TASK = 0.0005
_OF_A_TURN = {
    operation.name
    for operation in (
        operations.APPEND_EVENT,
        operations.TAKE_UPDATE,
        operations.TAKE_TURN,
        operations.SHARE_NOTE,
    )
}


async def carry_out(service: Service, request: Request) -> Answer:
    is_a_sessions_write = request.session_id and request.operation.mutates
    with service.mutations.room_for(request) if is_a_sessions_write else nullcontext():
        board_id = await service.authorise(request)
    try:
        arguments = request.operation.parse(request.body)
    except Invalid:
        # A tool that the session does not have is forbidden, whatever its arguments.
        if request.operation.offered_to:
            await service.read(request, lambda call: request.operation.require_offered(call.session))
        raise
    if request.operation.adds_data:
        await service.quotas.admit(request)
    if request.operation.name in _OF_A_TURN:
        await service.gathering.wait_for_company(request)
    if flow := _FLOWS.get(request.operation.name):
        answer = await flow(service, request, board_id, arguments)
    elif request.operation.mutates:
        answer = await service.queue(request, board_id)
    else:
        answer = await service.perform(request, arguments)
    if answer.json and getattr(arguments, "brief", False):
        return Answer(json.dumps(answer_for_model(json.loads(answer.json)), ensure_ascii=False))
    return answer


async def _share_note(service: Service, request: Request, board_id: UUID | None, _: object) -> Answer:
    if board_id is None:
        raise sessions.not_found(request.session_id)
    return await service.queue(request, board_id)


async def _take_update(service: Service, request: Request, board_id: UUID, wanted: TakeUpdate) -> Answer:
    assert request.session_id is not None
    update = await service.updates.take(request.caller, board_id, request.session_id, wanted)
    return Answer(update.model_dump_json() if update else None)


async def _take_turn(service: Service, request: Request, board_id: UUID | None, asked: TakeTurn) -> Answer:
    """A repeat records nothing, and `after` brings back an update whose reply was lost."""
    event = {"type": asked.type, "data": asked.data}
    recorded = await service.queue(replace(request, operation=operations.APPEND_EVENT, body=event), board_id)
    stored, update = Event.model_validate_json(recorded.json or ""), None
    with suppress(NotFound):  # There is no board before the first spawn.
        if board_id:
            wanted = TakeUpdate(after=asked.after)
            update = await service.updates.take(request.caller, board_id, stored.session_id, wanted)
    turn = Turn(ref=EventRef(session_id=stored.session_id, event_id=stored.id), update=update)
    return Answer(turn.model_dump_json())


async def _show_notes(service: Service, request: Request, _: UUID, arguments: Any) -> Answer:
    """A read whose notes are then recorded as shown, so that the reader hears if one is corrected."""

    def look(call: Call) -> tuple[Answer, list[tuple[UUID, int]]]:
        result = dispatch.perform(call, request.operation, arguments)
        assert isinstance(result, BoardPage | WorkerContext)
        rendered = result.render if isinstance(result, BoardPage) else result.board
        return Answer(result.model_dump_json()), shown.not_yet_recorded(call, rendered)

    answer, newly_shown = await service.read(request, look)
    if newly_shown and await service.may_write(request):
        await service.write(request, lambda call: shown.record(call.connection, newly_shown))
    return answer


async def _list_changes(service: Service, request: Request, board_id: UUID, asked: ListChanges) -> Answer:
    async def look(last: bool) -> Answer | None:
        page = await service.read(request, lambda call: notes.list_changes(call, asked))
        return Answer(page.model_dump_json()) if last or page.last != asked.after else None

    return await service.wakeups.poll(board_wakeup(board_id), look, asked.wait_seconds) or Answer(None)


async def _coordination(service: Service, request: Request, _: None, envelope: operations.Envelope) -> Answer:
    if (call := parse_call(envelope.root)).mutates:
        request.caller.require(Role.ADMIN)
        if isinstance(call.arguments, IndexArtifacts | RegisterSession | CreateUnit):
            await service.quotas.admit(request)
        return await service.queue(request, None)
    return await service.perform(request, envelope)


async def _delegate_task(
    service: Service, request: Request, board_id: UUID | None, asked: DelegateTask
) -> Answer:
    spawned = await service.queue(request, board_id)
    worker_id = Delegated.model_validate_json(spawned.json or "").worker_id

    async def look(last: bool) -> Answer | None:
        (task,) = (await service.read(request, lambda call: listing.listed(call, [worker_id]))).tasks
        if not last and Progress(task.status, held=False).is_moving:
            return None
        child = Delegated(worker_id=worker_id, status=task.status, result=task.result, reason=task.reason)
        return Answer(child.model_dump_json())

    # The child exists, so trouble in the wait must not read as a refusal to spawn it.
    with suppress(Busy, Unavailable):
        if board_id:
            return await service.wakeups.poll(work_wakeup(board_id), look, asked.wait_seconds) or spawned
    return spawned


async def _wait_tasks(service: Service, request: Request, board_id: UUID, asked: WaitTasks) -> Answer:
    first: Outlook | None = None
    watched = asked.task_ids

    def survey(call: Call) -> tuple[Outlook, bool]:
        request.operation.require_offered(call.session)
        return listing.outlook(call, watched), listing.has_news(call, asked)

    async def look(last: bool) -> Answer | None:
        nonlocal first, watched
        now, has_news = await service.read(request, survey)
        first = first or now
        if last or has_news or wait_is_over(first, now, for_all=bool(asked.task_ids)):
            if asked.wants_news and await service.may_write(request):
                news = await service.write(request, lambda call: listing.take_news(call, asked))
                return Answer(news.model_dump_json())
            return await service.perform(request, asked)
        still_open = [task_id for task_id, task in now.tasks.items() if task.status not in OVER]
        watched = watched and (still_open or watched)
        await asyncio.sleep(len(watched or now.tasks) * _REST_SECONDS_A_TASK)
        return None

    return await service.wakeups.poll(work_wakeup(board_id), look, asked.wait_seconds) or Answer(None)


async def _take_work(service: Service, request: Request, _: None, asked: TakeWork) -> Answer:
    leasing.refuse_other_versions(asked)
    tenant_id, to_send = request.caller.tenant_id, [request]

    async def look(last: bool) -> Assignment | None:
        # The first look always goes to the queue, since it may repeat a request that did get work.
        if not to_send and await service.database.autocommit(
            tenant_id, lambda connection: leases.has_work(connection, service.settings, tenant_id, asked)
        ):
            to_send.append(replace(request, id=uuid4()))
        return await leasing.assign(service, to_send.pop(), asked.lease_seconds) if to_send else None

    taken = await service.wakeups.poll(ready_wakeup(tenant_id), look, asked.wait_seconds, recheck=1)
    return Answer(taken.model_dump_json() if taken else None)


async def _watch_queue(service: Service, request: Request, _: UUID, seen: WatchQueue) -> Answer:
    async def look(last: bool) -> Answer | None:
        place = await service.read(request, lambda call: landing.watch_queue(call, seen))
        has_changed = (place.ahead, place.candidate) != (seen.ahead, seen.candidate)
        return Answer(place.model_dump_json()) if last or has_changed else None

    if seen.ahead is None:
        return await service.perform(request, seen)
    return await service.wakeups.poll(attempt_wakeup(seen.ahead), look, seen.wait_seconds) or Answer(None)


async def _create_token(service: Service, request: Request, board_id: UUID, _: object) -> Answer:
    def make(call: Call) -> tuple[str, Caller]:
        token, holder = leases.token_for_host(call)
        credentials.tie_to_key(call.connection, holder, call.caller)
        return token, holder

    token, holder = await service.write(request, make)
    service.callers.remember(token, holder, board_id)
    return Answer(Token(token=token).model_dump_json())


async def _revoke_tokens(service: Service, request: Request, _: UUID, __: object) -> Answer:
    return Answer((await service.write(request, credentials.revoke_tokens)).model_dump_json())


async def _dashboard_health(service: Service, request: Request, _: None, __: object) -> Answer:
    return Answer((await health.for_dashboard(service, request)).model_dump_json())


_FLOWS: dict[str, _Flow] = {
    operations.SHARE_NOTE.name: _share_note,
    operations.TAKE_UPDATE.name: _take_update,
    operations.TAKE_TURN.name: _take_turn,
    operations.READ_BOARD.name: _show_notes,
    operations.WORKER_CONTEXT.name: _show_notes,
    operations.LIST_CHANGES.name: _list_changes,
    operations.COORDINATION.name: _coordination,
    operations.DELEGATE_TASK.name: _delegate_task,
    operations.WAIT_TASKS.name: _wait_tasks,
    operations.TAKE_WORK.name: _take_work,
    operations.RENEW_LEASES.name: renewing.renew_leases,
    operations.WATCH_QUEUE.name: _watch_queue,
    operations.CREATE_TOKEN.name: _create_token,
    operations.REVOKE_TOKENS.name: _revoke_tokens,
    operations.DASHBOARD_HEALTH.name: _dashboard_health,
}
