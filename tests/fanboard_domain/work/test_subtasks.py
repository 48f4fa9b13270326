from uuid import UUID

import pytest

from fanboard_domain.missions.missions import MissionStatus, Standing
from fanboard_domain.work.subtasks import Outlook, Progress, SubtaskStatus, holders, wait_is_over

A, B, C, D = (UUID(int=number) for number in range(4))
WORKING, JUDGING = (Standing(MissionStatus.ACTIVE, 0, awaiting) for awaiting in (False, True))


def outlook(statuses, mission=None):
    tasks = [Progress(SubtaskStatus(s.replace("held", "todo")), s == "held") for s in statuses.split()]
    return Outlook(dict(zip((A, B, C), tasks, strict=False)), mission)


def test_lost_parent_holds_its_children_and_through_them_theirs():
    graph = [(A, "failed", []), (B, "todo", []), (C, "todo", [A, B]), (D, "todo", [B, C])]

    assert holders(graph) == {C: [A], D: [C]}


@pytest.mark.parametrize(
    ("before", "now", "for_any", "for_all"),
    [
        ("", "", True, True),
        ("ready todo", "running todo", False, False),
        ("running", "ready", False, False),
        ("running running", "done running", True, False),
        ("running running", "done done", True, True),
        ("running running", "blocked running", True, True),
        ("running running", "failed running", True, True),
        ("todo running", "held running", True, True),
        ("failed running", "failed running", False, False),
        ("blocked held", "blocked held", True, True),
        ("running", "running done", True, False),
    ],
)
def test_wait_ends_on_trouble_or_on_the_success_that_it_asked_for(before, now, for_any, for_all):
    assert wait_is_over(outlook(before), outlook(now), for_all=False) is for_any
    assert wait_is_over(outlook(before), outlook(now), for_all=True) is for_all


@pytest.mark.parametrize(
    "news", [Standing(MissionStatus.ACTIVE, 1, False), Standing(MissionStatus.PAUSED, 0, True)]
)
@pytest.mark.parametrize("tasks", ["done", "done running"])
def test_wait_lasts_until_the_mission_has_news(tasks, news):
    before = outlook(tasks, JUDGING)

    assert not wait_is_over(before, before, for_all=True)
    assert wait_is_over(before, outlook(tasks, news), for_all=True)


def test_wait_for_a_verifier_ends_with_it():
    assert wait_is_over(outlook("running", WORKING), outlook("done", JUDGING), for_all=True)
