"""RESULTs made from patterns, whose evidence agrees with the outcome or not by its figures alone."""

from collections.abc import Sequence
from random import Random

from fanboard_domain.board.reasons import Reason
from training.examples import Note, result

# What is measured, its unit, a usual value, and whether less is better.
_MEASURES = [
    *(("p95 latency", "ms", 250, True), ("cold start", "s", 4, True), ("bundle size", "kb", 300, True)),
    *(("peak memory", "MB", 512, True), ("error rate", "%", 2, True), ("the nightly job", " min", 45, True)),
    *(("image size", " GB", 2, True), ("monthly spend", " eur", 900, True), ("queue lag", "s", 30, True)),
    *(
        ("noise at the desk", " dB", 55, True),
        ("parcel weight", "kg", 20, True),
        ("idle draw", "mA", 12, True),
    ),
    *(("the abstract", " words", 250, True), ("cpu load", "%", 60, True), ("val loss", "", 0.5, True)),
    *(("cold room", "c", 5, True), ("wait at reception", " minutes", 15, True), ("runout", "mm", 0.2, True)),
    *(("coverage", "%", 70, False), ("throughput", " rps", 800, False), ("recall", "", 0.6, False)),
    *(
        ("battery life", "h", 10, False),
        ("frame rate", " fps", 60, False),
        ("line pressure", " bar", 6, False),
    ),
    *(("signups", "", 400, False), ("cache hit rate", "%", 65, False), ("yield per batch", " kg", 40, False)),
    *(
        ("uplink speed", " mbit", 100, False),
        ("free disk", "gb", 50, False),
        ("response rate", "%", 40, False),
    ),
]
_UNDER = (
    "{} under {}|{} is now below {}|{} stays within the {} limit|{} fits the {} budget|{} < {}"
    "|{} meets {} max"
)
_OVER = "{} above {}|{} is at least {}|{} clears the {} minimum|{} over {} now|{} >= {}|{} beats the {} floor"
_MEETS = "{} meets the {} target|{} hits {} goal|{} ok for the {} spec"
_MISSES = "{} misses the {} target|{} still not at {}|could not get {} to {}"
_HOLDS = "{} holds at {}|{} set to {} and steady|{} matches the {} spec|{} is {} as planned|{} back at {}"
_READINGS = (
    "measured {}|last run shows {}|got {} on staging|the report gives {}|reads {}"
    "|checked twice, {} both times"
    "|{} on the dashboard today|I reran it and saw {}|came out at {}|logged {} over 3 runs"
)
_CHANGES = (
    "{0} -> {1}|was {0}, now {1}|{1} after, {0} before|went from {0} to {1}"
    "|{1} vs {0} last week|old {0} new {1}"
)
_BETTER = "{} improved|the change helps {}|{} is better now|fixed the {} regression"
_NO_BETTER = "no gain in {}|{} did not improve|the change does not help {}"
_SUITES = (
    "ci|main|the suite|e2e|the api tests|build|nightly|smoke tests|the release branch"
    "|auth specs|the migration"
)
_GREEN = (
    "{} green|{} is passing again|{} all good|{} fixed|{} clean now|no failures left in {}|{} ok|{} sorted"
)
_RED = "{} still red|{} not fixed yet|{} is still broken|couldnt get {} green|{} partly fixed, some left"
_RUNNERS = (
    "pytest|`npm test`|jest|go test ./...|cargo test|`make check`|rspec|mvn verify|reran it|ctest|tox|phpunit"
)
_TALLIES = (
    "{ok} passed {bad} failed|{bad} failed, {ok} passed|{ok} ok / {bad} fail|{ok}/{all} pass"
    "|{ok} of {all} green"
    "|{all} tests, {bad} failures|pass={ok} fail={bad}|{all} run, {bad} red"
    "|{ok} passing {bad} failing|exit {bad}"
    "|{bad} errors, {ok} files ok|{ok} passed, 2 skipped, {bad} errored|rc={bad}|{bad} of {all} failed"
)
_PAIRS = [
    *(("source", "target"), ("ledger", "bank"), ("counted", "system says"), ("sent", "received")),
    *(("old db", "new db"), ("invoice", "order"), ("export", "dashboard"), ("primary", "replica")),
]
_AGREE = "totals match|counts agree|no difference left|nothing lost|reconciled|both sides in sync|it balances"
_DISAGREE = "totals dont match|the counts differ|still a gap|not reconciled yet"
_THINGS = "rows|files|orders|devices|images|accounts|invoices|pages|samples|hosts"
_VERBS = "migrated|imported|backed up|converted|delivered|updated|validated|indexed"
_TROUBLES = (
    "duplicates|timeouts|dead links|dropped frames|leaks|crashes|warnings|missing values|retries|alerts"
)


class MadeResults:
    def __init__(self, risks: Sequence[str], random: Random) -> None:
        self._risks, self._random = risks, random

    def pair(self) -> list[Note]:
        """One sound and one contradicted. They share their outcome, or else their evidence."""
        kinds = [self._bound, self._bound, self._level, self._change, self._tally, self._match, self._count]
        success, failure, good, bad = self._random.choice(kinds)()
        risk = self._random.choice(self._risks)
        sound = (failure, bad) if self._random.random() < 0.2 else (success, good)
        faulty = result(success, bad, risk).with_fault(Reason.CONTRADICTED)
        return [result(*sound, risk), faulty]

    def _bound(self) -> tuple[str, str, str, str]:
        name, unit, target, is_less_better = self._measure()
        under, over = target * self._random.uniform(0.6, 0.96), target * self._random.uniform(1.06, 1.4)
        good, bad = (under, over) if is_less_better else (over, under)
        claim = self._any(_MEETS if self._random.random() < 0.2 else _UNDER if is_less_better else _OVER)
        reading, goal = self._any(_READINGS), _spelled(target, unit)
        if self._random.random() < 0.3:
            before = max(good, bad) * 1.1 if is_less_better else min(good, bad) * 0.8
            reading = self._any(_CHANGES).format(_spelled(before, unit), "{}")
        unit = self._random.choice([unit, unit, unit, ""])
        readings = [reading.format(_spelled(value, unit)) for value in (good, bad)]
        return claim.format(name, goal), self._any(_MISSES).format(name, goal), *readings

    def _level(self) -> tuple[str, str, str, str]:
        name, unit, target, _ = self._measure()
        near = target * self._random.choice([1, 1, 0.995, 1.005])
        far = target * self._random.choice([0.55, 0.7, 0.82, 1.18, 1.3, 1.4])
        reading, goal = self._any(_READINGS), _spelled(target, unit)
        readings = [reading.format(_spelled(value, unit)) for value in (near, far)]
        return self._any(_HOLDS).format(name, goal), f"{name} is off its {goal} setting", *readings

    def _change(self) -> tuple[str, str, str, str]:
        name, unit, usual, is_less_better = self._measure()
        worse, better = (_spelled(usual * share, unit) for share in (1, 0.6 if is_less_better else 1.3))
        claim = (
            f"{name} {self._any('down|reduced|cut|lower now' if is_less_better else 'up|raised|higher now')}"
        )
        claim, change = self._random.choice([claim, self._any(_BETTER).format(name)]), self._any(_CHANGES)
        bad = change.format(better, self._random.choice([worse, worse, better]))
        return claim, self._any(_NO_BETTER).format(name), change.format(worse, better), bad

    def _tally(self) -> tuple[str, str, str, str]:
        suite, total, failed = self._any(_SUITES), self._random.randint(12, 400), self._random.randint(1, 6)
        tally = f"{self._any(_RUNNERS)}{self._any(' |: |, ')}{self._any(_TALLIES)}"
        good, bad = (tally.format(ok=total - count, bad=count, all=total) for count in (0, failed))
        if self._random.random() < 0.25:
            before = self._any(", was {} failing|, {} failed before the fix| (had {} red)").format(failed + 3)
            good, bad = good + before, bad + before
        return self._any(_GREEN).format(suite), self._any(_RED).format(suite), good, bad

    def _match(self) -> tuple[str, str, str, str]:
        (one, other), total = self._random.choice(_PAIRS), self._random.randint(80, 30_000)
        off = total + self._random.choice([-1, 1]) * self._random.choice([2, 9, total // 20, total // 4])
        form = self._any("{} {:,}{u}, {} {:,}{u}|{} {}{u} vs {} {}{u}|{}={} {}={}|{} has {:,}{u} and {} {:,}")
        unit = self._any(" rows| eur|| units")
        good, bad = (form.format(one, total, other, count, u=unit) for count in (total, off))
        return self._any(_AGREE), self._any(_DISAGREE), good, bad

    def _count(self) -> tuple[str, str, str, str]:
        total, few = self._random.randint(20, 900), self._random.randint(2, 17)
        things, verb, trouble = self._any(_THINGS), self._any(_VERBS), self._any(_TROUBLES)
        if self._random.random() < 0.5:
            form = self._any(
                "{0} of {1} there|counted {0}, expected {1}|{0}/{1} done|log says {0} out of {1}"
            )
            claim = self._any("all {} {}|{} fully {}|{} {}, none missing").format(things, verb)
            return (
                claim,
                f"not all {things} {verb}",
                form.format(total, total),
                form.format(total - few, total),
            )
        form = self._any(
            "{0} {1} in {2} {3}|checked {2} {3}, found {0}|{1}: {0}, down from {2}|scan shows {0} {1}"
        )
        good, bad = (form.format(count, trouble, total, things) for count in (0, few))
        return (
            self._any("no more {}|{} gone|zero {} now|{} eliminated").format(trouble),
            f"{trouble} remain",
            good,
            bad,
        )

    def _measure(self) -> tuple[str, str, float, bool]:
        name, unit, usual, is_less_better = self._random.choice(_MEASURES)
        return name, unit, float(f"{usual * self._random.choice([0.5, 0.8, 1, 1]):.2g}"), is_less_better

    def _any(self, choices: str) -> str:
        return self._random.choice(choices.split("|"))


def _spelled(value: float, unit: str) -> str:
    return f"{float(f'{value:.3g}'):g}{unit}"
