"""The comparisons allow what is only added, and catch the rest."""

from datetime import UTC, datetime

import pytest

from tests.release.database import brought_forward
from tests.release.exchanges import losses
from tests.release.surface.rules import breaks
from tests.release.surface.schemas import answer, argument

TEXT = {"type": "string"}
GOAL = {"type": "string", "maxLength": 10, "default": "a"}


def having(*required, **members):
    return {"type": "object", "properties": members, "required": required}


def compare(read, was, now):
    return breaks(read("x", was, was), read("x", now, now))


@pytest.mark.parametrize(
    "now",
    [
        having(goal=GOAL, more=TEXT),
        having(goal=GOAL, more=having("inner", inner=TEXT)),
        having(goal=GOAL | {"maxLength": 11}),
        having(goal={"anyOf": [{"$ref": "#/$defs/Goal"}, {"type": "null"}], "default": "a"})
        | {"$defs": {"Goal": TEXT}},
    ],
)
def test_arguments_may_be_added_and_widened(now):
    assert compare(argument, having(goal=GOAL), now) == []


@pytest.mark.parametrize(
    ("now", "complaint"),
    [
        (having(aim=GOAL), "is gone"),
        (having("more", goal=GOAL, more=TEXT), "is new and required"),
        (having("goal", goal=GOAL), "required was unset"),
        (having(goal=GOAL | {"default": "b"}), "default was a"),
        (having(goal=GOAL | {"maxLength": 9}), "maxLength was 10"),
        (having(goal=GOAL | {"minLength": 1}), "minLength was unset"),
        (having(goal=GOAL | {"enum": ["a"]}), "choices was unset"),
        (having(goal=GOAL | {"type": "integer"}), "types was"),
    ],
)
def test_arguments_may_not_be_removed_required_or_narrowed(now, complaint):
    [found] = compare(argument, having(goal=GOAL), now)

    assert complaint in found


def test_answer_may_gain_members_but_not_lose_one_or_make_it_null():
    was = having("id", id=TEXT)

    assert compare(answer, was, having("id", "more", id=TEXT, more=TEXT)) == []
    for now in (having(), having(id=TEXT), having("id", id={"anyOf": [TEXT, {"type": "null"}]})):
        assert compare(answer, was, now)


def test_recorded_answer_may_gain_members_and_age_but_not_change():
    was = {"notes": [{"line": "[n1 +3s] tabs"}]}

    assert losses(was, {"notes": [{"line": "[n1 +2m] tabs", "more": 1}], "more": 1}, "") == []
    for notes in ([], [{}], [{"line": "[n2 +3s] tabs"}], was["notes"] * 2):
        assert losses(was, {"notes": notes}, "")


def test_only_a_recordings_own_times_are_brought_forward():
    text = "2026-03-01 10:00:00.25+00, 2026-03-01T11:00:00Z, 2020-01-02T03:04:05+01:00"

    moved = brought_forward(text, datetime(2026, 3, 1, 10, tzinfo=UTC), datetime(2031, 5, 6, 7, tzinfo=UTC))

    assert moved == "2031-05-06 07:00:00.25+00, 2031-05-06T08:00:00Z, 2020-01-02T03:04:05+01:00"
