"""python -m bench.provider [PART]... prints what grounded notes cost a hosted model, and under its limit.

The first release then gets the same load and the same stand-in model.
"""

import asyncio
import itertools
import json
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import uvloop

from bench.board.load import Figures, Member, Run, Web, milliseconds, web
from bench.board.rig import MODEL_SECONDS, Rig, rig
from bench.release import unpacked
from bench.stack import ROOT, clean_environment, eventually
from bench.turns.outputs import output_and_note
from fanboard.connection import Connection
from fanboard.local.child import Child

BOARDS, WRITERS_EACH = 20, 5
CALLS_A_SECOND = {"tokens": None, "limit": 5}

_FANBOARD = [sys.executable, "-P", "-m", "fanboard"]
_chance = random.Random(1)


async def _share_grounded(client: Web, writer: Member) -> str:
    output, note = output_and_note(_chance)
    event = await client.post(writer, "/events", {"type": "evidence", "data": {"content": output}})
    ref = {"kind": "event", "session_id": writer.id, "event_id": event["id"]}
    return await client.share_notes(writer, [{"type": "FACT", "content": note, "ref": ref}])


async def _flood(client: Web, writers: list[Member], seconds: float) -> Run:
    """The clock runs until the last answer."""
    run, started = Run(), time.perf_counter()

    async def write(writer: Member) -> None:
        while (sent := time.perf_counter()) < started + seconds:
            run.record(await _share_grounded(client, writer), time.perf_counter() - sent)

    await asyncio.gather(*map(write, writers))
    run.seconds = time.perf_counter() - started
    return run


async def _claim_each_second(client: Web, writers: list[Member]) -> Run:
    run = Run()

    async def claim(second: int, writer: Member) -> None:
        await asyncio.sleep(second)
        sent, note = time.perf_counter(), {"type": "CLAIM", "content": f"Taking src/module_{second}.py"}
        run.record(await client.share_notes(writer, [note]), time.perf_counter() - sent)

    await asyncio.gather(*itertools.starmap(claim, enumerate(writers)))
    return run


async def _measure(running: Rig, quiet: Connection, seconds: int, calls_a_second: float | None) -> Figures:
    async with web(running.connection) as flooder, web(quiet) as claimant:
        writers, claimants = await flooder.writers(BOARDS, WRITERS_EACH), await claimant.writers(1, seconds)
        running.model.control(latency=MODEL_SECONDS, calls_a_second=calls_a_second)
        before = running.model.stats()
        notes, claims = await asyncio.gather(
            _flood(flooder, writers, seconds), _claim_each_second(claimant, claimants)
        )
    asked = {name: count - before[name] for name, count in running.model.stats().items()}
    return {
        "grounded": notes.figures(),
        "calls": asked["calls"],
        "share_of_429s": round(asked["limited"] / asked["calls"], 3),
        # The claims' calls are counted too, so this errs on the high side.
        "prompt_tokens_a_grounded_note": round(asked["prompt_tokens"] / notes.admitted),
        "claims": dict(claims.outcomes),
        "claims_within_2_s": sum(latency <= 2 for latency in claims.latencies),
        "slowest_claim_ms": milliseconds(claims.latencies, 1) if claims.latencies else None,
    }


@contextmanager
def _with_two_workers(source: Path) -> Iterator[tuple[Rig, Connection]]:
    """`fanboard up` with a second verification worker, and a second tenant's connection to it."""
    with rig(source) as running, TemporaryDirectory(prefix="fanboard-bench-") as folder:
        env = clean_environment() | {
            "PYTHONPATH": str(source),
            "FANBOARD_HOME": folder,
            "FANBOARD_DATABASE_URL": running.database_url,
            "FANBOARD_REDIS_URL": str(running.state.redis_url),
            "FANBOARD_SUMMARY_MODEL": "openai/stub",
            "FANBOARD_SUMMARY_API_BASE": f"{running.model.url}/v1",
        }
        created = subprocess.check_output([*_FANBOARD, "tenant", "create", "quiet"], env=env)
        worker = Child("worker", [*_FANBOARD, "worker", "--queue", "verification"], Path(folder, "log"), env)
        worker.spawn()
        try:
            eventually(lambda: '"ready"' in worker.output(), 120)
            yield running, Connection(url=running.connection.url, api_key=json.loads(created)["api_key"])
        finally:
            worker.kill()


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(CALLS_A_SECOND)))
@click.option("--seconds", type=click.IntRange(1), default=20, help="How long the writers go on.")
@click.option("--baseline/--no-baseline", default=True, help="Run the first release too, from git's history.")
def main(parts: tuple[str, ...], seconds: int, baseline: bool) -> None:
    def report(source: Path, suffix: str = "") -> None:
        with _with_two_workers(source) as (running, quiet):
            # In this order, since a limit that has been met is remembered for some minutes.
            for part in filter((parts or CALLS_A_SECOND).__contains__, CALLS_A_SECOND):
                figures = uvloop.run(_measure(running, quiet, seconds, CALLS_A_SECOND[part]))
                click.echo(json.dumps({part + suffix: figures}))

    report(ROOT)
    if baseline:
        with unpacked() as source:
            report(source, ", baseline")


if __name__ == "__main__":
    main()
