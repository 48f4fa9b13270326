import asyncio

from fanboard.api.queue.batching import Lane, Linger

NEVER = 3600


def test_idle_lane_sends_at_once_and_a_busy_one_in_batches():
    async def story():
        sent = []
        lane = Lane(sent.append, 3, lambda: Linger(busy=NEVER, free=0))
        for item in "abcdef":
            lane.add(item, 1)
        assert sent == [["a"], ["b", "c", "d"]]

        for item in "eabcd":
            lane.finish(item)
        assert sent[2:] == [["f"]], "what was given up is not sent, and the rest goes once the lane is idle"

    asyncio.run(story())


def test_item_leaves_a_busy_lane_after_lingering():
    async def story():
        sent = asyncio.Queue()
        lane = Lane(sent.put_nowait, 3, lambda: Linger(busy=0.001, free=0))
        lane.add("slow", 1)
        lane.add("next", 1)

        assert [await sent.get(), await sent.get()] == [["slow"], ["next"]]

    asyncio.run(story())


def test_first_of_a_burst_waits_for_the_rest_and_no_longer_than_the_burst_lasts():
    async def story():
        sent, linger = [], Linger(busy=NEVER, free=NEVER)
        lane = Lane(sent.append, 3, lambda: linger)
        for item in "abcd":
            lane.add(item, 1)
        assert sent == [["a", "b", "c"]]

        linger = Linger(busy=NEVER, free=0)
        for item in "abc":
            lane.finish(item)
        assert sent[1:] == [["d"]]

    asyncio.run(story())


def test_nearly_full_batch_does_not_wait_out_the_linger_for_its_last_seat():
    async def story():
        sent, seats = asyncio.Queue(), 100_000
        lane = Lane(sent.put_nowait, seats, lambda: Linger(busy=NEVER, free=NEVER))
        lane.add("crowd", seats - 1)
        assert sent.empty()

        async with asyncio.timeout(60):
            assert await sent.get() == ["crowd"]

    asyncio.run(story())
