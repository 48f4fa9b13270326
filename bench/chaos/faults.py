"""The faults, and their seeded schedule. Like a supervisor, this starts what it kills, and does no more."""

import asyncio
import itertools
import os
import random
import signal
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

import aiohttp
from redis import RedisError
from redis.asyncio import Redis

from bench.chaos.caller import RunStalled
from bench.chaos.echo import Echo
from bench.chaos.record import Fault, Mishap, Write
from bench.chaos.relay import Relay
from fanboard.local.child import Child, Server

_WORKERS, _APIS = ("worker0", "worker1"), ("api0", "api1")
# Each kind's possible targets, and the longest that it lasts, in seconds.
KINDS: dict[str, tuple[tuple[str, ...], float]] = {
    "kill worker": (_WORKERS, 0.5),
    "kill api": (_APIS, 0.5),
    "kill beat": (("beat0",), 0.5),
    "kill redis": (("redis",), 3),
    "kill postgres": (("postgres",), 1),
    "flush redis": (("redis",), 0),
    "freeze worker": (_WORKERS, 12),
    "deliver twice": (("messages",), 3),
    "cut connections": (("to postgres", "to redis", "to apis"), 1),
    "model hangs": (("model",), 7),
    "model answers 429": (("model",), 3),
    "model talks rubbish": (("model",), 2),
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


def schedule(seed: int) -> Iterator[Blow]:
    """Shuffled rounds of every kind."""
    chance = random.Random(seed)
    while True:
        for kind in chance.sample(list(KINDS), len(KINDS)):
            targets, longest = KINDS[kind]
            yield Blow(
                kind, chance.choice(targets), chance.uniform(0.1, 1) * longest, chance.uniform(0.2, 1.8)
            )


@dataclass
class Saboteur:
    processes: Mapping[str, Child]
    relays: Mapping[str, list[Relay]]
    redis: Redis
    echo: Echo
    http: aiohttp.ClientSession
    model_url: str
    write: Write

    def __post_init__(self) -> None:
        # One of the two workers, and one of the two APIs, is always left alone.
        self._turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._down: set[str] = set()

    async def inject(self, count: int, seed: int, pace: float, longest_wait: Callable[[], float]) -> None:
        """Faults overlap, unless their targets are of one kind."""

        async def calm() -> None:
            while longest_wait() > _CALM_SECONDS:  # noqa: ASYNC110
                await asyncio.sleep(0.1)

        async def in_turn(blow: Blow) -> None:
            async with self._turns[blow.target.rstrip("01")]:
                await calm()
                began = time.time()
                await self._strike(blow)
                self.write(Fault(kind=blow.kind, target=blow.target, began=began, ended=time.time()))

        async with asyncio.TaskGroup() as group:
            for blow in itertools.islice(schedule(seed), count):
                await asyncio.sleep(blow.gap * pace)
                await calm()
                group.create_task(in_turn(blow))

    async def watch(self) -> None:
        """A process that ends by itself is a finding. It is started again so that the run can go on."""
        while True:
            await asyncio.sleep(1)
            for name, process in self.processes.items():
                if process.pid is None and name not in self._down:
                    self.write(Mishap(what=f"{name} ended by itself, with code {process.exit_code}"))
                    process.spawn()

    async def _strike(self, blow: Blow) -> None:
        match blow.kind.split()[0]:
            case "kill":
                await self._kill(blow.target, blow.seconds)
            case "freeze":
                await self._freeze(self.processes[blow.target], blow.seconds)
            case "flush":
                await self.redis.flushall()
            case "deliver":
                await self.echo.repeat(blow.seconds)
            case "cut":
                await asyncio.gather(*(relay.cut(blow.seconds) for relay in self.relays[blow.target]))
            case _:
                await self._set_model(_MODES[blow.kind])
                await asyncio.sleep(blow.seconds)
                await self._set_model("ok")

    async def _kill(self, name: str, seconds: float) -> None:
        process = self.processes[name]
        self._down.add(name)
        await asyncio.to_thread(process.kill)
        await asyncio.sleep(seconds)
        if isinstance(process, Server):
            await asyncio.to_thread(process.start)
        else:
            process.spawn()
            deadline = time.monotonic() + _START_SECONDS
            while _READY_LINES[process.name] not in process.output():
                if process.pid is None or time.monotonic() > deadline:
                    raise RunStalled(process.failure("did not start again").detail)
                await asyncio.sleep(0.2)
        if name == "redis":
            with suppress(RedisError):
                await self.redis.connection_pool.disconnect()
        self._down.remove(name)

    async def _freeze(self, process: Child, seconds: float) -> None:
        if pid := process.pid:
            os.kill(pid, signal.SIGSTOP)
            try:
                await asyncio.sleep(seconds)
            finally:
                os.kill(pid, signal.SIGCONT)

    async def _set_model(self, mode: str) -> None:
        async with self.http.post(f"{self.model_url}/control", json={"mode": mode}) as response:
            response.raise_for_status()
