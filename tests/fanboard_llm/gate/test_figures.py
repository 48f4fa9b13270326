import pytest

from fanboard_llm.gate.figures import stated_amount
from fanboard_llm.gate.terms import terms_of


@pytest.mark.parametrize(
    ("known", "stated", "agrees"),
    [
        ("12388", "12,388", True),
        ("1234.5", "1.234,5", True),
        ("731761", "730 kB", True),
        ("404", "400", False),
        ("0.8137", "81", True),
        ("41280000", "41.3", True),
        ("640", "200", False),
        ("0.8137", "0.82", False),
        pytest.param("9" * 4000, "7", False, id="very long"),
    ],
)
def test_a_figure_may_be_respelled_or_rounded_but_not_changed(known, stated, agrees):
    assert stated_amount(stated, terms_of(stated)[0]).fits(float(known)) is agrees
