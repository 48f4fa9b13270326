"""One key spawns on 1,000 boards at once, over and over. How long do the others wait meanwhile?

    python -m bench.flood

Each spawn that is refused is sent again after its Retry-After, and so is any other request, whose time then
includes that wait. The baseline is the last release.
"""

import asyncio
import json
import os
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

import click
import uvloop

from bench.board.light_http import ConnectionPool
from bench.board.load import Figures, milliseconds
from bench.release import LAST_RELEASE, unpacked
from bench.stack import ROOT, own_postgres, own_redis, running

_PAUSE_SECONDS = 0.2
_LEASE = {"lease_seconds": 600}
_CLAIM = {"notes": [{"type": "CLAIM", "content": "taking a.py"}], "ttl_seconds": 600}

_Probe = Callable[[], Awaitable[object]]


class _Key:
    def __init__(self, pool: ConnectionPool, key: str) -> None:
        self._pool, self._key, self.statuses = pool, key, Counter[int]()

    async def post(self, path: str, body: object) -> Any:
        headers = {"Authorization": f"Bearer {self._key}", "Idempotency-Key": str(uuid4())}
        while True:
            answer = await self._pool.post(path, headers, body)
            self.statuses[answer.status] += 1
            if answer.status not in (429, 503):
                assert answer.status == 200, answer
                return answer.body
            await asyncio.sleep(answer.retry_after)

    async def new_root(self) -> str:
        return f"/v1/sessions/{(await self.post('/v1/sessions', {}))['id']}"

    async def renewals(self, root: str) -> dict[str, _Probe]:
        worker = await self.post(f"{root}/workers", {"goal": "Stay", **_LEASE})
        path = f"/v1/sessions/{worker['session_id']}"
        claim = partial(self.post, f"{path}/tools/share_note", _CLAIM)
        assert (await claim())["admitted"]
        return {"lease": partial(self.post, f"{path}/lease", _LEASE), "claim": claim}


async def _measure(url: str, keys: list[str], boards: int, seconds: float) -> Figures:
    """`keys` are the flooder's, another of its tenant's, and a quiet tenant's."""
    with ExitStack() as pools:
        flooder, colleague, quiet = (
            _Key(pools.enter_context(closing(ConnectionPool(url))), key) for key in keys
        )
        roots: list[str] = []
        while len(roots) < boards:
            roots += await asyncio.gather(
                *(colleague.new_root() for _ in range(min(boards - len(roots), 100)))
            )
        quiet_root = await quiet.new_root()
        probes = {f"own tenant's {name}": each for name, each in (await colleague.renewals(roots[0])).items()}
        probes |= {
            f"quiet tenant's {name}": each for name, each in (await quiet.renewals(quiet_root)).items()
        }
        probes["quiet tenant's spawn"] = partial(quiet.post, f"{quiet_root}/tools/spawn_task", {"goal": "Go"})
        began = time.monotonic()

        async def flood(root: str) -> None:
            while time.monotonic() < began + seconds:
                await flooder.post(f"{root}/tools/spawn_worker", {"goal": "Go"})

        async def times_of(probe: _Probe) -> Figures:
            times = []
            while not flooding.done():
                asked = time.monotonic()
                await probe()
                times.append(time.monotonic() - asked)
                await asyncio.sleep(_PAUSE_SECONDS)
            return {"median_ms": milliseconds(times), "worst_ms": milliseconds(times, 1)}

        flooding = asyncio.gather(*map(flood, roots))
        figures = await asyncio.gather(*map(times_of, probes.values()))
        await flooding
    rate = round(flooder.statuses[200] / (time.monotonic() - began))
    return dict(zip(probes, figures, strict=True)) | {
        "flood": {"spawns_a_second": rate, "statuses": flooder.statuses},
        "load_average": round(os.getloadavg()[0], 1),
    }


def _run(source: Path, boards: int, seconds: float) -> Figures:
    with (
        own_postgres(durable=True) as postgres,
        own_redis() as redis,
        running(postgres.url, redis.url, source=source) as stack,
    ):
        commands = ["tenant create loud", "key create colleague --tenant loud", "tenant create quiet"]
        keys = [json.loads(stack.command(*command.split()))["api_key"] for command in commands]
        return uvloop.run(_measure(stack.url, keys, boards, seconds))


@click.command(help=__doc__)
@click.option("--boards", type=click.IntRange(min=1), default=1000, show_default=True)
@click.option("--seconds", type=click.FloatRange(min=1), default=10, show_default=True)
@click.option("--baseline/--no-baseline", default=True, help="Run the last release too, from git's history.")
def main(boards: int, seconds: float, baseline: bool) -> None:
    click.echo(json.dumps({"now": _run(ROOT, boards, seconds)}))
    if baseline:
        with unpacked(LAST_RELEASE) as source:
            click.echo(json.dumps({"baseline": _run(source, boards, seconds)}))


if __name__ == "__main__":
    main()
