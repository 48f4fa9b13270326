import pytest

from fanboard_domain.errors import Invalid
from fanboard_domain.missions.missions import (
    Control,
    Evaluation,
    MissionKind,
    RoundVerdict,
    Start,
    read_command,
    retry_seconds,
    status_after,
)


@pytest.mark.parametrize(
    "text",
    [
        "/mission Mend it. Rubric: tests pass",
        "\ufeff /Mission  Mend it.\r\n\r\n  RUBRIC :\r\ntests pass\r\n\r\n",
        "/mission\nMend it.\nrubric:tests pass",
        "/mission Mend it.\n**Rubric:** tests pass",
        "/mission Mend it.\n**Rubric**: tests pass",
        "/mission Mend it.\n## Rubric:\ntests pass",
    ],
)
def test_command_reads_the_same_however_it_is_typed(text):
    assert read_command(text) == Start(MissionKind.MISSION, "Mend it.", "tests pass")


def test_goal_may_mention_a_rubric():
    start = read_command("/auto-research Parse 'rubric: x' faster\nRubric: under 1 s")

    assert start == Start(MissionKind.RESEARCH, "Parse 'rubric: x' faster", "under 1 s")


@pytest.mark.parametrize("control", Control)
def test_control_is_a_word_alone(control):
    assert read_command(f"/mission {control.upper()}\n") is control
    assert read_command(f"/mission {control} orders Rubric: done").goal == f"{control} orders"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("mission Mend it", "starts with"),
        ("/missions Mend it", "starts with"),
        ("/mission", "goal is missing"),
        ("/mission Rubric: tests pass", "goal is missing"),
        ("/mission Mend it", "rubric is missing"),
        ("/mission Mend it Rubric: ", "rubric is missing"),
    ],
)
def test_bad_command_names_its_cause(text, cause):
    with pytest.raises(Invalid, match=cause):
        read_command(text)


def test_only_a_last_round_that_needs_revision_runs_out():
    assert status_after(RoundVerdict.NEEDS_REVISION, 19, 20) == "active"
    assert status_after(RoundVerdict.NEEDS_REVISION, 20, 20) == "max_iterations_reached"
    assert status_after(RoundVerdict.SATISFIED, 20, 20) == "satisfied"


@pytest.mark.parametrize("typed", ["needs_revision", " Needs revision", "NEEDS-REVISION"])
def test_verdict_reads_the_same_however_it_is_typed(typed):
    assert Evaluation(verdict=typed, feedback="").verdict is RoundVerdict.NEEDS_REVISION


def test_failing_evaluator_is_tried_ever_less_often_up_to_a_limit():
    assert [retry_seconds(5, waited) for waited in (0, 60, 86_400)] == [5, 30, 120]
    assert retry_seconds(600, 86_400) == 600
