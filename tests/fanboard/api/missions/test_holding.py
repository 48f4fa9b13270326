"""One machine at a time runs a mission."""

import asyncio
from types import SimpleNamespace
from uuid import uuid4

import pytest

from fanboard.client import AsyncClient, Conflict
from fanboard.missions import hold
from fanboard_domain.operations import HOLD_MISSION
from tests.groups import sql


@pytest.fixture
def root(client, tmp_path, monkeypatch):
    monkeypatch.setenv("FANBOARD_HOME", str(tmp_path))
    root = client.create_session()
    root.command("/mission Mend a.py Rubric: Its tests pass")
    return root


def hold_elsewhere(client, root, seconds=60):
    return client.invoke(HOLD_MISSION, root.id, {"holder": str(uuid4()), "seconds": seconds})


def age(stack, root, outage="0"):
    aged = "held_until = held_until - interval '2 min', downtime = downtime + CAST(:outage AS interval)"
    sql(stack, f"UPDATE boards SET {aged} WHERE id = :id", id=root.id, outage=outage)


def run_here(stack, tenant, root, work):
    async def story():
        async with AsyncClient(stack.url, tenant.api_key) as client:
            return await hold.run_alone(client, root.id, lambda: work(client.session(root.id)))

    return asyncio.run(story())


def test_mission_is_held_while_it_runs_and_through_an_outage(stack, tenant, client, root):
    async def work(_):
        age(stack, root, outage="2 min")
        with pytest.raises(Conflict, match="Another machine"):
            hold_elsewhere(client, root)

    run_here(stack, tenant, root, work)

    hold_elsewhere(client, root)
    with pytest.raises(Conflict, match="Another machine"):
        run_here(stack, tenant, root, work)


def test_process_whose_hold_was_taken_over_stops(stack, tenant, client, root, monkeypatch):
    monkeypatch.setattr(hold, "_RENEWAL_SECONDS", 0.05)

    async def work(_):
        age(stack, root)
        hold_elsewhere(client, root)
        await asyncio.sleep(30)

    with pytest.raises(Conflict, match="Another machine"):
        run_here(stack, tenant, root, work)


@pytest.mark.parametrize("other", ["never came", "holds it", "has let go"])
def test_process_that_wakes_past_its_hold_acts_only_if_no_other_has_had_it(
    stack, tenant, client, root, monkeypatch, other
):
    monkeypatch.setattr(hold, "_RENEWAL_SECONDS", 3600)
    monkeypatch.setattr(hold, "time", clock := SimpleNamespace(time=lambda: 0), raising=False)

    async def work(here):
        age(stack, root)
        clock.time = lambda: 120
        if other != "never came":
            hold_elsewhere(client, root, 60 if other == "holds it" else 0)
        await here.append_event("woke", {})
        with pytest.raises(Conflict, match="Another machine"):
            hold_elsewhere(client, root)

    if other == "never came":
        run_here(stack, tenant, root, work)
    else:
        with pytest.raises(Conflict, match="Another machine has taken over"):
            run_here(stack, tenant, root, work)

    assert len(root.events(type="woke")) == (other == "never came")
