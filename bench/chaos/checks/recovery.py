"""Coming back: the service as callers see it, and each process, since its twin would hide its absence."""

import math
from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise

from bench.chaos.history import RunHistory
from bench.chaos.record import SERVICES, Activity, Fault, Mishap

LIMIT_SECONDS = 30

_OF_ALL = ("stall", "cut all off")
_EXPECTED = {0, 200, 204, 409, 429, 503}


def service(history: RunHistory) -> Iterator[str]:
    for fault, seconds in recoveries(history):
        if seconds > LIMIT_SECONDS:
            yield f"service took {seconds:.0f} s to come back from '{fault.kind}' at {fault.began:.1f}"


def recoveries(history: RunHistory) -> list[tuple[Fault, float]]:
    """From a fault's start until each call then open is settled, and a new one of each kind has succeeded."""
    spans = [
        (tries[0].sent, next((t.answered for t in tries if t.is_conclusive), math.inf))
        for tries in history.calls.values()
    ]
    served = [
        sorted((e.sent, e.answered) for e in history.exchanges if e.service == kind) for kind in SERVICES
    ]
    found = []
    for fault in history.entries(Fault):
        began = fault.began
        settled = [end for start, end in spans if start <= began < end]
        again = [
            min((end for _, end in successes[bisect_right(successes, (began, math.inf)) :]), default=math.inf)
            for successes in served
        ]
        found.append((fault, max(settled + again) - began))
    return found


def processes(history: RunHistory) -> Iterator[str]:
    for process, seconds in silences(history).items():
        if seconds > LIMIT_SECONDS:
            yield f"{process} was running and did no work for {seconds:.0f} s"


def silences(history: RunHistory) -> dict[str, float]:
    """Each process's longest time without doing any work, less the time in which it could do none."""
    load = [exchange for exchange in history.exchanges if not exchange.final]
    start, end = min(e.sent for e in load), max(e.answered for e in load)
    signs = {activity.process: activity.times for activity in history.entries(Activity)}
    for api in {exchange.api for exchange in load}:
        signs[api] = [e.answered for e in load if e.api == api and e.service == "share_note"]
    faults, longest = history.entries(Fault), {}
    for process, times in sorted(signs.items()):
        away = [fault for fault in faults if process.startswith(fault.target) or fault.kind in _OF_ALL]
        longest[process] = max(
            _seconds_outside(away, earlier, later)
            for earlier, later in pairwise([start, *sorted(t for t in times if start < t < end), end])
        )
    return longest


def _seconds_outside(faults: list[Fault], start: float, end: float) -> float:
    """The faults may overlap."""
    seconds = 0.0
    for fault in sorted(faults, key=lambda fault: fault.began):
        seconds += max(min(fault.began, end) - start, 0)
        start = max(start, fault.ended)
    return seconds + max(end - start, 0)


def mishaps(history: RunHistory) -> Iterator[str]:
    yield from (mishap.what for mishap in history.entries(Mishap))
    for exchange in history.exchanges:
        if exchange.status not in _EXPECTED:
            yield f"{exchange.operation} was answered {exchange.status}: {exchange.answer}"
