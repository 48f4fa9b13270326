"""The load generator. It is light, since it shares the machine with what it measures."""

import asyncio
import itertools
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass, field
from typing import Any, TypeVar

import aiohttp

from bench.board.light_http import ConnectionPool
from fanboard.connection import Connection

W = TypeVar("W")
Figures = dict[str, Any]

_serial = itertools.count()


def fact() -> str:
    number = next(_serial)
    return f"src/module_{number}.py: load() returns None when its cache file is missing, and no caller checks"


def percentile(values: Sequence[float], share: float) -> float:
    return sorted(values)[min(int(len(values) * share), len(values) - 1)]


def milliseconds(values: Sequence[float], share: float = 0.5) -> float:
    return round(1000 * percentile(values, share), 1)


@dataclass(frozen=True, slots=True)
class Member:
    path: str
    headers: dict[str, str]

    @property
    def id(self) -> str:
        return self.path.rpartition("/")[2]


class Web:
    def __init__(self, http: aiohttp.ClientSession, pool: ConnectionPool, api_key: str) -> None:
        self.http, self._pool = http, pool
        self._key = {"Authorization": f"Bearer {api_key}"}

    async def post(self, member: Member, path: str, body: object = None) -> Any:
        """It sits out a 429."""
        while True:
            async with self.http.post(member.path + path, json=body, headers=member.headers) as reply:
                if reply.status != 429:
                    reply.raise_for_status()
                    return await reply.json() if reply.status == 200 else None
            await asyncio.sleep(int(reply.headers["Retry-After"]))

    async def group(self, workers: int, mode: str = "fixed") -> tuple[Member, list[Member]]:
        """A root and its workers, each with its own token."""
        sessions = Member("/v1/sessions", self._key)
        created = await self.post(sessions, "", None if mode == "fixed" else {"board": {"mode": mode}})
        root = Member(f"/v1/sessions/{created['id']}", self._key)
        some = asyncio.Semaphore(16)

        async def spawn() -> Member:
            async with some:
                worker_id = (await self.post(root, "/tools/spawn_worker", {"goal": "Survey"}))["worker_id"]
                token = (await self.post(sessions, f"/{worker_id}/tokens"))["token"]
            return Member(f"/v1/sessions/{worker_id}", {"Authorization": f"Bearer {token}"})

        return root, list(await asyncio.gather(*(spawn() for _ in range(workers))))

    async def writers(self, boards: int, each: int) -> list[Member]:
        return [worker for _ in range(boards) for worker in (await self.group(each))[1]]

    async def share(self, writer: Member, notes: int = 1) -> str:
        return await self.share_notes(writer, [{"type": "FACT", "content": fact()} for _ in range(notes)])

    async def share_notes(self, writer: Member, notes: Sequence[object]) -> str:
        """Gives `admitted`, or the code of a rejection or a refusal after sitting out any Retry-After."""
        answer = await self._pool.post(f"{writer.path}/tools/share_note", writer.headers, {"notes": notes})
        if answer.retry_after:
            await asyncio.sleep(answer.retry_after)
        if answer.status != 200:
            return str(answer.body["code"])
        return str(answer.body["rejected"][0]["code"]) if answer.body["rejected"] else "admitted"


@asynccontextmanager
async def web(connection: Connection) -> AsyncIterator[Web]:
    connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=60)
    async with aiohttp.ClientSession(
        connection.url, connector=connector, cookie_jar=aiohttp.DummyCookieJar()
    ) as http:
        with closing(ConnectionPool(connection.url)) as pool:
            yield Web(http, pool, connection.api_key)


@dataclass
class Run:
    seconds: float = 0
    outcomes: Counter[str] = field(default_factory=Counter)
    latencies: list[float] = field(default_factory=list)

    @property
    def admitted(self) -> int:
        return self.outcomes["admitted"]

    def record(self, outcome: str, seconds: float) -> None:
        self.outcomes[outcome] += 1
        if outcome == "admitted":
            self.latencies.append(seconds)

    def figures(self) -> Figures:
        return {
            "notes_a_second": round(self.admitted / self.seconds),
            "p50_ms": milliseconds(self.latencies),
            "p99_ms": milliseconds(self.latencies, 0.99),
            "outcomes": dict(self.outcomes),
        }


async def post_all(share: Callable[[W], Awaitable[str]], writers: Sequence[W], notes_each: int) -> Run:
    """Every writer posts one note at a time. The clock runs from the first request to the last answer."""
    run, started = Run(), time.perf_counter()

    async def write(writer: W) -> None:
        for _ in range(notes_each):
            sent = time.perf_counter()
            run.record(await share(writer), time.perf_counter() - sent)

    await asyncio.gather(*map(write, writers))
    run.seconds = time.perf_counter() - started
    return run
