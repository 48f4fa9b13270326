"""Whether cost grows with what is stored, and how the sweeper copes with a backlog."""

import asyncio
import time

import psutil
from sqlalchemy import Engine, text

from bench.board.load import Figures, Member, Web, milliseconds, post_all, web
from bench.board.rig import Rig
from store.db import engine

MILLION = 1_000_000
SETTINGS = {"board_max_notes_per_group": 10_000, "sweep_interval_seconds": 5}

# A thousand boards of a thousand superseded notes, each with its change.
_FILL = text("""
    WITH made AS (
        INSERT INTO boards (id, tenant_id, last_change)
        SELECT gen_random_uuid(), (SELECT id FROM tenants LIMIT 1), 1000
        FROM generate_series(1, :boards) RETURNING id
    ), written AS (
        INSERT INTO notes (board_id, writer_id, writer_label, type, content, digest, status, created_at,
                           posted_at, ended_at)
        SELECT id, id, 'w0000', 'RESULT', repeat(md5(id::text || n), 4), md5(id::text || n), 'superseded',
               now(), now(), now()
        FROM made, generate_series(1, 1000) n RETURNING id, board_id
    )
    INSERT INTO changes (board_id, number, note_id, kind)
    SELECT board_id, row_number() OVER (PARTITION BY board_id), id, 'added' FROM written
""")
_AGE = text("UPDATE notes SET ended_at = now() - interval '30 days' WHERE ended_at IS NOT NULL")
_ANY_AGED = text("SELECT ended_at < now() - interval '8 days' FROM notes ORDER BY ended_at LIMIT 1")


async def growth(rig: Rig) -> Figures:
    rig.model.control(latency=0)
    database = engine.connect(rig.database_url)
    try:
        async with web(rig.connection) as client:
            figures = {f"board_of_{size}": await _costs(client, size) for size in (300, 3000)}
            with database.begin() as connection:
                connection.execute(_FILL, {"boards": MILLION // 1000})
            _settle(database)
            figures["store_of_a_million"] = await _costs(client, 300)
            return figures | {"sweep": await _sweep(rig, client, database)}
    finally:
        database.dispose()


async def _costs(client: Web, board_size: int) -> Figures:
    root, (writer,) = await client.group(1)
    await asyncio.gather(*(client.share(root, 20) for _ in range(board_size // 20)))

    async def empty_update(reader: Member) -> str:
        assert await client.post(reader, "/board/updates") is None
        return "admitted"

    await client.post(writer, "/board/updates")
    updates = await post_all(empty_update, [writer], 100)
    shares = await post_all(client.share, [writer], 100)
    return {
        "share_p50_ms": milliseconds(shares.latencies),
        "empty_update_p50_ms": milliseconds(updates.latencies),
    }


async def _sweep(rig: Rig, client: Web, database: Engine) -> Figures:
    writers = await client.writers(8, 1)
    worker = next(process for name, process in rig.processes() if name == "worker")
    with database.begin() as connection:
        connection.execute(_AGE)
    started, sizes, latencies = time.perf_counter(), [_megabytes(worker)], []
    while await asyncio.to_thread(_any_aged, database):
        run = await post_all(client.share, writers, 1)
        assert run.admitted == len(writers), run.outcomes
        latencies += run.latencies
        sizes.append(_megabytes(worker))
        await asyncio.sleep(0.2)
    return {
        "seconds": round(time.perf_counter() - started),
        "worker_megabytes": {"before": sizes[0], "most": max(sizes)},
        "shares_meanwhile": len(latencies),
        "share_p50_ms": milliseconds(latencies),
        "share_p99_ms": milliseconds(latencies, 0.99),
    }


def _settle(database: Engine) -> None:
    """Do now what Postgres would have done long before a store grew this large."""
    with database.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.exec_driver_sql("VACUUM ANALYZE")
        connection.exec_driver_sql("CHECKPOINT")


def _any_aged(database: Engine) -> bool:
    with database.connect() as connection:
        return bool(connection.scalar(_ANY_AGED))


def _megabytes(process: psutil.Process) -> int:
    return round(process.memory_info().rss / 1e6)
