"""A rolling upgrade from an earlier release, under load."""

import asyncio
from collections.abc import Callable

from bench.chaos.faults import Blow, Saboteur, schedule
from bench.chaos.record import UPGRADE
from bench.stack import Stack

# Bolder than the manual's order, so that each release's API meets the other's worker.
_ORDER = ("worker0", "api0", "worker1", "api1", "beat0")
# A process of the old release cannot start on the new schema, and extends no lease after a stall.
_MILD_KINDS = ("flush redis", "deliver twice", "cut connections")
_FAULTS_A_STAGE = 3


async def upgrade(stack: Stack, saboteur: Saboteur, seed: int, longest_wait: Callable[[], float]) -> None:
    """Migrate, then replace one process at a time. Each mixture of old and new meets a few faults."""
    blows = schedule(seed, _MILD_KINDS)
    stack.use_source(None)
    async with saboteur.recording(UPGRADE, "schema"):
        await asyncio.to_thread(stack.command, "migrate")
    for name in _ORDER:
        stage = [next(blows) for _ in range(_FAULTS_A_STAGE)]
        await saboteur.inject(stage, 1.5, longest_wait)
        await saboteur.inject([Blow(UPGRADE, name, seconds=0, gap=1)], 1, longest_wait)
