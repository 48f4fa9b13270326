import asyncio
import subprocess
import sys
from contextlib import suppress

import pytest

from fanboard.api.background import running_in_background
from fanboard.local.ports import free_port

API_WITH_A_FAULT = """
import asyncio
from fanboard.api.queue.broker import Broker
from fanboard.cli import main

async def broken(self):
    await asyncio.sleep(0.2)
    raise KeyError

Broker.keep_up = broken
main()
"""


def test_an_api_whose_background_task_dies_says_so_and_exits(stack):
    command = [sys.executable, "-P", "-c", API_WITH_A_FAULT, "api", "--port", str(free_port())]

    done = subprocess.run(command, env=stack.env, capture_output=True, text=True, timeout=60)

    assert done.returncode == 1
    assert '"event": "A background task ended"' in done.stderr


@pytest.mark.timeout(30)
def test_chore_that_swallows_a_cancellation_is_still_stopped():
    async def story():
        started, steps = asyncio.Event(), []

        async def stubborn():
            started.set()
            with suppress(asyncio.CancelledError):
                await asyncio.Future()
            steps.append("went on")
            try:
                await asyncio.Future()
            finally:
                steps.append("stopped")

        async with running_in_background(stubborn(), on_failure=lambda: steps.append("failed")):
            await started.wait()
        return steps

    assert asyncio.run(story()) == ["went on", "stopped"]
