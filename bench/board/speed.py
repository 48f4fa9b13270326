"""Throughput and latency."""

import asyncio
import statistics
import time
from datetime import datetime

from bench.board import baseline
from bench.board.load import Figures, Member, Web, milliseconds, post_all, web
from bench.board.rig import MODEL_SECONDS, Rig
from bench.model_stub import SECONDS_A_NOTE
from fanboard_domain.errors import Busy

WRITERS, BOARDS, NOTES_EACH = 256, 8, 8
RUNS = 5


async def idle(rig: Rig) -> Figures:
    """One writer and a model with no latency: without the stand-in's usual time for each note, then with."""
    memory, medians = rig.megabytes(), {}
    async with web(rig.connection) as client:
        for name, seconds in {"share_p50_ms": 0, "with_5_ms_a_note": SECONDS_A_NOTE}.items():
            rig.model.control(latency=0, seconds_a_note=seconds)
            run = await post_all(client.share, await client.writers(1, 1), 250)
            medians[name] = milliseconds(run.latencies)
    return medians | {"megabytes": memory.total(), "by_part": dict(memory)}


async def throughput(rig: Rig, boards: int = BOARDS) -> Figures:
    """The middle one of several runs, each on new boards."""
    rig.model.control(latency=MODEL_SECONDS)
    async with web(rig.connection) as client:
        runs = [await _one_run(rig, client, boards) for _ in range(RUNS)]
    rates = [run["notes_a_second"] for run in runs]
    return runs[rates.index(statistics.median_low(rates))] | {"every_run": rates}


async def one_board(rig: Rig) -> Figures:
    return await throughput(rig, boards=1)


async def plain_baseline(rig: Rig) -> Figures:
    rig.model.control(latency=MODEL_SECONDS)
    before = rig.model.stats()
    shape = {"boards": BOARDS, "each": WRITERS // BOARDS, "notes_each": NOTES_EACH}
    run = await baseline.measure(rig.database_url, rig.model.url, **shape)
    return run.figures() | _bill(rig, before)


async def overload(rig: Rig) -> Figures:
    """Ten times the writers. One who is refused sits out the Retry-After, and asks again."""
    rig.model.control(latency=MODEL_SECONDS)
    refusals = 0

    async def insist(writer: Member) -> str:
        nonlocal refusals
        while (outcome := await client.share(writer)) == Busy.code:
            refusals += 1
        return outcome

    async with web(rig.connection) as client:
        run = await post_all(insist, await client.writers(10 * BOARDS, WRITERS // BOARDS), NOTES_EACH)
    return run.figures() | {"refusals": refusals}


async def waking(rig: Rig, readers: int = 500, rounds: int = 10) -> Figures:
    """From a note's `created_at`, which is before its commit, to each waiting reader's answer."""
    rig.model.control(latency=0)

    async def wait(client: Web, reader: Member) -> float:
        assert await client.post(reader, "/board/updates", {"wait_seconds": 25})
        return time.time()

    arrivals = []
    async with web(rig.connection) as client:
        root, members = await client.group(readers)
        for _ in range(rounds):
            waiting = asyncio.gather(*(wait(client, reader) for reader in members))
            await asyncio.sleep(1)
            await client.share(root)
            arrivals.append(await waiting)
        async with client.http.get(f"{root.path}/board", headers=root.headers) as reply:
            written = [
                datetime.fromisoformat(note["created_at"]).timestamp()
                for note in (await reply.json())["notes"]
            ]
    delays = [arrival - at for at, answers in zip(written, arrivals, strict=True) for arrival in answers]
    return {"p50_ms": milliseconds(delays), "p99_ms": milliseconds(delays, 0.99)}


async def _one_run(rig: Rig, client: Web, boards: int) -> Figures:
    writers = await client.writers(boards, WRITERS // boards)
    stats, cpu = rig.model.stats(), rig.cpu_ms()
    run = await post_all(client.share, writers, NOTES_EACH)
    spent = rig.cpu_ms_each(cpu, run.admitted)
    return run.figures() | _bill(rig, stats) | {"cpu_ms_a_note": spent}


def _bill(rig: Rig, before: dict[str, int]) -> Figures:
    calls, notes, tokens = (
        rig.model.stats()[name] - before[name] for name in ("calls", "notes", "prompt_tokens")
    )
    return {"calls_a_note": round(calls / notes, 3), "prompt_tokens_a_note": round(tokens / notes)}
