"""The same turns, on one API and one worker and then on two of each."""

import asyncio
from collections import Counter
from contextlib import ExitStack, closing
from itertools import cycle

import psycopg

from bench import cpu
from bench.board.light_http import ConnectionPool
from bench.board.load import Figures, web
from bench.board.rig import MODEL_SECONDS
from bench.stack import Stack, eventually, own_postgres, own_redis, running
from bench.turns.costs import TURNS, workers_on_boards
from bench.turns.load import Worker, take_turns
from fanboard.connection import Connection

_SAMPLE_SECONDS = 0.05
_TRANSACTIONS = """
    SELECT count(*), count(*) FILTER (WHERE wait_event_type = 'Lock') FROM pg_stat_activity
    WHERE backend_type = 'client backend' AND xact_start IS NOT NULL AND pid <> pg_backend_pid()
"""


async def contention() -> Figures:
    with (
        own_postgres(durable=True) as postgres,
        own_redis() as redis,
        running(postgres.url, redis.url) as stack,
    ):
        stack.model.control(latency=MODEL_SECONDS)
        one = await _measure(stack, postgres.pid)
        stack.add_api()
        stack.add_worker()
        stack.wait_until_ready()
        eventually(lambda: all('"ready"' in worker.output() for worker in stack.workers), 120)
        return {"one_of_each": one, "two_of_each": await _measure(stack, postgres.pid)}


async def _measure(stack: Stack, postgres: int | None) -> Figures:
    """Each board's workers are spread over the APIs."""
    async with web(Connection(url=stack.url, api_key=stack.new_tenant().api_key)) as client:
        members = await workers_on_boards(client, "fixed")
    parts = [("postgres", postgres), *((child.name, child.pid) for child in stack.apis + stack.workers)]
    with ExitStack() as cleanup:
        pools = [cleanup.enter_context(closing(ConnectionPool(url))) for url in stack.urls]
        workers = [Worker(member, pool, in_one_request=True) for member, pool in zip(members, cycle(pools))]
        await take_turns(workers, 3, 0, seed=0)
        seen, before = Counter[str](), cpu.so_far(parts)
        sampling = asyncio.create_task(_sample(stack.database_url, seen))
        figures = await take_turns(workers, TURNS, 0, seed=1)
        sampling.cancel()
    by_part = cpu.each(cpu.so_far(parts) - before, TURNS * len(workers))
    return {"cpu_ms": round(sum(by_part.values()), 2), "by_part": by_part, **seen, **figures}


async def _sample(database_url: str, seen: Counter[str]) -> None:
    async with await psycopg.AsyncConnection.connect(database_url, autocommit=True) as connection:
        while True:
            for open_now, waiting in await (await connection.execute(_TRANSACTIONS)).fetchall():
                seen.update(transactions_seen=open_now, waiting_for_a_lock=waiting)
            await asyncio.sleep(_SAMPLE_SECONDS)
