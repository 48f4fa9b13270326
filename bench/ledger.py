"""How fast the ledger searches and writes.

    python -m bench.ledger

Search runs beside the scan that Trestle does, over the same artifacts in SQLite, and the two must agree.
Mutations are counted on the embedded ledger, and then through the API, the queue and a worker.
"""

import asyncio
import random
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from itertools import islice
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any
from uuid import uuid4

import aiohttp
import click

from fanboard.connection import Connection
from fanboard.coordination import ArtifactInput, Coordination, SessionRef, call_coordination
from fanboard.local.ports import HOST, free_port
from fanboard.local.postgres import Postgres
from fanboard.local.stack import running_stack
from fanboard_domain.ledger.search import searched_text
from store.db.engine import connect

ARTIFACT_BYTES = 1024
RUNS = 9
SESSION = SessionRef(provider="bench", session_id="writer")

# Each of these is planted in three artifacts.
RARE = ["ERR_7f3a9c", "переполнение", "倉庫番", "🚧🔥🧪"]
QUERIES = {
    **{f"rare, {text}": text for text in RARE},
    "absent, three letters": "qzx",
    "absent, marks only": "%_%",
    "absent, Chinese": "無此語",
    "absent, everyday words": "the object of the class is the value",
    "common": "the",
    "absent, two letters (no index)": "qz",
}


def artifacts(count: int) -> Iterator[ArtifactInput]:
    """Eight in ten are words of Python's manual, as common as there. The rest are Cyrillic or Chinese."""
    chance = random.Random(0)
    english = " ".join(topics.values()).split()
    cyrillic = ["".join(chr(0x430 + ord(letter) % 32) for letter in word) for word in english]
    chinese = ["".join(chr(0x4E00 + chance.randrange(3000)) for _ in range(2)) for _ in range(5000)]
    places = chance.sample(range(count), 3 * len(RARE))
    planted = dict(zip(places, RARE * 3, strict=True))
    for number in range(count):
        words = {0: cyrillic, 1: chinese}.get(number % 10, english)
        text = " ".join([planted.get(number, ""), *chance.choices(words, k=300)])
        yield ArtifactInput(
            session=SESSION,
            native_id=str(number),
            kind="message",
            locator=number,
            metadata={"role": "assistant"},
            text=text.encode()[:ARTIFACT_BYTES].decode(errors="ignore"),
        )


def load(ledger: Coordination, scanned: sqlite3.Connection, count: int) -> None:
    scanned.execute("CREATE TABLE artifacts (id TEXT PRIMARY KEY, data TEXT, search_text TEXT)")
    source, started = artifacts(count), time.perf_counter()
    with click.progressbar(length=count, label="Indexing", file=sys.stderr) as progress:
        while batch := list(islice(source, 20)):
            stored = ledger.index_artifacts(batch, request_id=str(uuid4()))
            rows = [(artifact.id, artifact.model_dump_json(), searched_text(artifact)) for artifact in stored]
            scanned.executemany("INSERT INTO artifacts VALUES (?, ?, ?)", rows)
            progress.update(len(batch))
    scanned.commit()
    click.echo(
        f"Indexed {count:,} artifacts of 1 KB at {count / (time.perf_counter() - started):,.0f} a second."
    )


def compare_searches(ledger: Coordination, scanned: sqlite3.Connection) -> None:
    def search(query: str) -> list[str]:
        return [found.id for found in ledger.search_artifacts(query).items]

    def scan(query: str) -> list[str]:
        sql = "SELECT id FROM artifacts WHERE instr(lower(search_text), lower(?)) ORDER BY rowid LIMIT 21"
        return [found for (found,) in scanned.execute(sql, [query])][:20]

    click.echo(f"\n{'Fanboard':>11}{'SQLite scan':>14}{'found':>7}  (median of {RUNS})")
    for label, query in QUERIES.items():
        if (found := search(query)) != scan(query):
            raise click.ClickException(f"The ledger and SQLite disagree about {query!r}.")
        ours, theirs = (milliseconds(partial(way, query)) for way in (search, scan))
        click.echo(f"{ours:8.1f} ms{theirs:11.1f} ms{len(found):7}  {label}")


def milliseconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(RUNS):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return 1000 * statistics.median(times)


def mutations(seconds: float) -> Iterator[dict[str, Any]]:
    """One caller's work: a session and its unit, then observations and changes of status in turn."""
    name, deadline = str(uuid4()), time.perf_counter() + seconds
    ref = {"provider": "bench", "sessionId": name}
    scope = {"graphRevision": 1, "entityIds": [], "sourceRevision": "main"}

    def envelope(operation: str, **arguments: object) -> dict[str, Any]:
        return {"operation": operation, "arguments": arguments, "requestId": str(uuid4())}

    yield envelope("registerSession", ref=ref)
    yield envelope("createUnit", id=name, title="t", objective="o", acceptance="a", scope=scope, lead=ref)
    revision = 0
    while time.perf_counter() < deadline:
        revision += 1
        yield envelope("observeSession", session=ref, state="working", observedAt="2031-03-01T09:30:00Z")
        yield envelope("setUnitStatus", id=name, expectedRevision=revision, status="active", reason="r")


def write_embedded(ledger: Coordination, callers: int, seconds: float) -> int:
    def write(_: int) -> int:
        return sum(1 for envelope in mutations(seconds) if call_coordination(ledger, envelope))

    with ThreadPoolExecutor(callers) as threads:
        return sum(threads.map(write, range(callers)))


def write_queued(stack: Connection, callers: int, seconds: float) -> int:
    async def write(http: aiohttp.ClientSession) -> int:
        done = 0
        for envelope in mutations(seconds):
            async with http.post("/v1/coordination", json=envelope, raise_for_status=True) as reply:
                await reply.read()
            done += 1
        return done

    async def write_all() -> int:
        async with aiohttp.ClientSession(
            stack.url, headers={"Authorization": f"Bearer {stack.api_key}"}
        ) as http:
            return sum(await asyncio.gather(*(write(http) for _ in range(callers))))

    return asyncio.run(write_all())


def report_rates(way: str, write: Callable[[int, float], int], seconds: float) -> None:
    for callers in (1, 32):
        started = time.perf_counter()
        rate = write(callers, seconds) / (time.perf_counter() - started)
        click.echo(f"{rate:8,.0f} mutations a second, {way}, {callers} at a time")


def start_stack(cleanup: ExitStack, database_url: str) -> Connection:
    """The ledger asks no model, but a worker does not start without one."""
    port = free_port()
    stub = cleanup.enter_context(
        subprocess.Popen([sys.executable, "-m", "bench.model_stub", "--port", str(port)])
    )
    cleanup.callback(stub.terminate)
    settings = {
        "FANBOARD_DATABASE_URL": database_url,
        "FANBOARD_REDIS_URL": "",
        "FANBOARD_SUMMARY_MODEL": "openai/stub",
        "FANBOARD_SUMMARY_API_BASE": f"http://{HOST}:{port}/v1",
        "FANBOARD_SUMMARY_API_KEY": "unused",
        "FANBOARD_MAX_REQUESTS_PER_SECOND": "100000",
    }
    return cleanup.enter_context(running_stack(env=settings))


@click.command(help=__doc__)
@click.option("--artifacts", "count", type=click.IntRange(20), default=100_000, show_default=True)
@click.option("--seconds", type=click.FloatRange(0), default=10, show_default=True, help="For each rate.")
def main(count: int, seconds: float) -> None:
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="fanboard-bench-")))
        postgres = Postgres(folder)
        cleanup.callback(postgres.stop)
        postgres.start()
        engine = connect(postgres.url, pool_size=32)
        cleanup.callback(engine.dispose)
        ledger = Coordination(engine, "bench")
        ledger.register_session(SESSION, request_id="writer")

        scanned = cleanup.enter_context(closing(sqlite3.connect(folder / "scan.sqlite")))
        load(ledger, scanned, count)
        compare_searches(ledger, scanned)
        click.echo()
        report_rates("embedded", partial(write_embedded, ledger), seconds)
        engine.dispose()
        report_rates("through the queue", partial(write_queued, start_stack(cleanup, postgres.url)), seconds)


if __name__ == "__main__":
    main()
