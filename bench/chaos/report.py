"""A run's figures and its verdict, on one screen."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from statistics import median

from bench.chaos.checks import recovery
from bench.chaos.history import RunHistory
from bench.chaos.record import Fault, Job

_BREACHES_SHOWN = 3


def report(history: RunHistory, breaches: Mapping[str, list[str]]) -> Iterator[str]:
    exchanges, by_kind = history.exchanges, defaultdict(list)
    for fault, seconds in recovery.recoveries(history):
        by_kind[fault.kind].append(seconds)
    every = [seconds for kind in by_kind.values() for seconds in kind]
    lasted = exchanges[-1].answered - exchanges[0].sent
    faults = history.entries(Fault)
    overlapping = sum(any(other.began < fault.began < other.ended for other in faults) for fault in faults)
    yield f"Seed {history.plan.seed}: {len(faults)} faults in {lasted:.0f} s, {overlapping} during another"
    yield (
        f"{len(exchanges):,} requests for {len(history.calls):,} calls; "
        f"{sum(not exchange.is_conclusive for exchange in exchanges):,} had to be repeated"
    )
    yield (
        f"{len(history.notes):,} notes on {len(history.boards)} boards, "
        f"{len(history.acknowledged('take_update')):,} updates, "
        f"{len({work.answer['session_id'] for work in history.acknowledged('take_work')}):,} leases, "
        f"{sum(map(len, history.unit_events.values())):,} revisions of units"
    )
    jobs = history.entries(Job)
    yield (
        f"{len(history.live_sessions):,} attempts of live workers, "
        f"{sum(len(job.tasks) for job in jobs):,} tasks in {len(jobs)} jobs"
    )
    codes = Counter(
        r["code"] for share in history.acknowledged("share_note") for r in share.answer["rejected"]
    )
    yield "Rejected: " + ", ".join(f"{count:,} {code}" for code, count in codes.most_common())

    yield f"\n{'Seconds to recover':24}{'faults':>7}{'median':>8}{'worst':>8}"
    for kind, times in [*sorted(by_kind.items()), *([("all", every)] if every else [])]:
        yield f"{kind:24}{len(times):7}{median(times):8.1f}{max(times):8.1f}"
    silences = recovery.silences(history).items()
    yield "Longest idle while running: " + ", ".join(f"{name} {s:.1f} s" for name, s in silences) + "\n"

    for name, found in breaches.items():
        yield f"{f'FAILED ({len(found)})' if found else 'ok':12}{name}"
        yield from (f"{'':14}{breach:.300}" for breach in found[:_BREACHES_SHOWN])
