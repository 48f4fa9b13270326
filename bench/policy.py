"""The real landing policy in simulated time: 2,000 changes behind a ten-minute suite.

    python -m bench.policy

Agents are never the bottleneck. A change that is blamed comes back sound. The baseline is how 0.1.0 lands:
one run for each change, as many at once as there are slots, and any failure blames its change.
"""

import random
import statistics
from collections import deque
from dataclasses import dataclass

import click

from fanboard.runner.landing import policy
from fanboard_domain.work.landing import History

_SUITE_HOURS = 1 / 6


@dataclass(slots=True)
class Night:
    rounds: int = 0
    runs: int = 0
    wrongly_blamed: int = 0


def in_batches(breaking: list[bool], flake_rate: float, most: int, chance: random.Random) -> Night:
    night, history, waiting = Night(), History(), deque(breaking)
    failures, is_proved = list[int](), True

    def passes(length: int) -> bool:
        night.runs += 1
        return not any(waiting[place] for place in range(length)) and chance.random() >= flake_rate

    def try_base() -> None:
        night.rounds += 1
        while not passes(0):
            night.rounds += 1

    try_base()
    while waiting:
        failures += [0] * (min(policy.batch_size(history, most), len(waiting)) - len(failures))
        if policy.first_is_to_blame(history, failures):
            if not is_proved:
                try_base()
            night.wrongly_blamed += not waiting.popleft()
            waiting.append(False)
            history, failures, is_proved = policy.after_blame(history), [], False
            continue
        night.rounds += 1
        results = [(length, passes(length)) for length in policy.next_runs(history, failures, most)]
        for length, passed in results:
            failures[length - 1] += not passed
        if landing := max((length for length, passed in results if passed), default=0):
            flakes = sum(failures[:landing])
            history = policy.after_landing(history, landing, flakes + sum(p for _, p in results), flakes)
            failures, is_proved = failures[landing:], True
            for _ in range(landing):
                waiting.popleft()
    return night


def one_run_each(breaking: list[bool], flake_rate: float, most: int, chance: random.Random) -> Night:
    night, waiting = Night(), deque(breaking)
    while waiting:
        night.rounds += 1
        night.runs += (started := min(most, len(waiting)))
        for _ in range(started):
            if (breaks := waiting.popleft()) or chance.random() < flake_rate:
                night.wrongly_blamed += not breaks
                waiting.append(False)
                break
    return night


@click.command()
@click.option("--changes", default=2000, show_default=True)
@click.option("--break-rate", "break_rates", default=[0.01, 0.05, 0.2], multiple=True, show_default=True)
@click.option("--flake-rate", default=0.05, show_default=True)
@click.option("--nights", default=30, show_default=True)
def main(changes: int, break_rates: tuple[float, ...], flake_rate: float, nights: int) -> None:
    for rate in break_rates:
        for label, way in {"Fanboard": in_batches, "Baseline": one_run_each}.items():
            for most in 6, 1:
                found = [
                    way([chance.random() < rate for _ in range(changes)], flake_rate, most, chance)
                    for chance in map(random.Random, range(nights))
                ]
                hours = [night.rounds * _SUITE_HOURS for night in found]
                click.echo(
                    f"{rate:.0%} break it, {label}, -j {most}: {statistics.mean(hours):.1f} hours "
                    f"({min(hours):.1f} to {max(hours):.1f}), "
                    f"{statistics.mean(night.runs for night in found) / changes:.3f} runs a change, "
                    f"{statistics.mean(night.wrongly_blamed for night in found):.2f} good changes blamed"
                )


if __name__ == "__main__":
    main()
