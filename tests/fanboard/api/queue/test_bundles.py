"""Requests of many boards share a task and a commit, and still each meets only its own board."""

from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest

from tests.faults import await_lock_waiters, holding
from tests.groups import admitted, at_once, codes, contents, form_group, sql
from tests.stack import bearer


@pytest.fixture
def groups(client):
    """Six roots, each with one worker."""
    return at_once(lambda _: form_group(client, 1), range(6))


def test_each_board_keeps_its_own_events_notes_and_updates(groups):
    def turn(number):
        root, worker = groups[number]
        ref = worker.record(f"pool{number}.ini sets size = 10")
        admitted(worker.share("FACT", f"pool{number}.ini sets the size to 10", ref=ref))
        admitted(worker.share("CLAIM", "Tuning the pool in db.py", key="db.py"))
        return ref, root.update().content

    refs, snapshots = zip(*at_once(turn, range(len(groups))), strict=True)

    for number, (root, _) in enumerate(groups):
        assert contents(root) == [f"pool{number}.ini sets the size to 10", "Tuning the pool in db.py"]
        assert [f"pool{n}.ini" in snapshots[number] for n in range(6)] == [n == number for n in range(6)]
    borrowed = at_once(lambda n: groups[n][0].share("FACT", "a.ini sets 10", ref=refs[n - 1]), range(6))
    assert [codes(shared) for shared in borrowed] == [["bad_ref"]] * 6


def test_a_held_board_holds_up_only_its_own_part_of_a_bundle(stack, groups):
    for _, worker in groups:
        admitted(worker.share("FACT", "db.py opens 10 connections"))

    def turn(root):
        return root.record("a log"), root.update()

    with ThreadPoolExecutor(len(groups)) as pool:
        with holding(stack, "boards", groups[0][0].id):
            reading = pool.submit(groups[0][1].update)
            held, *free = [pool.submit(turn, root) for root, _ in groups]
            assert all("10 connections" in done.result()[1].content for done in free)
            await_lock_waiters(stack, 2)
            assert not held.done()
            assert not reading.done()
        assert "10 connections" in held.result()[1].content
        assert "10 connections" in reading.result().content


def test_an_event_is_stored_once_and_a_repeat_is_answered_in_full(stack, tenant, client):
    path, text = f"/v1/sessions/{client.create_session().id}/events", f"only once {uuid4()}"
    asked = {"json": {"type": "log", "data": {"content": text}}, "headers": {"Idempotency-Key": "k"}}

    with bearer(stack.url, tenant.api_key) as http:
        first, again = (http.post(path, **asked).json() for _ in range(2))

    assert first == again
    assert first["data"] == {"content": text}
    copies = "SELECT (SELECT count(*) FROM {0} WHERE strpos(CAST({0} AS text), :text) > 0)"
    found = [
        sql(stack, copies.format(table), text=text) for table in ("events", "requests", "mutation_replies")
    ]
    assert found == [[(1,)], [(0,)], [(0,)]]


def test_one_request_records_and_updates_and_can_be_repeated(stack, tenant, client):
    root, worker = form_group(client, 1)
    assert client.create_session().record_and_update("alone, with no board").update is None
    admitted(root.share("FACT", "db.py opens 10 connections"))

    turn = worker.record_and_update("pool.ini sets size = 10")

    assert "10 connections" in turn.update.content
    admitted(worker.share("FACT", "pool.ini sets the size to 10", ref=turn.ref))
    body = {"type": "log", "data": {"content": "b"}, "after": turn.update.event_id}
    with bearer(stack.url, tenant.api_key) as http:
        asked = {"json": body, "headers": {"Idempotency-Key": "k"}}
        first, again = (http.post(f"/v1/sessions/{worker.id}/turns", **asked).json() for _ in range(2))
    assert first == again
    assert "pool.ini" in first["update"]["content"]
    assert len(worker.events(type="log")) == 1
