import asyncio
from types import SimpleNamespace
from uuid import uuid4

import pytest

from fanboard.api import gathering
from fanboard.api.requests import Request
from fanboard_domain.credentials import Caller
from fanboard_domain.operations import APPEND_EVENT


class Tenant:
    """Its sessions ask at the times that a test sets."""

    def __init__(self, clock, shared):
        self.clock, self.shared, self.went_on = clock, shared, []
        self.caller = Caller(credential_id=uuid4(), tenant_id=uuid4(), actor="a", session_id=None)

    async def ask(self, session, *, after):
        async def request():
            await self.shared.wait_for_company(Request(uuid4(), self.caller, APPEND_EVENT, session, {}))
            self.went_on.append(session)

        self.clock.now += after
        task = asyncio.create_task(request())
        await asyncio.sleep(0)
        return task


@pytest.fixture
def tenants(monkeypatch):
    clock, shared = SimpleNamespace(now=0.0), gathering.Gathering()
    monkeypatch.setattr(gathering, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return Tenant(clock, shared), Tenant(clock, shared)


@pytest.mark.parametrize(("sessions", "gap"), [(1, 5), (5, 1), (1, 0.005), (20, 0.001)])
def test_no_request_waits_if_few_could_join_it_or_its_session_is_in_a_hurry(tenants, sessions, gap):
    async def run():
        return [(await tenants[0].ask(n % sessions, after=gap)).done() for n in range(100)]

    assert all(asyncio.run(run()))


@pytest.mark.parametrize("sessions", [1, 50])
def test_request_after_a_burst_and_a_silence_does_not_wait(tenants, sessions):
    async def run():
        for n in range(100):
            await tenants[0].ask(n % sessions, after=0.001)
        return (await tenants[0].ask(0, after=5)).done()

    assert asyncio.run(run())


def test_paced_requests_go_on_together_and_in_order_but_hold_up_no_other_tenant(tenants):
    busy, other = tenants

    async def run():
        asyncio.get_running_loop().time = lambda: busy.clock.now  # So that no timer fires in a stall.
        for session in range(500):
            await busy.ask(session, after=0.01)
        busy.went_on.clear()
        waiting = [await busy.ask(session, after=0.01) for session in (0, 1, 2)]
        assert (await other.ask("theirs", after=0)).done()
        assert busy.went_on == []

        waiting.pop(1).cancel()
        hurried = await busy.ask(0, after=0)
        busy.clock.now += 0.001
        await hurried
        assert all(task.done() for task in waiting)

    asyncio.run(run())
    assert busy.went_on == [0, 2, 0]
