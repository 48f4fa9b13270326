"""Board updates. A board has one look at the database under way at a time, for all its readers."""

import asyncio
from functools import partial
from uuid import UUID

from fanboard.api.database import Database
from fanboard.api.wakeups import Wakeups
from fanboard_domain.board.sharing import BoardUpdate, TakeUpdate
from fanboard_domain.credentials import Caller
from fanboard_domain.errors import FanboardError
from fanboard_domain.messages import board_wakeup
from fanboard_domain.settings import Settings
from store.board import updates
from store.board.updates import Reader

_READERS_AT_ONCE = 512

_Asking = tuple[Reader, asyncio.Future[BoardUpdate | None]]


class Updates:
    def __init__(self, settings: Settings, database: Database, wakeups: Wakeups) -> None:
        self._settings, self._database, self._wakeups = settings, database, wakeups
        self._asking: dict[UUID, list[_Asking]] = {}
        self._serving: set[asyncio.Task[None]] = set()

    async def take(
        self, caller: Caller, board_id: UUID, session_id: UUID, request: TakeUpdate
    ) -> BoardUpdate | None:
        def look(last: bool) -> asyncio.Future[BoardUpdate | None]:
            return self._ask(board_id, Reader(caller, session_id, request.after, take_all=last))

        return await self._wakeups.poll(board_wakeup(board_id), look, request.wait_seconds)

    def _ask(self, board_id: UUID, reader: Reader) -> asyncio.Future[BoardUpdate | None]:
        if board_id not in self._asking:
            self._asking[board_id] = []
            serving = asyncio.create_task(self._serve(board_id))
            self._serving.add(serving)
            serving.add_done_callback(self._serving.discard)
        answer: asyncio.Future[BoardUpdate | None] = asyncio.Future()
        self._asking[board_id].append((reader, answer))
        return answer

    async def _serve(self, board_id: UUID) -> None:
        while batch := self._next_batch(board_id):
            answers = await self._isolating_faults(board_id, [reader for reader, _ in batch])
            for (reader, future), answer in zip(batch, answers, strict=True):
                if future.done():
                    continue
                if isinstance(answer, updates.AskAgain):
                    self._asking[board_id].append((reader, future))
                elif isinstance(answer, Exception):
                    future.set_exception(answer)
                else:
                    future.set_result(answer)
        del self._asking[board_id]

    def _next_batch(self, board_id: UUID) -> list[_Asking]:
        """A session that is asking twice gets its second answer in the batch after."""
        batch, later = dict[UUID, _Asking](), []
        for reader, answer in self._asking[board_id]:
            if answer.done():
                continue
            if reader.session_id in batch or len(batch) == _READERS_AT_ONCE:
                later.append((reader, answer))
            else:
                batch[reader.session_id] = (reader, answer)
        self._asking[board_id] = later
        return list(batch.values())

    async def _isolating_faults(
        self, board_id: UUID, readers: list[Reader]
    ) -> list[updates.UpdateOrRefusal | Exception]:
        """After an unexpected error each half is tried again, until the reader at fault fails alone."""
        try:
            return [*await self._look(board_id, readers)]
        except Exception as error:
            if isinstance(error, FanboardError) or len(readers) == 1:
                return [error] * len(readers)
        halves = readers[: len(readers) // 2], readers[len(readers) // 2 :]
        return [answer for half in halves for answer in await self._isolating_faults(board_id, half)]

    async def _look(self, board_id: UUID, readers: list[Reader]) -> list[updates.UpdateOrRefusal]:
        tenant_id = readers[0].caller.tenant_id
        answers = await self._database.autocommit(
            tenant_id, partial(updates.answer_without_lock, board_id=board_id, readers=readers)
        )
        if answers is None:
            giving = partial(updates.give, settings=self._settings, board_id=board_id, readers=readers)
            answers, effects = await self._database.write(tenant_id, giving)
            self._wakeups.wake(effects.wakeups)
        return answers
