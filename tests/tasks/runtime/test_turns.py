import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from uuid import uuid4

import pytest

from store.db.engine import LockHeld
from tasks.runtime import turns
from tasks.runtime.turns import Crowded, Turns


def test_a_tenant_takes_no_more_threads_than_it_leaves_free():
    shared, flooder = Turns(pool_size=8, threads=4), uuid4()
    inside, leave = threading.Barrier(3), threading.Event()

    with ThreadPoolExecutor(2) as pool:
        for board in range(2):
            pool.submit(shared.run, flooder, board, lambda: (inside.wait(30), leave.wait(30)))
        inside.wait(30)
        with pytest.raises(Crowded):
            shared.run(flooder, "another board", list)
        assert shared.run(uuid4(), "board", lambda: "served") == "served"
        leave.set()

    assert shared.run(flooder, "another board", lambda: "served") == "served"


def test_a_flood_has_only_its_places_and_urgent_work_passes_it_even_on_its_own_lock():
    shared, flooder, other = Turns(pool_size=8), uuid4(), uuid4()
    inside, leave = threading.Semaphore(0), threading.Event()

    def flood(tenant_id, places):
        for board in range(20):
            pool.submit(shared.run, tenant_id, board, lambda: (inside.release(), leave.wait(30)))
        assert all(inside.acquire(timeout=30) for _ in range(places))

    with ThreadPoolExecutor(40) as pool:
        flood(flooder, 4)
        assert shared.run(other, "board", lambda: "served") == "served"
        flood(other, 3)
        assert shared.run(flooder, 0, lambda: "renewed", is_urgent=True) == "renewed"
        assert not inside.acquire(blocking=False)
        leave.set()


def test_a_worker_is_behind_while_and_after_urgent_work_is_late_and_for_no_other(monkeypatch):
    monkeypatch.setattr(turns, "_LATE_SECONDS", 0)
    monkeypatch.setattr(turns, "_REMEMBERED_SECONDS", 600)
    shared = Turns(pool_size=8)

    assert not shared.run(uuid4(), "board", lambda: shared.is_behind)
    assert shared.run(uuid4(), "board", lambda: shared.is_behind, is_urgent=True)
    assert shared.is_behind


def test_a_lock_that_stays_held_is_asked_for_again_and_then_given_up(monkeypatch):
    monkeypatch.setattr(turns, "LOCK_PATIENCE_SECONDS", 1)
    tries, pauses = [], []
    monkeypatch.setattr(turns, "time", SimpleNamespace(monotonic=lambda: sum(pauses), sleep=pauses.append))

    def held():
        tries.append(1)
        raise LockHeld

    with pytest.raises(LockHeld):
        Turns(pool_size=8).run(uuid4(), "board", held)
    assert len(tries) > 1
