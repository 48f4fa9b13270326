"""Mutations in flight: batched, enqueued, enqueued again on silence, and given up at their deadline."""

import asyncio
import hashlib
import time
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import timedelta
from enum import Enum, auto
from typing import NamedTuple
from uuid import UUID

import fanboard_tracing as tracing
from fanboard.api.database import Database
from fanboard.api.queue.batching import Batcher, Load, in_batches, size_of
from fanboard.api.queue.broker import Broker
from fanboard.api.requests import Request
from fanboard_domain.bundles import Bundle
from fanboard_domain.errors import Busy, Unavailable
from fanboard_domain.json_text import write_json
from fanboard_domain.messages import COMMIT_SECONDS, Batch, Mutation, Notification, Queue, Reply
from fanboard_domain.operations import APPEND_EVENT, SHARE_NOTE
from fanboard_domain.settings import Settings
from fanboard_domain.tenant_locks import TenantLock
from tasks.runtime.celery_app import Task

_SILENCE_SECONDS = 2
_TICK_SECONDS = 0.25


class _Kind(Enum):
    """Mutations of a board. Claims travel apart from other notes, so a flood cannot crowd out a renewal."""

    NOTES = auto()
    CLAIMS = auto()
    EVENTS = auto()
    OTHER = auto()


class _Route(NamedTuple):
    """What the mutations of one message have in common. Only those of `_Kind.OTHER` must share a board."""

    tenant_id: UUID
    board_id: UUID | None
    kind: _Kind | TenantLock
    # A ledger write with a session's token locks that session's board too, and a batch may lock only one.
    token_of: UUID | None = None

    @property
    def is_share(self) -> bool:
        return self.kind in (_Kind.NOTES, _Kind.CLAIMS)

    @property
    def queues(self) -> list[Queue]:
        """Those whose backlog holds it up. A renewal never reaches verification."""
        return list(Queue) if self.kind is _Kind.NOTES else [Queue.MUTATIONS]


@dataclass(slots=True, eq=False)
class _Pending:
    mutation: Mutation
    route: _Route
    board_id: UUID | None
    size: int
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
        self._loads: dict[tuple[UUID, _Kind | TenantLock], Load] = defaultdict(
            lambda: Load(settings.max_pending_requests)
        )

    async def submit(self, request: Request, board_id: UUID | None) -> Reply:
        """Returns a committed result, or raises the refusal."""
        arguments = write_json(request.body)
        route = _route(request, board_id)
        size = size_of(len(request.body["notes"]) if route.is_share else 1, arguments)
        load, joins = self._loads[route.tenant_id, route.kind], self._batcher.would_join(route, size)
        if not load.lets_in(joins_a_batch=joins) or self._broker.is_full(route.queues):
            raise Busy("Too many requests are waiting for the workers.", retry_after=load.retry_after)

        pending = _Pending(self._mutation(request, route, arguments), route, board_id, size)
        started = time.monotonic()
        self._pending[request.id] = pending
        load.in_flight += 1
        try:
            self._batcher.add(route, pending, load)
            reply = await pending.reply
        except asyncio.CancelledError:
            if route.is_share and pending.sends:
                self._broker.mark_gone(pending.mutation)
            raise
        finally:
            del self._pending[request.id]
            load.in_flight -= 1
            self._batcher.withdraw(route, pending)
        load.record(time.monotonic() - started)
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
            for pending in self._pending.values():
                if pending.reply.done():
                    continue
                if now >= pending.mutation.start_by:
                    pending.reply.set_exception(self._no_answer())
                elif self._seems_lost(pending, tick):
                    # By age, since a batch has only as long as its oldest mutation.
                    silent[pending.route, pending.sends].append(pending)
            for (route, _), group in silent.items():
                for batch in in_batches(group):
                    self._send(route, batch)

    def _seems_lost(self, pending: _Pending, tick: float) -> bool:
        """A message that is only waiting its turn is not lost, and a copy would cost a model call."""
        if pending.resend_at is None:
            return False
        return tick >= pending.resend_at + self._broker.backlog_seconds(pending.route.queues)

    def _send(self, route: _Route, group: list[_Pending]) -> None:
        """Each repeat waits twice as long, so that a backlog is not made worse."""
        by_board = defaultdict(list)
        for pending in group:
            pending.resend_at = time.monotonic() + _SILENCE_SECONDS * 2 ** min(pending.sends, 2)
            pending.sends += 1
            by_board[pending.board_id].append(pending.mutation)
        batches = [
            Batch(
                tenant_id=route.tenant_id, board_id=board_id, reply_to=self._broker.reply_to, mutations=sent
            )
            for board_id, sent in by_board.items()
        ]
        message = Bundle[Batch](batches=batches).model_dump_json()
        self._broker.enqueue(Task.ADMIT if route.is_share else Task.MUTATE, message)

    def _mutation(self, request: Request, route: _Route, arguments: str) -> Mutation:
        now, settings = self._database.now(), self._settings
        start_by = now + timedelta(seconds=settings.mutation_timeout_seconds)
        deadline = now + self._time_for_notes if route.is_share else start_by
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


def _route(request: Request, board_id: UUID | None) -> _Route:
    caller = request.caller
    if board_id is None:
        lock = TenantLock.needed_by(request.operation.name)
        return _Route(caller.tenant_id, None, lock, caller.session_id)
    if request.operation is APPEND_EVENT:
        return _Route(caller.tenant_id, None, _Kind.EVENTS)
    if request.operation is not SHARE_NOTE:
        return _Route(caller.tenant_id, board_id, _Kind.OTHER)
    types = (note.get("type") if isinstance(note, dict) else None for note in request.body["notes"])
    claims = all(isinstance(kind, str) and kind.strip().upper() == "CLAIM" for kind in types)
    return _Route(caller.tenant_id, None, _Kind.CLAIMS if claims else _Kind.NOTES)


def _fingerprint(request: Request) -> str:
    """How long the caller is willing to wait is no part of what it asks for."""
    asked = {name: value for name, value in request.body.items() if name != "wait_seconds"}
    what = f"{request.operation.name} {request.session_id} {write_json(asked, sort_keys=True)}"
    return hashlib.sha256(what.encode()).hexdigest()
