"""One run: start everything on servers of its own, load it, break it, and read its state back."""

import asyncio
import itertools
from contextlib import AsyncExitStack, aclosing
from pathlib import Path
from urllib.parse import urlsplit

import aiohttp
from redis.asyncio import Redis

from bench.chaos import logs
from bench.chaos.caller import RecordingClient, RunStalled
from bench.chaos.echo import Echo
from bench.chaos.faults import Saboteur
from bench.chaos.load import FanOut
from bench.chaos.model import witnessed_model
from bench.chaos.record import Mishap, Plan, Write, recording
from bench.chaos.relay import relaying
from bench.stack import own_postgres, own_redis, running

RECORD = "record.jsonl"

_FAN_OUTS_AT_ONCE = 2


async def run(folder: Path, *, faults: int, seed: int, pace: float) -> None:
    """Leaves the record and the logs in `folder`."""
    plan = Plan(seed=seed)
    async with AsyncExitStack() as held:
        write = held.enter_context(recording(folder / RECORD))
        write(plan)
        postgres, redis = held.enter_context(own_postgres()), held.enter_context(own_redis())
        direct = await held.enter_async_context(aclosing(Redis.from_url(redis.url)))
        echo = Echo(direct)
        to_postgres = await held.enter_async_context(relaying(postgres.url))
        to_redis = await held.enter_async_context(relaying(redis.url, echo.tap))
        model_url = await held.enter_async_context(witnessed_model(write))

        starting = running(
            to_postgres.url,
            to_redis.url,
            apis=2,
            workers=2,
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
        tenant = await asyncio.to_thread(stack.new_tenant)
        to_apis = [await held.enter_async_context(relaying(url)) for url in stack.urls]
        http = await held.enter_async_context(aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=30)))

        children = (*stack.apis, *stack.workers, *stack.beats, postgres, redis)
        processes = {child.log.stem: child for child in children}
        relays = {"to postgres": [to_postgres], "to redis": [to_redis], "to apis": to_apis}
        saboteur = Saboteur(processes, relays, direct, echo, http, model_url, write)
        apis = {f"api{number}": relay.url for number, relay in enumerate(to_apis)}
        await _play(
            RecordingClient(http, apis, tenant.api_key, write, seed), saboteur, write, faults, seed, pace
        )

        texts = {name: child.log.read_text(errors="replace") for name, child in processes.items()}
        for name, text in texts.items():
            (folder / f"{name}.log").write_text(text)
        for entry in logs.findings(texts, [urlsplit(s.url).password or "" for s in (postgres, redis)]):
            write(entry)


async def _play(
    caller: RecordingClient, saboteur: Saboteur, write: Write, faults: int, seed: int, pace: float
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
            await saboteur.inject(faults, seed, pace, lambda: caller.longest_wait)
            await caller.until_all_is_served()
            stop.set()
            watching.cancel()
        caller.final = True
        for fan_out in played:
            await fan_out.read_back()
    except* RunStalled as stalls:
        write(Mishap(what=f"the run stalled: {stalls.exceptions[0]!r}"))
