"""The CPU that processes have used, in milliseconds, from their own counters."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

import psutil


def so_far(parts: Iterable[tuple[str, int | None]]) -> Counter[str]:
    """By name. Each process id stands for its children too, even those that have ended."""
    used: Counter[str] = Counter()
    for name, pid in parts:
        assert pid is not None, f"{name} is not running"
        parent = psutil.Process(pid)
        for process in (parent, *parent.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                times = process.cpu_times()
                seconds = times.user + times.system + times.children_user + times.children_system
                used[name] += round(1000 * seconds)
    return used


def each(used: Counter[str], count: int) -> dict[str, float]:
    return {name: round(ms / count, 2) for name, ms in used.most_common()}
