"""Which prefixes of the queue the suite runs on next, and when a change is blamed. Nothing here has effects.

The queue's changes are stacked, and a prefix that passes lands at once. So all that is known of the rest is
how often each prefix has failed. With the rates of breaks and of flakes, that gives each change's chance of
being the first culprit. Runs go to the prefixes that part those chances evenly, since they tell most.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate

from fanboard_domain.work.landing import MAX_BATCH, History

# What is assumed of a new branch, as if that had been seen.
_AT_FIRST = History(changes=40, breaks=1, runs=5, flakes=0.2)
_REMEMBERED = 1000
_SURE = 0.99
_FEWEST_FAILURES, _MOST_FAILURES = 2, 6


def batch_size(history: History, runs: int) -> int:
    """The longest prefix that is worth a run. For one run at a time, that is 0.7 / the rate of breaks."""
    size = math.log(1 / (runs + 1)) / math.log(1 - _break_rate(history))
    return max(1, min(round(size), MAX_BATCH))


def first_is_to_blame(history: History, failures: Sequence[int]) -> bool:
    """`failures` has a count for each prefix, shortest first. One failure alone never convicts."""
    is_sure = _chances(history, failures)[0] >= _SURE
    return failures[0] >= (_FEWEST_FAILURES if is_sure else _MOST_FAILURES)


def next_runs(history: History, failures: Sequence[int], most: int) -> list[int]:
    """The lengths of the prefixes. One that comes twice is to confirm its own failure."""
    chances = _chances(history, failures)
    broken = list(accumulate(chances))  # The chance that each prefix has a culprit.
    if any(failures):
        most = _runs_to_search([*chances, 1 - broken[-1]], most)
    marks = [_nearest(broken, number / (most + 1)) for number in range(1, most + 1)]
    lengths = sorted(set(marks))
    if len(lengths) < most and any(failures):
        again = [length for length in lengths if marks.count(length) > 1 and chances[length - 1] > 1 / most]
        lengths += again[: most - len(lengths)]
    return sorted(lengths)


def after_landing(history: History, changes: int, runs: int = 0, flakes: int = 0) -> History:
    return _with(history, History(changes=changes, runs=runs, flakes=flakes))


def after_blame(history: History) -> History:
    return _with(history, History(changes=1, breaks=1))


def _runs_to_search(chances: Sequence[float], most: int) -> int:
    """The fewest that find the culprit as soon as `most` would. In the last round, spare ones confirm it."""
    suspects = math.exp(-sum(chance * math.log(chance) for chance in chances if chance > 0))
    rounds = math.ceil(math.log(suspects, most + 1))
    return min(math.ceil(suspects ** (1 / rounds)) - 1, most) if rounds > 1 else most


def _with(history: History, news: History) -> History:
    """Older counts fade, so that batches follow how the changes are doing now."""
    kept = 1 - news.changes / _REMEMBERED
    return History(**{name: count * kept + getattr(news, name) for name, count in history})


def _break_rate(history: History) -> float:
    return (history.breaks + _AT_FIRST.breaks) / (history.changes + _AT_FIRST.changes)


def _chances(history: History, failures: Sequence[int]) -> list[float]:
    breaking = _break_rate(history)
    flaking = (history.flakes + _AT_FIRST.flakes) / (history.runs + _AT_FIRST.runs)
    weights, all_sound = [], 1.0
    for count in failures:
        weights.append(all_sound * breaking)
        all_sound *= (1 - breaking) * flaking**count
    whole = sum(weights) + all_sound
    return [weight / whole for weight in weights]


def _nearest(rising: Sequence[float], mark: float) -> int:
    above = min(bisect_left(rising, mark), len(rising) - 1)
    is_below_nearer = above > 0 and mark - rising[above - 1] < rising[above] - mark
    return above + 1 - is_below_nearer
