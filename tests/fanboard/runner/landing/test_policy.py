"""What the suite runs on, and when a change is blamed."""

import random

import pytest

from bench.policy import in_batches
from fanboard.runner.landing import policy
from fanboard_domain.work.landing import History

CALM = History(changes=960, breaks=9, runs=95, flakes=5)


def test_batches_shrink_as_changes_break_the_suite_and_grow_again():
    troubled = CALM
    for _ in range(100):
        troubled = policy.after_blame(troubled)
    recovered = troubled
    for _ in range(30):
        recovered = policy.after_landing(recovered, 100)

    calm, small, large = (policy.batch_size(each, 1) for each in (CALM, troubled, recovered))

    assert (calm, small < 8, large > calm) == (69, True, True)


def test_few_changes_that_seldom_break_it_get_one_run_however_many_may_go_at_once():
    assert policy.next_runs(CALM, [0] * 8, 6) == [8]


@pytest.mark.parametrize(
    ("failures", "is_blamed"),
    [([1, 1, 1, 1, 1, 1], False), ([2], False), ([2, 1, 1], True), ([4], True), ([0, 9], False)],
)
def test_failure_is_confirmed_before_its_change_is_blamed(failures, is_blamed):
    assert policy.first_is_to_blame(CALM, failures) is is_blamed


@pytest.mark.parametrize("most", [1, 2, 6, 24])
@pytest.mark.parametrize("break_rate", [0, 0.05, 1])
def test_every_queue_drains_and_a_steady_suite_blames_no_good_change(most, break_rate):
    chance = random.Random(most)

    night = in_batches([chance.random() < break_rate for _ in range(100)], 0, most, chance)

    assert night.wrongly_blamed == 0
    assert night.runs < (25 if break_rate == 0 else 100 * 5 * most)
