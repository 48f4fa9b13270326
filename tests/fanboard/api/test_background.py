import asyncio
from contextlib import suppress

import pytest

from fanboard.api.background import running_in_background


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

        async with running_in_background(stubborn()):
            await started.wait()
        return steps

    assert asyncio.run(story()) == ["went on", "stopped"]
