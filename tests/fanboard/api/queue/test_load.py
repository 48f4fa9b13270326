import asyncio
from contextlib import closing

from bench.board.light_http import ConnectionPool
from bench.board.load import web
from fanboard.api.queue.batching import Lane, Linger
from fanboard.api.queue.load import Kind, Pace
from fanboard.home import Connection
from fanboard_domain.settings import Settings
from tests.groups import FEW_PENDING

SETTINGS = Settings().model_copy(
    update={"max_pending_requests": 1000, "mutation_timeout_seconds": 10, "verify_timeout_seconds": 8}
)


def test_a_lone_note_does_not_wait():
    assert Pace(Kind.NOTES, SETTINGS, in_flight=1, round_trip=9).linger().free == 0


def test_only_notes_in_a_crowd_wait_long_for_the_batch_under_way():
    def wait(kind, in_flight):
        return Pace(kind, SETTINGS, in_flight, round_trip=4).linger().busy

    assert wait(Kind.NOTES, 501) == 2
    assert wait(Kind.NOTES, 500) == wait(Kind.CLAIMS, 501) == wait(Kind.OTHER, 501) == 0.25


def test_past_the_limit_only_a_waiting_batch_takes_more_and_not_without_end():
    def room(in_flight):
        pace = Pace(Kind.NOTES, SETTINGS, in_flight)
        return pace.has_room(joins_a_batch=False), pace.has_room(joins_a_batch=True)

    assert [room(n) for n in (999, 1000, 2000)] == [(True, True), (False, True), (False, False)]


def test_a_lane_has_a_seat_only_in_a_batch_that_is_waiting():
    async def story():
        lane = Lane([].append, 3, lambda: Linger(busy=3600, free=3600))
        assert not lane.has_seat(1)
        lane.add("a", 2)
        assert (lane.has_seat(1), lane.has_seat(2)) == (True, False)

    asyncio.run(story())


def test_a_flood_is_told_when_to_come_back_and_none_of_the_refused_reaches_the_model(small_stack):
    tenant, flood = small_stack.new_tenant(), 4 * FEW_PENDING

    async def story():
        async with web(Connection(url=small_stack.url, api_key=tenant.api_key)) as load:
            _, (writer,) = await load.group(1)
        bodies = [{"notes": [{"type": "FACT", "content": f"f{n}.py is slow"}]} for n in range(flood)]
        with closing(ConnectionPool(small_stack.url)) as pool:
            posts = (pool.post(f"{writer.path}/tools/share_note", writer.headers, body) for body in bodies)
            return await asyncio.gather(*posts)

    asked = small_stack.model.stats()["notes"]
    small_stack.model.control(mode="hang")
    try:
        refused = [answer for answer in asyncio.run(story()) if answer.status == 429]
    finally:
        small_stack.model.reset()

    assert flood - 2 * FEW_PENDING <= len(refused) <= flood - FEW_PENDING
    assert {(answer.body["code"], answer.retry_after) for answer in refused} == {("busy", 1)}
    assert small_stack.model.stats()["notes"] - asked <= flood - len(refused)
