"""Board updates. A tenant has one look at the database under way at a time, for all its readers.

That look waits for no lock. The readers of a board that stays held get a line of their own, which does.
"""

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
from store.board.updates import Due, Reader, UpdateOrRefusal
from store.db import locks
from store.db.engine import Connection
from store.db.transaction import Effects

_READERS_AT_ONCE = 512

_Asking = tuple[Reader, asyncio.Future[BoardUpdate | Due | None]]


class Updates:
    def __init__(self, settings: Settings, database: Database, wakeups: Wakeups) -> None:
        self._settings, self._database, self._wakeups = settings, database, wakeups
        # By a tenant's id, or a held board's.
        self._lines: dict[UUID, list[_Asking]] = {}
        self._serving: set[asyncio.Task[None]] = set()

    async def take(
        self, caller: Caller, board_id: UUID, session_id: UUID, request: TakeUpdate
    ) -> BoardUpdate | None:
        async def look(last: bool) -> BoardUpdate | None:
            reader = Reader(caller, board_id, session_id, request.after, take_all=last)
            pauses, line = iter(locks.PAUSES_FOR_HELD_BOARDS), caller.tenant_id
            while isinstance(answer := await self._join(line, reader), Due):
                if answer is Due.BOARDS_ARE_HELD and (pause := next(pauses, 0)):
                    await asyncio.sleep(pause)
                elif answer is not Due.OUT_OF_TIME:
                    line = board_id
            return answer

        return await self._wakeups.poll(board_wakeup(board_id), look, request.wait_seconds)

    def _join(self, line: UUID, reader: Reader) -> asyncio.Future[BoardUpdate | Due | None]:
        if reader.board_id in self._lines:
            line = reader.board_id
        elif line not in self._lines:
            self._lines[line] = []
            serving = asyncio.create_task(self._serve(line))
            self._serving.add(serving)
            serving.add_done_callback(self._serving.discard)
        answer: asyncio.Future[BoardUpdate | Due | None] = asyncio.Future()
        self._lines[line].append((reader, answer))
        return answer

    async def _serve(self, line: UUID) -> None:
        while batch := self._next_batch(line):
            answers = await self._isolating_faults(line, [reader for reader, _ in batch])
            for (_, future), answer in zip(batch, answers, strict=True):
                if future.done():
                    continue
                if isinstance(answer, Exception):
                    future.set_exception(answer)
                else:
                    future.set_result(answer)
        del self._lines[line]

    def _next_batch(self, line: UUID) -> list[_Asking]:
        """A session that is asking twice gets its second answer in the batch after."""
        batch, later = dict[UUID, _Asking](), []
        for reader, answer in self._lines[line]:
            if answer.done():
                continue
            if reader.session_id in batch or len(batch) == _READERS_AT_ONCE:
                later.append((reader, answer))
            else:
                batch[reader.session_id] = (reader, answer)
        self._lines[line] = later
        return list(batch.values())

    async def _isolating_faults(self, line: UUID, readers: list[Reader]) -> list[UpdateOrRefusal | Exception]:
        """After an unexpected error each half is tried again, until the reader at fault fails alone."""
        try:
            return [*await self._look(line, readers)]
        except Exception as error:
            if isinstance(error, FanboardError) or len(readers) == 1:
                return [error] * len(readers)
        halves = readers[: len(readers) // 2], readers[len(readers) // 2 :]
        return [answer for half in halves for answer in await self._isolating_faults(line, half)]

    async def _look(self, line: UUID, readers: list[Reader]) -> list[UpdateOrRefusal]:
        tenant_id = readers[0].caller.tenant_id
        answers = await self._database.autocommit(
            tenant_id, partial(updates.answer_without_lock, readers=readers)
        )
        due = [
            reader for reader, answer in zip(readers, answers, strict=True) if answer is Due.NEEDS_THE_LOCK
        ]
        if not due:
            return answers
        given, effects = await self._database.write(tenant_id, partial(self._give, line, due))
        self._wakeups.wake(effects.wakeups)
        return [given.get(r.session_id, answer) for r, answer in zip(readers, answers, strict=True)]

    def _give(
        self, line: UUID, readers: list[Reader], connection: Connection
    ) -> tuple[dict[UUID, UpdateOrRefusal], Effects]:
        if line == readers[0].board_id:
            txn, held = locks.with_board(connection, self._settings, line), set[UUID]()
        else:
            txn, held = locks.with_free_boards(connection, self._settings, {r.board_id for r in readers})
        given = updates.give(txn, [reader for reader in readers if reader.board_id not in held])
        why = Due.BOARD_IS_HELD if len(held) == 1 else Due.BOARDS_ARE_HELD
        return given | {r.session_id: why for r in readers if r.board_id in held}, txn.effects
