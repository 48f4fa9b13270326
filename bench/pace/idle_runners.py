"""RUNNERS ATTEMPTS_EACH: holds that many leases, by the runner's own code of the source on PYTHONPATH.

No programs are started, since a thousand would not fit beside the service. Each runner has attempts in every
job. It prints a line once all have had their first renewal, and ends if one is lost.
"""

import asyncio
import importlib
import sys
from collections.abc import Callable
from contextlib import AsyncExitStack
from importlib.util import find_spec
from typing import Any
from uuid import UUID

from fanboard.client import AsyncClient

# It is renewed every 5 s, as the default of 30 s is, and does not lapse on a busy machine.
_LEASE_SECONDS = 300
_TASKS_A_JOB = 50
_PERIOD_SECONDS, _SETTLE_SECONDS = 5, 2


def _leasing(client: AsyncClient) -> Callable[[UUID], Any]:
    if find_spec("fanboard.harness.leases"):  # The last release.
        old = importlib.import_module("fanboard.harness.leases")
        return lambda session_id: old.Lease(client, session_id, _LEASE_SECONDS)
    from fanboard.runner.lease import Lease, Leases

    leases = Leases(client, _LEASE_SECONDS)
    return lambda session_id: Lease(leases, session_id)


async def main(runners: int, each: int) -> None:
    async with AsyncExitStack() as clients, asyncio.TaskGroup() as held:
        owner = await clients.enter_async_context(AsyncClient())
        tasks = [{"name": f"t{number}", "goal": "Wait."} for number in range(_TASKS_A_JOB)]
        jobs = [await owner.create_job(tasks) for _ in range(-(-runners * each // _TASKS_A_JOB))]

        async def fill(runner: int) -> tuple[AsyncClient, list[UUID]]:
            client, taken = await clients.enter_async_context(AsyncClient()), []
            for slot in range(each):
                job = jobs[(runner + slot) % len(jobs)]
                work = await client.take_work(group_id=job.id, lease_seconds=_LEASE_SECONDS)
                assert work is not None
                taken.append(work.session_id)
            return client, taken

        # Renewals start once all are taken, which they would slow down, and spread over their period.
        for client, taken in await asyncio.gather(*map(fill, range(runners))):
            hold = _leasing(client)
            for session_id in taken:
                held.create_task(hold(session_id).keep())
                await asyncio.sleep(_PERIOD_SECONDS / (runners * each))
        await asyncio.sleep(_SETTLE_SECONDS)
        sys.stdout.write("held\n")
        sys.stdout.flush()


if __name__ == "__main__":
    asyncio.run(main(*map(int, sys.argv[1:])))
