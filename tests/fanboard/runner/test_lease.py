import asyncio
from contextlib import suppress
from types import SimpleNamespace

from fanboard.runner import lease as leases


def test_renewals_are_timed_from_the_asking_and_the_first_comes_early(monkeypatch):
    clock, asked = SimpleNamespace(now=0), []

    async def sleep(seconds):
        clock.now += max(seconds, 0)

    async def answer_late(_):
        asked.append(clock.now)
        if len(asked) == 3:
            raise StopAsyncIteration
        clock.now += 4

    monkeypatch.setattr(leases, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(leases, "asyncio", SimpleNamespace(sleep=sleep, timeout=asyncio.timeout))
    client = SimpleNamespace(session=lambda _: SimpleNamespace(renew_lease=answer_late))

    with suppress(StopAsyncIteration):
        asyncio.run(leases.Lease(client, None, 30).keep())

    assert asked == [1, 6, 11]
