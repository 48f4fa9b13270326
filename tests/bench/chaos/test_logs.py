import pytest

from bench.chaos.logs import findings
from bench.chaos.record import Activity, Mishap
from fanboard_domain.credentials import KEY_PREFIX, TOKEN_PREFIX


@pytest.mark.parametrize("leak", ["a.py REJECTME", f"{KEY_PREFIX}abc", f"{TOKEN_PREFIX}abc", "hunter2"])
def test_rejected_text_or_a_credential_in_a_log_is_found(leak):
    assert isinstance(next(findings({"api0": f"saw {leak}"}, ["hunter2"])), Mishap)


def test_work_and_sweeps_are_read_from_a_workers_log():
    log = '{"event": "served", "time": "1970-01-01T00:00:05Z"}\n'
    log += '{"event": "swept", "time": "1970-01-01T00:00:07Z"}'

    assert list(findings({"worker0": log}, [])) == [
        Activity(process="worker0", times=[5]),
        Activity(process="beat0", times=[7]),
    ]
