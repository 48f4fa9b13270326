"""The pace against simulated providers, with notes always waiting."""

import random
import socket
from collections import Counter
from uuid import uuid4

import pytest
from redis import Redis

from fanboard_domain.board.verdicts import SummaryModel
from tasks.runtime.model_line.pace import Pace
from tasks.runtime.model_line.pacer import Pacer, Turn

SECONDS = 300


def bucket(limit):
    state = {"spent": 0, "at": 0}

    def takes(now):
        spent = max(state["spent"] - (now - state["at"]) * limit, 0)
        is_taken = spent + 1 <= limit
        state.update(spent=spent + is_taken, at=now)
        return is_taken

    return takes


def windows(limit):
    calls = Counter()

    def takes(now):
        calls[int(now)] += 1
        return calls[int(now)] <= limit

    return takes


def answers_from(takes, retry_after):
    pace, now, answers = Pace(since=0), 0, Counter()
    while now < SECONDS:
        now = max(now, pace.next_turn)
        pace = pace.after_turn(now)
        answers[is_taken := takes(now)] += 1
        pace = pace.after_answer(now) if is_taken else pace.after_refusal(now, pace.episode)
        now += 0 if is_taken else retry_after
    return answers


@pytest.mark.parametrize("retry_after", [0, 1])
@pytest.mark.parametrize("provider", [bucket, windows])
@pytest.mark.parametrize("limit", [2, 5, 50])
def test_most_of_a_limit_is_used_and_few_calls_are_refused(limit, provider, retry_after):
    answers = answers_from(provider(limit), retry_after)

    assert answers[False] < 0.07 * answers.total()
    assert answers[True] > 0.75 * limit * SECONDS


def test_refusals_at_random_do_not_wear_the_pace_down():
    chance = random.Random(1)

    assert answers_from(lambda now: chance.random() > 0.03, retry_after=1)[True] > 2 * SECONDS


def test_an_outage_of_nothing_but_429s_is_forgotten_in_seconds():
    pace, seconds = Pace(since=0), 0
    for now in range(100):
        pace = pace.after_refusal(now, pace.episode)

    while pace.rate < 1000:
        pace, seconds = pace.after_answer(100 + seconds), seconds + 1 / pace.rate

    assert seconds < 8
    assert pace.after_answer(200) is None


def test_calls_that_are_refused_together_count_once():
    once = Pace(since=0, answers=20).after_refusal(5, episode=1)

    assert once.after_refusal(5.1, episode=1) == once != Pace(since=0, answers=20)


def test_workers_take_turns_with_one_key_and_another_key_is_not_paced(redis_server):
    model, other = (SummaryModel(name="openai/stub", api_key=str(uuid4())) for _ in range(2))
    with Redis.from_url(redis_server.url) as redis:
        workers = [Pacer(redis, model) for _ in range(2)]
        assert workers[0].take_turn() == Turn()

        workers[0].refused(Turn())

        waits = [worker.take_turn(after=100).wait for worker in workers * 20]
        assert waits[0] == 100 < waits[-1] - 5
        assert Pacer(redis, other).look() == (0, False)


def test_without_redis_calls_go_on():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        pacer = Pacer(Redis(*deaf.getsockname(), retry=None), SummaryModel(name="openai/stub"))

        pacer.refused(Turn())

        assert (pacer.look(), pacer.take_turn()) == ((0, False), Turn())
