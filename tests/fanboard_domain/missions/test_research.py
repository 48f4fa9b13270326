from uuid import UUID

import pytest

from fanboard_domain.errors import Invalid
from fanboard_domain.missions.research import Research, check_measurements

REPORT = {"report": "Caching helps."}


def research(*scores, higher=True):
    reports = [{"baseline": 0, "higher_is_better": higher}, *({"score": score} for score in scores)]
    return Research.of([(UUID(int=number), report) for number, report in enumerate(reports)])


@pytest.mark.parametrize(("higher", "best", "number"), [(True, 2, 1), (False, -1, 2)])
def test_best_is_the_earliest_score_furthest_in_the_wanted_direction(higher, best, number):
    kept = research(2, -1, 0, 2, -1, higher=higher)

    assert (kept.best, kept.best_task_id, kept.shortfall(REPORT)) == (best, UUID(int=number), None)


@pytest.mark.parametrize(
    ("run", "verified", "lack"),
    [
        (Research(), REPORT, "No baseline"),
        (research(), {**REPORT, "score": 5}, "beats the baseline"),
        (research(0), REPORT, "beats the baseline"),
        (research(1, higher=False), REPORT, "beats the baseline"),
        (research(1), {**REPORT, "score": 0}, "verifier measured 0"),
        (research(1), {"report": " "}, "no report"),
        (research(1), {"report": True}, "no report"),
    ],
)
def test_shortfall_names_what_the_run_lacks(run, verified, lack):
    assert lack in run.shortfall(verified)


@pytest.mark.parametrize(
    "metadata", [{"score": "8 s"}, {"score": "inf"}, {"score": True}, {"score": [1]}, {"baseline": 1}]
)
def test_unreadable_measurement_is_refused(metadata):
    with pytest.raises(Invalid, match="metadata"):
        check_measurements(metadata)
