"""The faults, and their seeded schedule. Like a supervisor, this starts what it kills, and does no more."""

import asyncio
import random
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import aclosing, suppress
from dataclasses import dataclass

import aiohttp
import psutil
from redis.asyncio import Redis

from bench.chaos.caller import RunStalled
from bench.chaos.echo import Echo
from bench.chaos.jobs import Jobs
from bench.chaos.record import LIVE_LEASE_SECONDS, Fault, Mishap, Write
from bench.chaos.relay import Relay
from bench.failover import Pair
from bench.standby import PostgresPair
from fanboard.local.child import Child, Server

_WORKERS, _APIS = ("worker0", "worker1"), ("api0", "api1")
# Longer than a lease, and than the wait for a worker or for the database.
_LASTING = (15, 18)
# Each kind's possible targets, and the least and the most seconds that it lasts.
KINDS: dict[str, tuple[tuple[str, ...], float, float]] = {
    "kill worker": (_WORKERS, 0.1, 3),
    "kill api": (_APIS, 0.1, 3),
    "kill beat": (("beat0",), 0.1, 3),
    "kill redis": (("redis",), 0.3, 3),
    "kill postgres": (("postgres",), 0.1, 1),
    "flush redis": (("redis",), 0, 0),
    "fail over redis": (("redis",), 0, 0),
    "fail over postgres": (("postgres",), 0.1, 1),
    # Its seconds come first. A run of the suite takes three, and the push follows.
    "kill lander": (("lander",), 0, 3.6),
    "cut all off": (("postgres", "redis"), *_LASTING),
    "cut api off": (("api1",), *_LASTING),
    "cut worker off postgres": (("worker1",), *_LASTING),
    "cut worker off redis": (("worker1",), *_LASTING),
    "freeze worker": (_WORKERS, 1, 12),
    "stall": (("postgres", "redis", "worker", "api"), LIVE_LEASE_SECONDS + 1, LIVE_LEASE_SECONDS + 3),
    "deliver twice": (("messages",), 0.3, 3),
    "cut connections": (("to postgres", "to redis", "to apis"), 0.1, 1),
    "model hangs": (("model",), 0.7, 7),
    "model answers 429": (("model",), 0.3, 3),
    "model talks rubbish": (("model",), 0.2, 2),
}
_MODES = {"model hangs": "hang", "model answers 429": "429", "model talks rubbish": "rubbish"}
_READY_LINES = {"worker": '"event": "ready"', "api": '"event": "listening"', "beat": ""}
# No fault begins while some work has waited this long, so that each has the chance to show its recovery.
_CALM_SECONDS = 6
_START_SECONDS = 150


@dataclass(frozen=True, slots=True)
class Blow:
    kind: str
    target: str
    seconds: float
    # Until the next one, as a share of the pace.
    gap: float


def schedule(seed: int, *, partitions: bool = True) -> Iterator[Blow]:
    """Shuffled rounds of every kind."""
    chance = random.Random(seed)
    kinds = [kind for kind in KINDS if partitions or "off" not in kind.split()]
    while True:
        for kind in chance.sample(kinds, len(kinds)):
            targets, least, most = KINDS[kind]
            yield Blow(kind, chance.choice(targets), chance.uniform(least, most), chance.uniform(0.2, 1.8))


@dataclass
class Saboteur:
    processes: Mapping[str, Child]
    relays: Mapping[str, list[Relay]]
    postgres: PostgresPair
    redis: Pair
    jobs: Jobs
    echo: Echo
    http: aiohttp.ClientSession
    model_url: str
    write: Write

    def __post_init__(self) -> None:
        # Except in a stall, one of the two workers and one of the two APIs is left alone.
        self._turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._down: set[Child] = set()

    async def inject(self, blows: Iterable[Blow], pace: float, longest_wait: Callable[[], float]) -> None:
        """Faults overlap, unless their targets are of one kind."""

        async def calm() -> None:
            while longest_wait() > _CALM_SECONDS:  # noqa: ASYNC110
                await asyncio.sleep(0.1)

        async def in_turn(blow: Blow) -> None:
            async with self._turns[blow.target.rstrip("01")]:
                await calm()
                began = time.time()
                if blow.target == "lander":
                    began = await self._kill_lander(blow.seconds)
                else:
                    await self._strike(blow)
                self.write(Fault(kind=blow.kind, target=blow.target, began=began, ended=time.time()))

        async with asyncio.TaskGroup() as group:
            for blow in blows:
                await asyncio.sleep(blow.gap * pace)
                await calm()
                group.create_task(in_turn(blow))

    async def watch(self) -> None:
        """A process that ends by itself is a finding. It is started again so that the run can go on."""
        while True:
            await asyncio.sleep(1)
            for name, process in self.processes.items():
                if process.pid is None and process not in self._down:
                    self.write(Mishap(what=f"{name} ended by itself, with code {process.exit_code}"))
                    await asyncio.to_thread(process.spawn)

    async def _strike(self, blow: Blow) -> None:
        match blow.kind.split():
            case ["kill", _]:
                (process,) = self._named(blow.target)
                await self._restart(process, blow.seconds)
            case ["freeze" | "stall", *_]:
                await _freeze(self._named(blow.target), blow.seconds)
            case ["flush", _]:
                await asyncio.to_thread(self.redis.primary.ask, "FLUSHALL")
            case ["fail", "over", "redis"]:
                await asyncio.to_thread(self.redis.swap)
                self.relays["to redis"][0].servers = [self.redis.primary.url]
            case ["fail", "over", "postgres"]:
                await self._fail_over_postgres(blow.seconds)
            case ["deliver", _]:
                async with aclosing(Redis.from_url(self.redis.primary.url)) as direct:
                    await self.echo.repeat(direct, blow.seconds)
            case ["cut", "connections"]:
                await asyncio.gather(*(relay.cut(blow.seconds) for relay in self.relays[blow.target]))
            case ["cut", "all", "off"]:
                await self.relays[f"to {blow.target}"][0].partition(blow.seconds)
            case ["cut", _, "off", *servers]:
                ways = [f"{blow.target} to {server}" for server in servers or ("postgres", "redis")]
                await asyncio.gather(*(self.relays[way][0].partition(blow.seconds) for way in ways))
            case _:
                await self._set_model(_MODES[blow.kind])
                await asyncio.sleep(blow.seconds)
                await self._set_model("ok")

    def _named(self, target: str) -> list[Child]:
        """Without a number, every process of that kind."""
        if target in ("postgres", "redis"):
            return [(self.postgres if target == "postgres" else self.redis).primary]
        return [process for name, process in self.processes.items() if name.startswith(target)]

    async def _kill_lander(self, after_seconds: float) -> float:
        """Gives the time at which it did."""
        while True:
            lander = await self.jobs.next_lander()
            await asyncio.sleep(after_seconds)
            if self.jobs.kill(lander):
                return time.time()

    async def _fail_over_postgres(self, seconds: float) -> None:
        self._down.add(old := self.postgres.primary)
        await asyncio.to_thread(old.kill)
        await asyncio.sleep(seconds)
        await asyncio.to_thread(self.postgres.promote)
        self.relays["to postgres"][0].servers = [self.postgres.primary.url]
        await asyncio.to_thread(old.follow, self.postgres.primary)
        self._down.remove(old)

    async def _restart(self, process: Child, seconds: float) -> None:
        self._down.add(process)
        await asyncio.to_thread(process.kill)
        await asyncio.sleep(seconds)
        if isinstance(process, Server):
            await asyncio.to_thread(process.start)
        else:
            await asyncio.to_thread(process.spawn)  # The first fork waits for its server's imports.
            deadline = time.monotonic() + _START_SECONDS
            while _READY_LINES[process.name] not in process.output():
                if process.pid is None or time.monotonic() > deadline:
                    raise RunStalled(process.failure("did not start again").detail)
                await asyncio.sleep(0.2)
        self._down.remove(process)

    async def _set_model(self, mode: str) -> None:
        async with self.http.post(f"{self.model_url}/control", json={"mode": mode}) as response:
            response.raise_for_status()


async def _freeze(children: Iterable[Child], seconds: float) -> None:
    """Parents first, so that PostgreSQL starts no process that would be missed."""
    frozen = []
    try:
        for parent in (psutil.Process(child.pid) for child in children if child.pid):
            parent.suspend()
            frozen.append(parent)
            for process in parent.children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    process.suspend()
                    frozen.append(process)
        await asyncio.sleep(seconds)
    finally:
        for process in frozen:
            with suppress(psutil.NoSuchProcess):
                process.resume()
