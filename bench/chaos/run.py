"""One run: start everything on servers of its own, load it, break it, and read its state back."""

import asyncio
import itertools
import json
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from pathlib import Path
from urllib.parse import urlsplit

import aiohttp

from bench.chaos import logs
from bench.chaos.caller import RecordingClient, RunStalled
from bench.chaos.echo import Echo
from bench.chaos.faults import Saboteur, schedule
from bench.chaos.jobs import Jobs
from bench.chaos.load import FanOut
from bench.chaos.model import witnessed_model
from bench.chaos.record import Mishap, Plan, Write, recording
from bench.chaos.relay import relaying
from bench.failover import own_pair
from bench.stack import eventually, running
from bench.standby import own_postgres_pair

RECORD = "record.jsonl"

_FAN_OUTS_AT_ONCE = 2


async def run(folder: Path, *, faults: int, seed: int, pace: float, partitions: bool) -> None:
    """Leaves the record and the logs in `folder`."""
    plan = Plan(seed=seed)
    async with AsyncExitStack() as held:
        write = held.enter_context(recording(folder / RECORD))
        write(plan)
        postgres, redis = held.enter_context(own_postgres_pair()), held.enter_context(own_pair())
        echo = Echo()
        to_postgres = await held.enter_async_context(relaying(postgres.primary.url))
        to_redis = await held.enter_async_context(relaying(redis.primary.url, tap=echo.tap))
        model_url = await held.enter_async_context(witnessed_model(write))

        starting = running(
            to_postgres.url,
            to_redis.url,
            summary_api_base=f"{model_url}/v1",
            verify_timeout_seconds=5,  # So that some hangs outlast it.
            sweep_interval_seconds=2,
            max_leases_per_tree=plan.max_leases,
            board_max_notes_per_group=plan.max_notes,
            board_max_active_claims_per_writer=plan.max_claims,
            board_snapshot_window_tokens=4000,  # A snapshot then names every active note.
        )
        # In threads, because the relays and the model need this loop meanwhile.
        stack = await asyncio.to_thread(held.enter_context, starting)
        relays = {"to postgres": [to_postgres], "to redis": [to_redis]}
        shared = stack.env
        for name, add in {
            "worker1": stack.add_worker,
            "api1": stack.add_api,
        }.items():  # These can be cut off.
            own = [await held.enter_async_context(relaying(relay.url)) for relay in (to_postgres, to_redis)]
            relays |= {f"{name} to postgres": own[:1], f"{name} to redis": own[1:]}
            stack.env = shared | {"FANBOARD_DATABASE_URL": own[0].url, "FANBOARD_REDIS_URL": own[1].url}
            await asyncio.to_thread(add)
        await asyncio.to_thread(stack.wait_until_ready)
        await asyncio.to_thread(eventually, lambda: '"ready"' in stack.workers[1].output(), 150)
        key = json.loads(await asyncio.to_thread(stack.command, "tenant", "create", "load"))["api_key"]
        to_apis = [await held.enter_async_context(relaying(url)) for url in stack.urls]
        balancer = await held.enter_async_context(relaying(*stack.urls))
        http = await held.enter_async_context(aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=30)))

        processes = {child.log.stem: child for child in (*stack.apis, *stack.workers, *stack.beats)}
        processes |= {"postgres0": postgres.primary, "postgres1": postgres.standby}
        processes |= {"redis0": redis.primary, "redis1": redis.replica}
        relays["to apis"] = [*to_apis, balancer]
        jobs = Jobs(stack.client_env(key) | {"FANBOARD_URL": balancer.url}, folder)
        saboteur = Saboteur(processes, relays, postgres, redis, jobs, echo, http, model_url, write)
        apis = {f"api{number}": relay.url for number, relay in enumerate(to_apis)}
        caller = RecordingClient(http, apis, key, write, seed)

        async def break_things(group: asyncio.TaskGroup, stop: asyncio.Event) -> None:
            group.create_task(jobs.keep_running(write, stop))
            blows = itertools.islice(schedule(seed, partitions=partitions), faults)
            await saboteur.inject(blows, pace, lambda: caller.longest_wait)

        await _play(caller, saboteur, write, seed, break_things)

        texts = {name: child.log.read_text(errors="replace") for name, child in processes.items()}
        for name, text in texts.items():
            (folder / f"{name}.log").write_text(text)
        for entry in logs.findings(texts, [urlsplit(postgres.primary.url).password or "", redis.password]):
            write(entry)


async def _play(
    caller: RecordingClient,
    saboteur: Saboteur,
    write: Write,
    seed: int,
    break_things: Callable[[asyncio.TaskGroup, asyncio.Event], Awaitable[None]],
) -> None:
    stop, numbers, played = asyncio.Event(), itertools.count(), list[FanOut]()

    async def keep_playing() -> None:
        while not stop.is_set():
            played.append(FanOut(caller, f"fan-out-{next(numbers)}", seed, stop))
            await played[-1].play()

    try:
        async with asyncio.TaskGroup() as group:
            watching = group.create_task(saboteur.watch())
            for _ in range(_FAN_OUTS_AT_ONCE):
                group.create_task(keep_playing())
            await break_things(group, stop)
            await caller.until_all_is_served()
            stop.set()
            watching.cancel()
        caller.final = True
        for fan_out in played:
            await fan_out.read_back()
    except* RunStalled as stalls:
        write(Mishap(what=f"the run stalled: {stalls.exceptions[0]!r}"))
