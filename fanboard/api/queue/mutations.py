"""Mutations in flight: batched, enqueued, enqueued again on silence, and given up at their deadline."""

import asyncio
import hashlib
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any
from uuid import UUID, uuid4

import fanboard_tracing as tracing
from fanboard.api.database import Database
from fanboard.api.queue.batching import Batcher, Load, in_batches, work_in
from fanboard.api.queue.broker import Broker
from fanboard.api.queue.lanes import Lane, lane_of, work_of
from fanboard.api.requests import Request
from fanboard_domain.bundles import Bundle
from fanboard_domain.errors import Busy, Unavailable
from fanboard_domain.json_text import write_json
from fanboard_domain.messages import COMMIT_SECONDS, Batch, Mutation, Notification, Reply
from fanboard_domain.settings import Settings
from tasks.runtime.celery_app import Task

_SILENCE_SECONDS = 2
_TICK_SECONDS = 0.25


@dataclass(slots=True, eq=False)
class _Pending:
    mutation: Mutation
    lane: Lane
    board_id: UUID | None
    work: int
    reply: asyncio.Future[Reply] = field(default_factory=asyncio.Future)
    # On the monotonic clock. None until it has been sent.
    resend_at: float | None = None
    sends: int = 0


class Mutations:
    def __init__(self, settings: Settings, database: Database, broker: Broker) -> None:
        self._settings, self._database, self._broker = settings, database, broker
        self._pending: dict[UUID, _Pending] = {}
        self._time_for_notes = timedelta(seconds=settings.verify_seconds + COMMIT_SECONDS)
        self._batcher = Batcher(self._send)
        self._loads: dict[Lane, Load] = defaultdict(lambda: Load(settings.max_pending_requests))

    @contextmanager
    def room_for(self, request: Request) -> Iterator[None]:
        """While its session is looked up. So the excess of a flood is refused before it costs a query."""
        lane = lane_of(request, has_board=True)
        load = self._load_with_room(lane, lane.least_work)
        load.work += lane.least_work
        try:
            yield
        finally:
            load.work -= lane.least_work

    async def submit(self, request: Request, board_id: UUID | None) -> Reply:
        """Returns a committed result, or raises the refusal."""
        lane = lane_of(request, has_board=board_id is not None)
        arguments = write_json(request.body)
        work = work_of(request, lane, request.body, arguments)
        load = self._load_with_room(lane, work)
        pending = _Pending(self._mutation(request, lane, arguments), lane, board_id, work)
        return (await self._see_through(lane, load, [pending]))[0]

    async def submit_by_board(self, request: Request, bodies: Mapping[UUID, Any]) -> list[Reply]:
        """One mutation for each board, all in one message. A repeat redoes only those that did not commit."""
        lane = lane_of(request, has_board=True)
        whole, parts = self._mutation(request, lane, ""), list[_Pending]()
        for board_id, body in bodies.items():
            arguments, key = write_json(body), request.key and f"{request.key} {board_id}"
            own = {"id": uuid4() if parts else request.id, "arguments": arguments, "request_id": key}
            work = work_of(request, lane, body, arguments)
            parts.append(_Pending(whole.model_copy(update=own), lane, board_id, work))
        return await self._see_through(lane, self._load_with_room(lane, work_in(parts)), parts)

    def hear(self, notification: Notification) -> None:
        for reply in notification.replies:
            if (pending := self._pending.get(reply.mutation_id)) and not pending.reply.done():
                pending.reply.set_result(reply)
        for mutation_id in notification.working:
            if pending := self._pending.get(mutation_id):
                pending.resend_at = time.monotonic() + _SILENCE_SECONDS
                if pending.mutation.start_by != pending.mutation.deadline:
                    pending.mutation = pending.mutation.extended()

    def resend_all(self) -> None:
        """Redis was away, so any message or reply may be lost."""
        for pending in self._pending.values():
            pending.resend_at = pending.resend_at and time.monotonic()

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            now, tick, silent = self._database.now(), time.monotonic(), defaultdict(list)
            for pending in self._pending.values():
                if pending.reply.done():
                    continue
                if now >= pending.mutation.start_by:
                    pending.reply.set_result(Reply.refusing(pending.mutation, self._no_answer()))
                elif self._seems_lost(pending, tick):
                    # By age, since a batch has only as long as its oldest mutation.
                    silent[pending.lane, pending.sends].append(pending)
            for (lane, _), group in silent.items():
                for batch in in_batches(group):
                    self._send(lane, batch)

    def _load_with_room(self, lane: Lane, work: int) -> Load:
        load, joins = self._loads[lane._replace(token_of=None)], self._batcher.would_join(lane, work)
        if not load.lets_in(joins_a_batch=joins) or self._broker.is_full(lane.queues):
            raise Busy("Too many requests are waiting for the workers.", retry_after=load.retry_after)
        return load

    async def _see_through(self, lane: Lane, load: Load, parts: list[_Pending]) -> list[Reply]:
        # Perhaps only this API is cut off, and a caller that is kept waiting cannot try another.
        if self._broker.is_long_away:
            raise self._no_answer()
        started = time.monotonic()
        self._pending.update((part.mutation.id, part) for part in parts)
        load.in_flight += 1
        load.work += work_in(parts)
        try:
            self._batcher.add(lane, parts, load)
            replies = [await part.reply for part in parts]
        except asyncio.CancelledError:
            if lane.is_share and parts[0].sends:
                self._broker.mark_gone(parts[0].mutation)
            raise
        finally:
            load.in_flight -= 1
            load.work -= work_in(parts)
            for part in parts:
                del self._pending[part.mutation.id]
                self._batcher.withdraw(lane, part)
        problem = next((reply.problem for reply in replies if reply.problem), None)
        if not (problem and problem.code == Unavailable.code):
            load.record(time.monotonic() - started)
        if problem:
            raise problem.as_error()
        return replies

    def _seems_lost(self, pending: _Pending, tick: float) -> bool:
        """A message that is only waiting its turn is not lost, and a copy would cost a model call."""
        if pending.resend_at is None:
            return False
        return tick >= pending.resend_at + self._broker.backlog_seconds(pending.lane.queues)

    def _send(self, lane: Lane, group: list[_Pending]) -> None:
        """Each repeat waits twice as long, so that a backlog is not made worse."""
        by_board = defaultdict(list)
        for pending in group:
            pending.resend_at = time.monotonic() + _SILENCE_SECONDS * 2 ** min(pending.sends, 2)
            pending.sends += 1
            by_board[pending.board_id].append(pending.mutation)
        batches = [
            Batch(tenant_id=lane.tenant_id, board_id=board_id, reply_to=self._broker.reply_to, mutations=sent)
            for board_id, sent in by_board.items()
        ]
        message = Bundle[Batch](batches=batches, is_urgent=lane.is_urgent).model_dump_json()
        self._broker.enqueue(Task.ADMIT if lane.is_share else Task.MUTATE, message)

    def _mutation(self, request: Request, lane: Lane, arguments: str) -> Mutation:
        now, settings = self._database.now(), self._settings
        start_by = now + timedelta(seconds=settings.mutation_timeout_seconds)
        deadline = now + self._time_for_notes if lane.is_share else start_by
        return Mutation(
            id=request.id,
            caller=request.caller,
            operation=request.operation.name,
            session_id=request.session_id,
            arguments=arguments,
            request_id=request.key,
            fingerprint=_fingerprint(request) if request.key else "",
            received_at=now,
            start_by=min(start_by, deadline),
            deadline=deadline,
            traceparent=tracing.traceparent(),
        )

    def _no_answer(self) -> Unavailable:
        cause = self._broker.fault or "No worker answered in time"
        return Unavailable(f"{cause}. Repeat the request with the same Idempotency-Key.", retry_after=2)


def _fingerprint(request: Request) -> str:
    """How long the caller is willing to wait is no part of what it asks for."""
    asked = {name: value for name, value in request.body.items() if name != "wait_seconds"}
    what = f"{request.operation.name} {request.session_id} {write_json(asked, sort_keys=True)}"
    return hashlib.sha256(what.encode()).hexdigest()
