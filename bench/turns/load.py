"""Workers that take turns, each with its own token and with a request id on every mutation."""

import asyncio
import random
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from bench.board.light_http import ConnectionPool
from bench.board.load import Figures, Member, milliseconds
from bench.turns.outputs import output_and_note

TURNS_A_NOTE = 3


@dataclass
class Worker:
    member: Member
    pool: ConnectionPool
    in_one_request: bool
    last_update_id: int = 0
    counts: Counter[str] = field(default_factory=Counter)

    async def turn(self, output: str, note: str | None) -> None:
        event, cursor = {"type": "evidence", "data": {"content": output}}, {"after": self.last_update_id}
        if self.in_one_request:
            turn = await self._post("/turns", event | cursor)
            ref, update = turn["ref"], turn["update"]
        else:
            recorded = await self._post("/events", event)
            ref = {"kind": "event", "session_id": self.member.id, "event_id": recorded["id"]}
            update = await self._post("/board/updates", cursor)
        if update:
            self.last_update_id = update["event_id"]
            self.counts["updates"] += 1
        if note:
            notes = [{"type": "FACT", "content": note, "ref": ref}]
            rejected = (await self._post("/tools/share_note", {"notes": notes}))["rejected"]
            self.counts[rejected[0]["code"] if rejected else "admitted"] += 1

    async def _post(self, path: str, body: object) -> Any:
        headers = {**self.member.headers, "Idempotency-Key": str(uuid4())}
        while (answer := await self.pool.post(self.member.path + path, headers, body)).status in (429, 503):
            self.counts["asked_again"] += 1
            await asyncio.sleep(answer.retry_after)
        assert answer.status in (200, 204), answer
        return answer.body


async def take_turns(workers: Sequence[Worker], turns: int, seconds_a_turn: float, seed: int) -> Figures:
    """With `seconds_a_turn` at 0, each worker starts a turn as soon as its last has ended."""
    chance, latencies = random.Random(seed), list[float]()
    scripts = [[output_and_note(chance) for _ in range(turns)] for _ in workers]

    async def work(number: int, worker: Worker) -> None:
        worker.counts.clear()
        for turn, (output, note) in enumerate(scripts[number]):
            due = started + (turn + chance.random()) * seconds_a_turn
            await asyncio.sleep(due - time.perf_counter())
            began = time.perf_counter()
            await worker.turn(output, note if (number + turn) % TURNS_A_NOTE == 0 else None)
            latencies.append(time.perf_counter() - began)

    started = time.perf_counter()
    await asyncio.gather(*(work(*each) for each in enumerate(workers)))
    return {
        "turns_a_second": round(len(latencies) / (time.perf_counter() - started)),
        "p50_ms": milliseconds(latencies),
        "p99_ms": milliseconds(latencies, 0.99),
        **sum((worker.counts for worker in workers), Counter()),
    }
