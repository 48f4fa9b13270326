"""The parts of one API process, and how it gets work done: through the queue, or in the database."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar
from uuid import UUID

import structlog
from pydantic import BaseModel

from fanboard.api.background import running_in_background
from fanboard.api.callers import Callers
from fanboard.api.database import Database
from fanboard.api.gathering import Gathering
from fanboard.api.queue.broker import Broker
from fanboard.api.queue.mutations import Mutations
from fanboard.api.quotas import Quotas
from fanboard.api.requests import Answer, Request
from fanboard.api.updates import Updates
from fanboard.api.wakeups import Wakeups
from fanboard_domain.credentials import Role
from fanboard_domain.errors import FanboardError, Forbidden, NotFound, Unavailable
from fanboard_domain.messages import PULSE_SECONDS, Queue
from fanboard_domain.settings import Settings
from store import dispatch
from store.db.engine import Connection
from store.db.transaction import Call
from store.sessions import holders
from tasks.runtime.celery_app import Task

T = TypeVar("T")

log = structlog.get_logger()

_CLOCK_SECONDS = 30
_FINISH_SECONDS = 3


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings)
        self.broker = Broker(settings.require_redis_url())
        self.wakeups = Wakeups()
        self.callers = Callers(self.database, settings.max_requests_per_second)
        self.gathering = Gathering()
        self.quotas = Quotas(self.database)
        self.mutations = Mutations(settings, self.database, self.broker)
        self.updates = Updates(settings, self.database, self.wakeups)
        self.has_failed = False
        """A background task has ended, and the process must too."""
        self._unfinished: set[asyncio.Task[Any]] = set()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        await self._first_set_clock()
        listening = self.broker.listen(self.mutations.hear, self.wakeups.wake, self._catch_up)
        chores = self.broker.keep_up(), self.mutations.watch(), self._keep_time(), self._send_pulses()
        async with running_in_background(listening, self.broker.publish(), *chores, on_failure=self._fail):
            yield
            if self._unfinished:
                await asyncio.wait(self._unfinished, timeout=_FINISH_SECONDS)
        await self.broker.close()
        self.database.close()

    async def authorise(self, request: Request) -> UUID | None:
        """Returns the board whose lock the request needs, if it is about a session."""
        if request.operation.needs_key and request.caller.session_id:
            if request.session_id:
                await self.callers.board_of(request.caller, request.session_id)
            raise Forbidden("This needs an API key. A session token cannot do it.")
        try:
            board_id = request.session_id and await self.callers.board_of(request.caller, request.session_id)
            request.caller.require(request.operation.role)
            is_open = request.operation.role is Role.READ or request.operation.on_any_session
            if board_id and not is_open and not await self.may_write(request):
                raise holders.not_leased_by_caller()
            return board_id
        except NotFound:
            # The session may have been deleted since, but a repeat still gets its first answer.
            if request.key and request.operation.mutates:
                request.caller.require(request.operation.role)
                return None
            raise

    async def may_write(self, request: Request) -> bool:
        """Whether the caller may change the session in the path. If not, it reads without leaving a trace."""
        if request.caller.role is not Role.RUNNER:
            return request.caller.role is Role.ADMIN
        return await self.read(
            request, lambda call: call.session.is_open_to_runners and holders.is_holder(call)
        )

    async def queue(self, request: Request, board_id: UUID | None) -> Answer:
        reply = await self.mutations.submit(request, board_id)
        return Answer(reply.result, reply.retry_after)

    async def read(self, request: Request, look: Callable[[Call], T]) -> T:
        return await self.database.read(
            request.caller.tenant_id, lambda connection: look(self._call(connection, request))
        )

    async def write(self, request: Request, work: Callable[[Call], T]) -> T:
        """For a reader's own cursor, and for credentials, so that no secret passes through Redis."""
        return await self.database.write(
            request.caller.tenant_id, lambda connection: work(self._call(connection, request))
        )

    async def perform(self, request: Request, arguments: BaseModel) -> Answer:
        def answer(call: Call) -> Answer:
            result = dispatch.perform(call, request.operation, arguments)
            return Answer(None if result is None else result.model_dump_json())

        return await self.read(request, answer)

    def see_through(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """For work that must go on though its caller hangs up."""
        task = asyncio.create_task(work)
        self._unfinished.add(task)
        task.add_done_callback(self._unfinished.discard)
        return task

    def _fail(self) -> None:
        self.has_failed = True

    def _call(self, connection: Connection, request: Request) -> Call:
        return dispatch.open_call(connection, self.settings, request.caller, request.session_id)

    def _catch_up(self) -> None:
        self.mutations.resend_all()
        self.wakeups.wake_all()

    async def _send_pulses(self) -> None:
        """Each goes the way of a renewal, and counts only if it is prompt. See `store.db.downtime`."""
        while True:
            await asyncio.sleep(PULSE_SECONDS)
            if self.wakeups.is_draining:  # An API that is stopping takes no more renewals.
                continue
            if self.broker.backlog_seconds([Queue.MUTATIONS]) < PULSE_SECONDS:  # Or they would only pile up.
                self.broker.enqueue(Task.PULSE, self.database.now().isoformat())

    async def _first_set_clock(self) -> None:
        """The database may have gone again since it was waited for."""
        while True:
            try:
                return await self.database.set_clock()
            except Unavailable:
                log.warning("Waiting for the database")
                await asyncio.sleep(1)

    async def _keep_time(self) -> None:
        while True:
            await asyncio.sleep(_CLOCK_SECONDS)
            with suppress(FanboardError):
                await self.database.set_clock()
