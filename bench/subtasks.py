"""How fast runners drain a tree of subtasks, and how soon they take a finished parent's child.

    python -m bench.subtasks

Runners wait at the service for work. The baselines are one runner alone for the drain, and for the child
the same runners asking once a second while idle.
"""

import asyncio
import json
import random
import statistics
import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any
from uuid import uuid4

import aiohttp
import click
import psutil
from sqlalchemy import text

from bench import cpu
from bench.stack import Stack, own_postgres, own_redis, running

RUNNERS = 16
POLL_SECONDS = 1
_SPAWNS_AT_ONCE = 16


class Tree:
    """One fan-out, with what its runners did and when."""

    def __init__(self, http: aiohttp.ClientSession, api_key: str) -> None:
        self._http, self._api_key = http, api_key
        self._root = ""
        self.runs: Counter[str] = Counter()
        self.taken_at: dict[str, float] = {}
        self.reported_at: dict[str, float] = {}
        self.done: dict[str, asyncio.Event] = defaultdict(asyncio.Event)

    async def plant(self) -> None:
        self._root = (await self._post("/v1/sessions", {}))["id"]

    async def spawn(self, *parents: str) -> str:
        return str((await self._tool("spawn_task", goal="Do nothing", parents=parents))["task_id"])

    async def wait_for(self, task_ids: list[str]) -> list[dict[str, Any]]:
        """As a coordinator would."""
        while True:
            tasks: list[dict[str, Any]] = (await self._tool("wait_tasks", task_ids=task_ids))["tasks"]
            if not any(task["status"] in ("ready", "running") for task in tasks):
                return tasks

    async def take(self, wait_seconds: float = 0) -> Any:
        if work := await self._post("/v1/leases", {"wait_seconds": wait_seconds, "lease_seconds": 300}):
            self.taken_at[work["task_id"]] = time.perf_counter()
            self.runs[work["task_id"]] += 1
        return work

    async def complete(self, work: dict[str, str]) -> None:
        self.reported_at[work["task_id"]] = time.perf_counter()
        path = f"/v1/sessions/{work['session_id']}/tools/worker_complete"
        await self._post(path, {"summary": "Did nothing"}, work["token"])
        self.done[work["task_id"]].set()

    @asynccontextmanager
    async def runners(self, count: int = RUNNERS, *, polling: bool = False) -> AsyncIterator[None]:
        async def run(phase: float) -> None:
            await asyncio.sleep(phase if polling else 0)
            while True:
                if work := await self.take(0 if polling else 25):
                    await self.complete(work)
                elif polling:
                    await asyncio.sleep(POLL_SECONDS)

        phases = random.Random(0)
        async with asyncio.TaskGroup() as group:
            runners = [group.create_task(run(phases.uniform(0, POLL_SECONDS))) for _ in range(count)]
            yield
            for runner in runners:
                runner.cancel()

    async def _tool(self, name: str, **arguments: object) -> Any:
        return await self._post(f"/v1/sessions/{self._root}/tools/{name}", arguments)

    async def _post(self, path: str, body: object, token: str | None = None) -> Any:
        headers = {"Authorization": f"Bearer {token or self._api_key}", "Idempotency-Key": uuid4().hex}
        async with self._http.post(path, json=body, headers=headers) as response:
            if not response.ok:
                raise RuntimeError(f"{path}: {await response.text()}")
            return None if response.status == 204 else await response.json()


@asynccontextmanager
async def _new_tree(stack: Stack) -> AsyncIterator[Tree]:
    async with aiohttp.ClientSession(stack.url) as http:
        tree = Tree(http, stack.new_tenant().api_key)
        await tree.plant()
        yield tree


def _cpu_ms(stack: Stack) -> Counter[str]:
    with stack.engine.connect() as connection:
        postmaster = psutil.Process(connection.scalar(text("SELECT pg_backend_pid()"))).ppid()
    parts = [(child.name, child.pid) for child in (*stack.apis, *stack.workers)]
    return cpu.so_far([*parts, ("postgres", postmaster)])


async def _drain(stack: Stack, count: int, runners: int = RUNNERS) -> dict[str, Any]:
    async with _new_tree(stack) as tree:
        task_ids: list[str] = []
        while left := min(count - len(task_ids), _SPAWNS_AT_ONCE):
            task_ids += await asyncio.gather(*(tree.spawn() for _ in range(left)))
        before, started = _cpu_ms(stack), time.perf_counter()
        async with tree.runners(runners):
            tasks = await tree.wait_for(task_ids)
        seconds, after = time.perf_counter() - started, _cpu_ms(stack)
    recorded_once = all((task["status"], task["attempts"]) == ("done", 1) for task in tasks)
    if not recorded_once or tree.runs != Counter(task_ids):
        raise RuntimeError("Some subtask did not run exactly once.")
    spent = cpu.each(after - before, count)
    return {"subtasks": count, "per_second": round(count / seconds, 1), "cpu_ms_each": spent}


async def _hand_over(stack: Stack, count: int, *, polling: bool) -> dict[str, float]:
    """From sending a parent's `worker_complete` to an idle runner's holding the child and its token.

    The parents are held outside the pool, so a child is never taken by the runner that just finished.
    """
    async with _new_tree(stack) as tree:
        children = {parent: await tree.spawn(parent) for parent in [await tree.spawn() for _ in range(count)]}
        parents = [await tree.take() for _ in children]
        pauses = random.Random(1)
        async with tree.runners(polling=polling):
            await asyncio.sleep(POLL_SECONDS)
            for work in parents:
                await tree.complete(work)
                await tree.done[children[work["task_id"]]].wait()
                await asyncio.sleep(pauses.uniform(0.05, 0.15))
    ms = [(tree.taken_at[child] - tree.reported_at[parent]) * 1000 for parent, child in children.items()]
    return {"median_ms": round(statistics.median(ms), 1), "max_ms": round(max(ms), 1)}


def measure(stack: Stack, *, subtasks: int = 1000, hand_overs: int = 50) -> dict[str, Any]:
    """The stack's Postgres must be on this machine. `hand_overs` must be under a tree's limit of leases."""
    return {
        "runners": RUNNERS,
        "drain": asyncio.run(_drain(stack, subtasks)),
        "drain_with_one_runner": asyncio.run(_drain(stack, max(subtasks // 5, 1), runners=1)),
        "child_taken": asyncio.run(_hand_over(stack, hand_overs, polling=False)),
        "child_taken_when_polling": asyncio.run(_hand_over(stack, hand_overs, polling=True)),
    }


@click.command(help=__doc__)
@click.option("--subtasks", type=click.IntRange(1, 2000), default=1000, help="Subtasks to drain.")
def main(subtasks: int) -> None:
    with (
        own_postgres(durable=True) as postgres,
        own_redis() as redis,
        running(postgres.url, redis.url) as stack,
    ):
        click.echo(json.dumps(measure(stack, subtasks=subtasks), indent=2))


if __name__ == "__main__":
    main()
