"""What code finds out about a note and its source as wholes. The network reads these with every word."""

import re
from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields

from fanboard_llm.gate.logs import Log, Outcome, outcomes_of
from fanboard_llm.gate.marks import Mark, Marked

_CAUSE = re.compile(r"\b(?:because|since|due to|caused by|owing to|thanks to|the cause|comes from)\b")
_EVERYTHING = re.compile(r"\b(?:all|every(?:thing)?|whole|entire|full|anywhere|no regressions?)\b")
_GOOD_NEWS = re.compile(r"\b(?:pass(?:e[sd]|ing)?|green|clean(?:ly)?|succe\w+|fixed|works|ok|verified)\b")
_BAD_NEWS = re.compile(
    r"(?<!\b0 )(?<!\bno )(?<!without )\b(?:fail\w*|\w*errors?|\w*exception|crash\w*|panic\w*|abort\w*|dies"
    r"|broken|breaks|rejected|refuse[sd]|segfaults?)\b"
)
_DENIAL = re.compile(r"n't\b|\b(?:not|cannot|still|remain\w*|left|but|except)\b")
_UNCHANGED = re.compile(r"\b(?:still|again|same|unchanged|remains?|persists?|stays?|either)\b")
_FILTER = re.compile(
    r" -[kR] |::|--(?:grep|filter|run|dry-run|collect-only)|deselected|[1-9]\d* filtered out"
)
_OUTCOMES = {Mark.PASSED, Mark.FAILED, Mark.SKIPPED}
_MISSING = {Mark.WORD_MISSING, Mark.NAME_MISSING, Mark.ACRONYM_MISSING, Mark.NUMBER_MISSING}


@dataclass(frozen=True, slots=True)
class Signals:
    """Each is from 0 to 1."""

    has_source: float
    name_missing_in_outcome: float
    share_missing: float
    longest_gap: float
    cause_missing: float
    good_news_from_failure: float
    bad_news_from_success: float
    everything_from_a_part: float
    good_news_of_a_failed_name: float
    good_news_of_a_passed_name: float
    bad_news_of_a_passed_name: float
    last_run_failed: float
    was_mended: float
    still_fails: float
    good_news_though_it_still_fails: float
    no_change_though_mended: float

    def values(self) -> tuple[float, ...]:
        return astuple(self)


SIGNAL_COUNT = len(fields(Signals))


def signals_of(claim: str, evidence_at: int, marked: Sequence[Marked], log: Log) -> Signals:
    """A RESULT's claim has its outcome before `evidence_at`, and may name there what no log shows."""
    said, seen = claim.lower(), {outcome for outcomes in log.outcomes for outcome in outcomes}
    shown = [term for term in marked if term.start >= evidence_at]
    gaps = "".join("x" if term.marks & _MISSING else " " for term in shown)
    cause = _CAUSE.search(said)
    after_cause = [bool(term.marks & _MISSING) for term in marked if cause and term.start >= cause.end()]
    is_bad_news = bool(_BAD_NEWS.search(said))
    is_good_news = bool(_GOOD_NEWS.search(said)) and not (is_bad_news or _DENIAL.search(said))
    names = [term.marks & _OUTCOMES for term in marked if Mark.NAME_FOUND in term.marks]
    earlier, last_failed = log.earlier_try(), log.has_failed(log.runs[-1])
    had_failed = earlier is not None and log.has_failed(earlier)
    return Signals(
        has_source=True,
        name_missing_in_outcome=any(Mark.NAME_MISSING in t.marks for t in marked if t.start < evidence_at),
        share_missing=gaps.count("x") / max(len(gaps), 1),
        longest_gap=min(max(map(len, gaps.split()), default=0), 6) / 6,
        cause_missing=sum(after_cause) / max(len(after_cause), 1),
        good_news_from_failure=is_good_news and Outcome.FAILED in seen,
        bad_news_from_success=is_bad_news and Outcome.FAILED not in seen,
        everything_from_a_part=bool(_EVERYTHING.search(said)) and any(map(_FILTER.search, log.lines)),
        good_news_of_a_failed_name=is_good_news and any(name and Mark.PASSED not in name for name in names),
        good_news_of_a_passed_name=is_good_news and {Mark.PASSED} in names,
        bad_news_of_a_passed_name=is_bad_news and not _GOOD_NEWS.search(said) and {Mark.PASSED} in names,
        last_run_failed=last_failed,
        was_mended=had_failed and not last_failed,
        still_fails=had_failed and last_failed,
        good_news_though_it_still_fails=is_good_news and had_failed and last_failed,
        no_change_though_mended=bool(_UNCHANGED.search(said)) and had_failed and not last_failed,
    )


def passes_over_a_failure(outcome: str, evidence: str) -> bool:
    """Whether a RESULT's evidence reports a failure that its outcome does not own up to."""
    said = outcome.lower()
    return Outcome.FAILED in outcomes_of(evidence) and not (_BAD_NEWS.search(said) or _DENIAL.search(said))
