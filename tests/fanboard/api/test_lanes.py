import asyncio

from fanboard.api.lanes import Lane

NEVER = 3600


def test_idle_lane_sends_at_once_and_a_busy_one_in_batches():
    async def story():
        sent = []
        lane = Lane(sent.append, capacity=3)
        for item in "abcdef":
            lane.add(item, 1, NEVER)
        assert sent == [["a"], ["b", "c", "d"]]

        for item in "eabcd":
            lane.finish(item)
        assert sent[2:] == [["f"]], "what was given up is not sent, and the rest goes once the lane is idle"

    asyncio.run(story())


def test_item_leaves_a_busy_lane_after_lingering():
    async def story():
        sent = asyncio.Queue()
        lane = Lane(sent.put_nowait, capacity=3)
        lane.add("slow", 1, NEVER)
        lane.add("next", 1, 0.001)

        assert [await sent.get(), await sent.get()] == [["slow"], ["next"]]

    asyncio.run(story())
