import asyncio
from dataclasses import dataclass

import pytest

from fanboard.api.queue.batching import BATCH_SIZE, Batcher, Load, in_batches

HALF = BATCH_SIZE // 2


@dataclass(eq=False)
class Item:
    name: str
    work: int = 1


class Sent(asyncio.Queue):
    def __call__(self, key, items):
        self.put_nowait((key, "".join(item.name for item in items)))

    def so_far(self):
        return [self.get_nowait() for _ in range(self.qsize())]


def story(test):
    def run():
        sent = Sent()
        asyncio.run(test(Batcher(sent), sent))

    return run


def crowd():
    return Load(limit=1000, in_flight=500)


@story
async def test_a_lone_request_leaves_at_once(batcher, sent):
    batcher.add("board", [Item("a")], Load(limit=1000, in_flight=1, round_trip=9))
    await asyncio.sleep(0)

    assert sent.so_far() == [("board", "a")]


@story
async def test_in_a_crowd_each_boards_requests_gather_and_leave_with_no_reply_to_wait_for(batcher, sent):
    for key, name in [("one", "a"), ("two", "b"), ("one", "c")]:
        batcher.add(key, [Item(name)], crowd())

    assert sent.empty()
    assert {await sent.get(), await sent.get()} == {("one", "ac"), ("two", "b")}


@story
async def test_a_batch_leaves_when_it_is_full_or_the_next_does_not_fit(batcher, sent):
    for name, size in {"a": HALF, "b": HALF, "c": HALF, "d": HALF + 1, "e": 2 * BATCH_SIZE}.items():
        batcher.add("board", [Item(name, size)], crowd())

    assert [names for _, names in sent.so_far()] == ["ab", "c", "d", "e"]


@story
async def test_a_request_that_is_withdrawn_is_not_sent_and_frees_its_place(batcher, sent):
    batcher.add("board", [Item("a")], crowd())
    batcher.add("board", [gone := Item("b", BATCH_SIZE - 2)], crowd())
    batcher.withdraw("board", gone)

    batcher.add("board", [Item("c", BATCH_SIZE - 1)], crowd())

    assert sent.so_far() == [("board", "ac")]


@story
async def test_a_request_joins_only_a_batch_that_is_waiting_and_has_space(batcher, sent):
    assert not batcher.would_join("board", 1)
    batcher.add("board", [first := Item("a", HALF)], crowd())
    assert (batcher.would_join("board", HALF), batcher.would_join("board", HALF + 1)) == (True, False)
    batcher.withdraw("board", first)
    assert not batcher.would_join("board", 1)


@pytest.mark.parametrize(
    ("in_flight", "round_trip", "seconds"), [(1, 9, 0), (101, 9, 0.2), (101, 0.04, 0.01), (100_000, 9, 1)]
)
def test_the_wait_grows_with_the_load_up_to_a_quarter_of_a_round_trip(in_flight, round_trip, seconds):
    assert Load(1000, in_flight, round_trip).wait_seconds == pytest.approx(seconds)


def test_what_is_sent_again_is_split_by_size():
    sizes = [HALF, HALF, 1, 65, 1, 1]

    batches = in_batches(Item("a", size) for size in sizes)

    assert [[item.work for item in batch] for batch in batches] == [[HALF, HALF], [1], [65], [1, 1]]


def test_past_the_limit_only_a_waiting_batch_takes_more_and_not_without_end():
    def lets_in(work):
        load = Load(1000, in_flight=1, work=work)
        return load.lets_in(joins_a_batch=False), load.lets_in(joins_a_batch=True)

    assert [lets_in(n) for n in (999, 1000, 2000)] == [(True, True), (False, True), (False, False)]
