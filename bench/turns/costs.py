"""The CPU and the bytes of a turn, and of a note that many wait for."""

import asyncio
import random
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager

import psycopg

from bench import cpu
from bench.board.light_http import ConnectionPool
from bench.board.load import Figures, Member, Web, web
from bench.board.rig import MODEL_SECONDS, Rig
from bench.turns.load import Worker, take_turns
from bench.turns.outputs import output_and_note

BOARDS, WORKERS_A_BOARD, TURNS = 100, 5, 9
READERS, NOTES = 500, 10
LONE_TURNS = 200

_TABLE_SIZES = "SELECT relname, pg_total_relation_size(relid) FROM pg_stat_user_tables"


async def of_a_turn(rig: Rig, mode: str, *, in_one_request: bool, seconds_a_turn: float = 0) -> Figures:
    """After three turns that are not counted, in which each worker gets its snapshot."""
    rig.model.control(latency=MODEL_SECONDS)
    async with web(rig.connection) as client:
        members = await workers_on_boards(client, mode)
    with closing(ConnectionPool(rig.connection.url)) as pool:
        workers = [Worker(member, pool, in_one_request) for member in members]
        await take_turns(workers, 3, 0, seed=0)
        turns, calls = 3 if seconds_a_turn else TURNS, rig.model.stats()["calls"]
        with _measuring(rig, turns * len(workers)) as costs:
            figures = await take_turns(workers, turns, seconds_a_turn, seed=1)
    return costs | figures | {"model_calls": rig.model.stats()["calls"] - calls}


async def of_a_lone_turn(rig: Rig) -> Figures:
    """One request at a time, so no batch forms, however busy the machine is. No turn shares a note."""
    async with web(rig.connection) as client:
        _, (member,) = await client.group(1)
    with closing(ConnectionPool(rig.connection.url)) as pool:
        worker = Worker(member, pool, in_one_request=False)
        outputs = [output_and_note(random.Random(number))[0] for number in range(LONE_TURNS)]
        for output in outputs[:20]:
            await worker.turn(output, None)
        with _measuring(rig, LONE_TURNS) as costs:
            for output in outputs:
                await worker.turn(output, None)
    return costs


async def of_a_note_to_many(rig: Rig, mode: str) -> Figures:
    """Every reader waits for the note, and asks again. The first note, a snapshot, is not counted."""
    rig.model.control(latency=0)
    async with web(rig.connection) as client:
        root, readers = await client.group(READERS, mode)
        with closing(ConnectionPool(rig.connection.url)) as pool:

            async def wait(reader: Member) -> None:
                answer = await pool.post(f"{reader.path}/board/updates", reader.headers, {"wait_seconds": 25})
                assert answer.status == 200, answer

            async def one_note() -> None:
                waiting = asyncio.gather(*map(wait, readers))
                await asyncio.sleep(0.5)
                assert await client.share(root) == "admitted"
                await waiting

            await one_note()
            with _measuring(rig, NOTES) as costs:
                for _ in range(NOTES):
                    await one_note()
    return costs


async def workers_on_boards(client: Web, mode: str) -> list[Member]:
    groups = await asyncio.gather(*(client.group(WORKERS_A_BOARD, mode) for _ in range(BOARDS)))
    return [worker for _, workers in groups for worker in workers]


@contextmanager
def _measuring(rig: Rig, count: int) -> Iterator[Figures]:
    """Fills the figures when the block ends. Bytes are the growth of the tables, with their indexes."""
    figures: Figures = {}
    sizes, before = _table_sizes(rig), rig.service_cpu_ms()
    yield figures
    by_part = cpu.each(rig.service_cpu_ms() - before, count)
    grown = _table_sizes(rig) - sizes
    figures |= {"cpu_ms": round(sum(by_part.values()), 2), "by_part": by_part}
    figures |= {"bytes": grown.total() // count, "by_table": {t: n // count for t, n in grown.most_common(5)}}


def _table_sizes(rig: Rig) -> Counter[str]:
    with psycopg.connect(rig.database_url) as connection:
        return Counter(dict(connection.execute(_TABLE_SIZES).fetchall()))
