import pytest

from fanboard.client import Invalid
from tests.groups import at_once
from tests.work import judged, report, take


@pytest.fixture
def root(client, judge):
    root = client.create_session()
    root.command("/auto-research Speed up the parser. Rubric: fewer seconds than now")
    return root


def measure(client, root, **metadata):
    task_id = root.spawn_task("Measure").task_id
    take(client).worker_complete("Measured", metadata)
    return task_id


def test_run_keeps_its_first_baseline_and_its_best_score(client, root):
    measure(client, root, baseline=10, higher_is_better=False)
    best = measure(client, root, score="7.5")
    measure(client, root, score=9, baseline=100, higher_is_better=True)

    research = root.list_tasks().mission.research

    assert (research.baseline, research.best, research.best_task_id) == (10, 7.5, best)


def test_model_cannot_satisfy_a_run_without_a_baseline_a_gain_and_a_report(client, root, judge):
    written = {"report": "Caching helps."}
    steps = [
        ({"score": 12}, written, "No baseline"),
        ({"baseline": 10, "higher_is_better": False}, written, "beats the baseline"),
        ({"score": 8}, {}, "no report"),
    ]
    for number, (measured, verified, lack) in enumerate(steps, 1):
        measure(client, root, **measured)
        report(client, root, metadata=verified)
        mission = judged(root, number)
        assert (mission.status, mission.rounds[-1].verdict) == ("active", "needs_revision")
        assert lack in mission.rounds[-1].feedback

    report(client, root, metadata={**written, "score": 8})

    assert judged(root, 4).status == "satisfied"


def test_two_hypotheses_run_at_a_time_even_after_a_pause(client, root):
    for _ in range(4):
        root.spawn_task("Try")
    root.command("/mission pause")
    root.command("/mission resume")

    first, _ = (work for work in at_once(lambda _: client.take_work(), range(4)) if work)
    client.session(first.session_id).worker_complete("Measured", {"score": 1})

    assert [bool(client.take_work()) for _ in range(2)] == [True, False]


def test_unreadable_measurement_is_refused_while_its_worker_can_mend_it(client, root):
    root.spawn_task("Measure")
    worker = take(client)

    with pytest.raises(Invalid, match="bare number"):
        worker.worker_complete("Measured", {"score": "8 s"})

    assert worker.worker_complete("Measured", {"score": 8}).status == "done"
