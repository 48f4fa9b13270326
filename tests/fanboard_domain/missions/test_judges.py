import pytest

from fanboard_domain.board.verdicts import SMALL_GATE
from fanboard_domain.missions.judges import round_model
from fanboard_domain.settings import Settings


@pytest.mark.parametrize(
    ("default", "own", "named", "judge"),
    [
        ("openai/a", None, "openai/r", "openai/a"),
        (SMALL_GATE, "openai/own", "openai/r", "openai/own"),
        (SMALL_GATE, None, "openai/r", "openai/r"),
        ("openai/a", SMALL_GATE, "openai/r", "openai/r"),
        (SMALL_GATE, None, "", SMALL_GATE),
    ],
)
def test_the_round_model_stands_in_for_the_small_gate_only(default, own, named, judge):
    settings = Settings.read({"FANBOARD_SUMMARY_MODEL": default, "FANBOARD_ROUND_MODEL": named})
    assert round_model(settings, own) == judge
