"""Mutations in flight: batched, enqueued, enqueued again on silence, and given up at their deadline."""

import asyncio
import hashlib
import time
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from itertools import islice
from typing import Any, NamedTuple
from uuid import UUID

from fanboard.api.database import Database
from fanboard.api.queue.batching import Lane
from fanboard.api.queue.broker import Broker
from fanboard.api.queue.load import Kind, Pace
from fanboard.api.requests import Request
from fanboard_domain.arguments import write_json
from fanboard_domain.errors import Busy, Unavailable
from fanboard_domain.messages import COMMIT_SECONDS, Batch, Mutation, Notification, Reply
from fanboard_domain.operations import SHARE_NOTE
from fanboard_domain.settings import Settings
from tasks.runtime.celery_app import Task

# Notes, or other mutations, in one batch. A large body counts as several.
BATCH_WEIGHT = 32
_BYTES_A_WEIGHT = 64 * 1024
_SILENCE_SECONDS = 2
_TICK_SECONDS = 0.25


class _Route(NamedTuple):
    tenant_id: UUID
    board_id: UUID | None
    kind: Kind


@dataclass(slots=True, eq=False)
class _Pending:
    mutation: Mutation
    route: _Route
    reply: asyncio.Future[Reply] = field(default_factory=asyncio.Future)
    # On the monotonic clock. None until it has left its lane.
    resend_at: float | None = None
    sends: int = 0


class Mutations:
    def __init__(self, settings: Settings, database: Database, broker: Broker) -> None:
        self._settings, self._database, self._broker = settings, database, broker
        self._pending: dict[UUID, _Pending] = {}
        self._lanes: dict[_Route, Lane[_Pending]] = {}
        self._paces: dict[UUID, dict[Kind, Pace]] = defaultdict(lambda: {k: Pace(k, settings) for k in Kind})

    async def submit(self, request: Request, board_id: UUID | None) -> Reply:
        """Returns a committed result, or raises the refusal."""
        kind, count = _classify(request)
        arguments = write_json(request.body)
        weight = count + len(arguments) // _BYTES_A_WEIGHT
        tenant_id = request.caller.tenant_id
        route, pace = _Route(tenant_id, board_id, kind), self._paces[tenant_id][kind]
        lane = self._lanes.get(route) or Lane(partial(self._send, route), BATCH_WEIGHT, pace.linger)
        if not pace.has_room(joins_a_batch=lane.has_seat(weight)) or self._broker.is_full(kind.queues):
            raise Busy("Too many requests are waiting for the workers.", retry_after=pace.retry_after)

        mutation = self._mutation(request, kind, arguments)
        pending, started = _Pending(mutation, route), time.monotonic()
        self._lanes[route], self._pending[mutation.id] = lane, pending
        pace.in_flight += 1
        lane.add(pending, weight)
        try:
            reply = await pending.reply
        except asyncio.CancelledError:
            if kind is not Kind.OTHER and pending.sends:
                self._broker.mark_gone(pending.mutation)
            raise
        finally:
            del self._pending[pending.mutation.id]
            pace.in_flight -= 1
            lane.finish(pending)
            if lane.is_idle:
                del self._lanes[route]
        pace.record(time.monotonic() - started)
        if reply.problem:
            raise reply.problem.as_error()
        return reply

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
            # A message that is only waiting its turn is not lost, and a copy would cost a model call.
            backlog = {kind: self._broker.backlog_seconds(kind.queues) for kind in Kind}
            for pending in self._pending.values():
                if pending.reply.done():
                    continue
                if now >= pending.mutation.start_by:
                    pending.reply.set_exception(self._no_answer())
                elif pending.resend_at and tick >= pending.resend_at + backlog[pending.route.kind]:
                    # By age too, since a batch has only as long as its oldest mutation.
                    silent[pending.route, pending.sends].append(pending)
            for (route, _), group in silent.items():
                rest = iter(group)
                while batch := list(islice(rest, BATCH_WEIGHT)):
                    self._send(route, batch)

    def _send(self, route: _Route, group: list[_Pending]) -> None:
        """Each repeat waits twice as long, so that a backlog is not made worse."""
        for pending in group:
            pending.resend_at = time.monotonic() + _SILENCE_SECONDS * 2 ** min(pending.sends, 2)
            pending.sends += 1
        batch = Batch(
            tenant_id=route.tenant_id,
            board_id=route.board_id,
            reply_to=self._broker.reply_to,
            mutations=[pending.mutation for pending in group],
        )
        self._broker.enqueue(_task(route.kind), batch.model_dump_json())

    def _mutation(self, request: Request, kind: Kind, arguments: str) -> Mutation:
        now, settings = self._database.now(), self._settings
        start_by = now + timedelta(seconds=settings.mutation_timeout_seconds)
        deadline = (
            start_by
            if kind is Kind.OTHER
            else now + timedelta(seconds=settings.verify_seconds + COMMIT_SECONDS)
        )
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
        )

    def _no_answer(self) -> Unavailable:
        cause = "No worker answered in time" if self._broker.is_connected else "Redis is not answering"
        return Unavailable(f"{cause}. Repeat the request with the same Idempotency-Key.", retry_after=2)


def _classify(request: Request) -> tuple[Kind, int]:
    if request.operation is not SHARE_NOTE:
        return Kind.OTHER, 1
    notes: list[Any] = request.body["notes"]
    types = (note.get("type") if isinstance(note, dict) else None for note in notes)
    claims = all(isinstance(kind, str) and kind.strip().upper() == "CLAIM" for kind in types)
    return Kind.CLAIMS if claims else Kind.NOTES, len(notes)


def _task(kind: Kind) -> Task:
    return Task.MUTATE if kind is Kind.OTHER else Task.ADMIT


def _fingerprint(request: Request) -> str:
    """How long the caller is willing to wait is no part of what it asks for."""
    asked = {name: value for name, value in request.body.items() if name != "wait_seconds"}
    what = f"{request.operation.name} {request.session_id} {write_json(asked, sort_keys=True)}"
    return hashlib.sha256(what.encode()).hexdigest()
